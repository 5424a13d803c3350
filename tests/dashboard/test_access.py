"""Who gets in. Nothing here listens or connects beyond loopback."""

import asyncio
import os
import socket
import ssl
import time

import aiohttp
import pytest
import trustme
from msgspec.structs import replace

from healthcheck.dashboard import access, passwords
from healthcheck.dashboard.peer import account_at
from healthcheck.dashboard.views import ROUTES
from healthcheck.errors import BadInput
from healthcheck.store.repositories.users import User, Users
from tests.dashboard.support import PASSWORD, QUICK_HASH, USERS, add_users, dashboard

PATHS = {(route.method, route.path.replace("{run:latest|[0-9]{1,18}}", "2")) for route in ROUTES}
CHANGES = sorted(path for method, path in PATHS if method == "POST" and not path.endswith("/check"))


async def test_without_users_it_is_read_only_and_local(embedded, sqlite_settings):
    async with dashboard(sqlite_settings) as client:
        anyone = await client()
        for host in "localhost:1", "127.0.0.1", "[::1]:8053":
            assert (await anyone.get("/runs/2", headers={"Host": host})).status == 200
        strangers = ["rebound.test", "localhost.rebound.test", "127.0.0.1.rebound.test:80", "a@localhost", ""]
        for headers in [*({"Host": host} for host in strangers), {"X-Forwarded-For": "127.0.0.9"}]:
            for path in "/runs/2", "/api/v1/sets", "/login":
                refused = await anyone.get(path, headers=headers)
                assert refused.status == 403
                assert "alder" not in refused.body
        for path in CHANGES:
            refused = await anyone.request("POST", path, json={"name": "alder"})
            assert (refused.status, "read-only" in refused.body) == (403, True)
        assert 'method="post"' not in (await anyone.get("/set?name=alder")).body


@pytest.mark.parametrize(("host", "family"), [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)])
def test_a_connection_is_known_by_its_account_until_it_is_closed(host, family):
    with socket.create_server((host, 0), family=family) as door:
        with socket.create_connection((host, door.getsockname()[1])):
            accepted, peer = door.accept()
            assert account_at(peer, accepted.getsockname()) == os.geteuid()
        with accepted:
            assert account_at(peer, accepted.getsockname()) is None  # Linux lists a closed socket as root's


@pytest.mark.parametrize("account", [os.geteuid() + 1, None])
async def test_without_users_no_other_account_reads_or_checks(
    embedded, sqlite_settings, monkeypatch, account
):
    monkeypatch.setattr(access, "account_at", lambda *_: account)
    async with dashboard(sqlite_settings) as client:
        other = await client()
        answers = [await other.get(path) for path in ("/", "/api/v1/runs/2/export", "/metrics")]
        for refused in *answers, await other.call("/check", domain="shop0.test"):
            assert (refused.status, "only the account that runs it" in refused.body) == (403, True)


@pytest.mark.parametrize("setting", [{"host": "0.0.0.0"}, {"host": "::"}, {"proxies": ["127.0.0.1"]}])
async def test_without_users_it_refuses_to_listen_for_others(sqlite_settings, setting):
    with pytest.raises(BadInput, match="healthcheck user add"):
        async with dashboard(sqlite_settings, **setting):
            pass


async def test_the_first_user_closes_it_and_deleting_the_last_does_not_open_it(embedded, sqlite_settings):
    async with dashboard(sqlite_settings) as client:
        anyone = await client()
        assert (await anyone.get("/")).status == 200
        await Users(embedded).add(USERS[0])
        assert (await anyone.get("/")).status == 303
        root, program = await client("root"), await client("root", token=True)
        await Users(embedded).delete("root")
        for each in anyone, root, program:
            assert (await each.get("/")).status == 303
            assert (await each.get("/api/v1/runs")).status == 401
        assert "last user" in (await anyone.get("/login")).body


async def test_every_route_needs_a_user(client):
    stranger = await client(headers={"Authorization": "Bearer hc_wrong"})
    for method, path in PATHS:
        response = await stranger.request(method, path)
        if path.startswith(("/api/", "/metrics")):
            assert response.status == 401
        else:
            assert response.headers["Location"].startswith("/login")


async def test_a_session_from_login_to_logout(client):
    vera = await client()
    assert (await vera.get("/runs/2?a=b")).headers["Location"] == "/login?next=%2Fruns%2F2%3Fa%3Db"
    wrong, unknown = await vera.login("vera", "not the password"), await vera.login("nobody")
    assert (wrong.status, wrong.body) == (unknown.status, unknown.body.replace("nobody", "vera"))
    done = await vera.login("Vera", path="/login?next=/runs/2")
    cookie = done.cookies["healthcheck_session"]
    assert done.headers["Location"] == "/runs/2"
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Lax", "")

    copy = await client(headers={"Cookie": f"healthcheck_session={cookie.value}"})
    as_token = await client(headers={"Authorization": f"Bearer {cookie.value}"})
    assert (await copy.get("/runs/2")).status == 200
    assert (await as_token.get("/api/v1/runs")).status == 401
    await vera.submit("/logout")
    assert (await copy.get("/runs/2")).status == 303


@pytest.mark.parametrize(
    "target", ["//other.test", "/%5Cother.test", "https://other.test", "/%09/other.test"]
)
async def test_login_leads_to_no_other_site(client, target):
    assert (await (await client()).login("vera", path=f"/login?next={target}")).headers["Location"] == "/"


async def test_keys_end_with_their_time_their_password_or_their_user(store):
    users = Users(store)
    await users.add(USERS[2])
    session, token = [await users.issue(USERS[2], kind, None) for kind in ("session", "token")]
    assert await users.holder(await users.issue(USERS[2], "session", time.time() - 1), "session") is None
    await users.forget_old_sessions()
    assert len(await users.keys()) == 2
    await users.change("vera", lambda user: replace(user, password="another"))
    assert await users.holder(session, "session") is None
    assert (await users.holder(token, "token")).name == "vera"
    await users.delete("vera")
    assert await users.keys() == []
    late = await users.issue(USERS[2], "token", None)
    await users.add(User("vera", QUICK_HASH, admin=True))
    assert await users.holder(late, "token") is None


async def test_changing_a_password_ends_the_other_sessions(client):
    here, there, new = await client("vera"), await client("vera"), "p\u00e5 a new long password"
    assert (await here.submit("/account", old="wrong", new=new, again=new)).status == 403
    assert (await here.submit("/account", old=PASSWORD, new="short", again="short")).status == 400
    assert (await here.submit("/account", old=PASSWORD, new=new, again=new)).status == 303
    assert ((await here.get("/")).status, (await there.get("/")).status) == (200, 303)
    assert (await there.login("vera", new.replace("\u00e5", "a\u030a"))).status == 303


async def test_a_change_needs_the_users_own_form(client, embedded):
    root, vera = await client("root"), await client("vera")
    for path in [*CHANGES, "/logout", "/account", "/login"]:
        for token in {}, {"csrf": await vera.csrf()}, {"csrf": "\u00e5"}:
            assert (await root.request("POST", path, data={"name": "alder", **token})).status == 403
    for headers in {"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}:
        assert (await root.submit("/set/enqueue", headers, name="alder")).status == 403
    assert len(await embedded.runs.all()) == 4
    assert (await root.submit("/set/enqueue", name="alder")).status == 303
    no_cookie = await (await client()).request("POST", "/login", data={"name": "root", "password": PASSWORD})
    assert no_cookie.status == 403
    garbled = await root.request(
        "POST", "/login", data=b"\xff", headers={"Content-Type": "multipart/form-data"}
    )
    assert garbled.status == 403


async def test_logins_are_throttled_even_when_sent_at_once(client):
    guesser = await client()
    await guesser.csrf("/login")
    tries = await asyncio.gather(*(guesser.login("vera", f"guess {n}") for n in range(12)))
    assert sorted(each.status for each in tries) == [403] * 5 + [429] * 7
    right = await guesser.login("VERA", headers={"X-Forwarded-For": "127.0.0.9"})
    assert (right.status, int(right.headers["Retry-After"]) > 800) == (429, True)
    elsewhere = await client(connector=aiohttp.TCPConnector(local_addr=("127.0.0.2", 0)))
    assert (await elsewhere.login("vera")).status == 303
    assert (await guesser.login("olga")).status == 303


async def test_behind_a_proxy_each_client_has_its_own_count(embedded, sqlite_settings, monkeypatch):
    monkeypatch.setattr(passwords, "PER_CLIENT", 2)
    monkeypatch.setattr(passwords, "PER_NAME", 3)
    await add_users(embedded)
    async with dashboard(sqlite_settings, proxies=["127.0.0.1"]) as client:

        async def status(name, password, forwarded):
            return (
                await (await client()).login(name, password, headers={"X-Forwarded-For": forwarded})
            ).status

        assert [await status("vera", PASSWORD, "127.0.0.9") for _ in range(4)] == [303] * 4
        assert await status("vera", "wrong", "127.0.0.7, 2001:db8::1") == 403
        assert await status("olga", "wrong", "127.0.0.8, 2001:db8::2") == 403
        assert await status("root", PASSWORD, "2001:db8::3") == 429
        assert await status("root", PASSWORD, "2001:db8:1::3") == 303
        assert [await status("vera", "wrong", f"127.0.1.{n}") for n in range(3)] == [403, 403, 429]


async def test_https_makes_the_cookie_secure(embedded, sqlite_settings, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    await add_users(embedded)
    async with dashboard(sqlite_settings, certificate=str(tmp_path / "both.pem")) as client:
        done = await (await client(connector=aiohttp.TCPConnector(ssl=trust))).login("vera")
        assert done.cookies["healthcheck_session"]["secure"]
    with pytest.raises(BadInput, match=r"dashboard\.certificate"):
        async with dashboard(sqlite_settings, certificate=str(tmp_path / "absent.pem")):
            pass


async def test_every_answer_has_the_policy(client):
    vera, stranger = await client("vera"), await client()
    answers = [await vera.get(path) for path in ("/", "/nothing", "/api/v1/runs", "/runs/2/export")]
    for answer in [*answers, await stranger.get("/"), await stranger.get("/login")]:
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert "unsafe" not in answer.headers["Content-Security-Policy"]
        assert answer.headers["Cache-Control"] == "no-store"
