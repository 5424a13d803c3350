"""What a registrar's user must not learn, and what a proxy must not change. On both stores."""

import json
import ssl

import aiohttp

from healthcheck.model.mail import MailServer
from healthcheck.store.maintenance.set_names import delete_set, take_name
from healthcheck.store.repositories.users import User, Users
from tests.dashboard.browsing import program
from tests.dashboard.support import QUICK_HASH, Client, add_alder, add_users, dashboard
from tests.report.support import add_run, result
from tests.support.dashboard import Nginx
from tests.support.services import free_port


async def test_an_optouts_reason_in_an_old_result_is_for_administrators(store, store_settings):
    reason, other = 'Ann\'s "lawyer" \\ rang', "opted out: their lawyer wrote"
    old = result(
        "shy.test",
        excluded=reason,
        unmeasured={f"opted out: {reason}": ["web"], other: ["smtp"]},
        skipped=[other],
        mailservers=[MailServer("mx.test", unmeasured=other)],
    )
    await add_run(store, [old], "alder")
    await add_users(store)
    async with dashboard(store_settings) as client:
        vera, root = await client("vera"), await client("root")
        exports = [f"/runs/1/export?format={form}" for form in ("jsonl", "csv", "html")]
        for path in "/runs/1", "/domain?name=shy.test", *exports:
            for prefix in "", "/api/v1":
                answer = await vera.get(prefix + path)
                assert (answer.status, "lawyer" in answer.body) == (200, False), path
        assert json.loads((await vera.get(exports[0])).body)["unmeasured"] == {"opted out": ["web", "smtp"]}
        assert json.loads((await root.get(exports[0])).body)["excluded"] == reason


async def test_the_holders_of_one_name_see_nothing_of_each_other(store, store_settings):
    await add_alder(store)
    await add_users(store)
    await delete_set(store, "alder")
    async with dashboard(store_settings) as client:
        root, vera = await client("root"), await client("vera")
        assert (await root.submit("/set/create", name="alder", domains="new.test")).status == 303
        await Users(store).add(User("next", QUICK_HASH, roles={await take_name(store, "alder"): "viewer"}))
        await add_run(store, [result("new.test")], "alder")
        successor = await client("next")
        for visitor, runs in (successor, [3]), (vera, [2, 1]):
            assert [run["testrun"] for run in (await visitor.api("/runs"))["runs"]["items"]] == runs
        assert len((await successor.api("/set", name="alder"))["trend"]) == 1
        assert (await successor.get("/domain?name=both.test")).status == 404
        assert (await vera.get("/set/domains?name=alder")).status == 404


async def test_a_program_is_refused_what_a_person_is_asked(store, store_settings):
    await add_alder(store)
    await add_users(store)
    await add_run(store, [], "alder", state="cancelled")
    await add_run(store, [], "birch")
    async with dashboard(store_settings) as client:
        root = await client("root", token=True)
        assert (await root.call("/optouts/add", target=".", reason="x")).status == 409
        assert (await root.call("/optouts/add", target=".", reason="x", confirm=True)).status == 200
        assert (await root.call("/set/create", name="alder", domains=["a.test"])).status == 409
        both = await root.call("/set/add", name="alder", domains=["https://a.test/,https://b.test/"])
        assert await both.json() == {"added": 2}
        assert (await root.api("/runs/latest", set="alder"))["run"]["testrun"] == 2
        assert (await root.get("/api/v1/runs/4?set=alder")).status == 404


async def test_behind_nginx_a_client_cannot_pose_as_another(store, store_settings, tmp_path):
    await add_users(store)
    port, trust = free_port(), ssl.create_default_context()
    with Nginx(tmp_path, program("nginx"), port) as proxy:
        proxy.authority.configure_trust(trust)

        def coming_from(address):
            connector = aiohttp.TCPConnector(ssl=trust, local_addr=(address, 0))
            jar = aiohttp.CookieJar(unsafe=True)
            return aiohttp.ClientSession(
                f"https://127.0.0.1:{proxy.port}", connector=connector, cookie_jar=jar
            )

        async with (
            dashboard(store_settings, port=port, proxies=["127.0.0.1"]),
            coming_from("127.0.0.2") as guesser,
            coming_from("127.0.0.3") as owner,
        ):
            tries = [
                await Client(guesser).login("vera", "wrong", headers={"X-Forwarded-For": f"127.0.1.{n}"})
                for n in range(6)
            ]
            assert [each.status for each in tries] == [403] * 5 + [429]
            assert (await Client(owner).login("vera")).status == 303
