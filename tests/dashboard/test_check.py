"""Checks on demand, through the API."""

import asyncio
from dataclasses import replace

import pytest

from healthcheck.crawl.redis.quota import RedisQuota
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.net.pacing import LocalQuota
from healthcheck.services import optouts
from healthcheck.store import open_store
from healthcheck.store.repositories.users import User, Users
from tests.dashboard.support import add_users, dashboard
from tests.support.tree import needs_ipv6

QUICK = {"collect": ["dnscheck"]}


@pytest.fixture(scope="module")
def lab(module_tree):
    tree = module_tree
    tree.zone("good.test", sign=True)
    tree.zone("plain.test")
    tree.zone("new.test", sign=True, delegate=False)
    tree.zone("one.test", ns=["ns1.one.test"])
    for name, behaviour in ("lame", b.lame), ("slow", b.silent):
        tree.zone(f"{name}.test")
        tree.server(f"ns2.{name}.test").behave(behaviour)
    tree.zone("far.test", ns={"ns1.far.test": None, "ns2.far.test": "127.1.0.1"})
    for name in "expired", "island":
        zone = tree.zone(f"{name}.test", sign=True)
        zone.sign(replace(zone.signer, inception=-(10**6), expiration=-(10**5)))
    tree.zones["test"].remove("island", "DS")
    return tree


@pytest.fixture
def serve(lab, sqlite_settings):
    return lambda others=None, **values: dashboard(sqlite_settings, lab.values() | (others or {}), **values)


async def decided(client, domain, **body):
    response = await client.call("/check", domain=domain, policy="predelegation", **body)
    assert response.status == 200, response.body
    answer = await response.json()
    return answer["accepted"], [reason["cause"] for reason in answer["reasons"]]


async def test_it_answers_with_the_result_and_its_causes(serve):
    async with serve() as client:
        answer = await (await (await client()).call("/check", domain="LAME.test.", **QUICK)).json()
    assert (answer["result"]["domain"], answer["impact"]) == ("lame.test", {"dns": "degraded"})
    assert answer["not_examined"] == ["mail", "web"]
    assert (answer["causes"][0]["cause"], answer["causes"][0]["servers"]) == (
        "lame-server",
        ["ns2.lame.test"],
    )
    assert "accepted" not in answer


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ("good.test", (True, [])),
        ("plain.test", (True, [])),
        ("island.test", (True, [])),
        ("lame.test", (False, ["lame-server"])),
        ("one.test", (False, ["too-few-servers"])),
        ("expired.test", (False, ["expired-signatures"])),
        ("new.test", (False, ["no-delegation"])),
    ],
)
async def test_predelegation(serve, domain, expected):
    async with serve() as client:
        assert await decided(await client(), domain) == expected


@needs_ipv6
async def test_predelegation_does_not_mind_one_server_with_ipv6(serve, lab):
    lab.zone("six.test", ns={"ns1.six.test": ["127.53.200.1", "::1"], "ns2.six.test": None})
    async with serve() as client:
        assert await decided(await client(), "six.test") == (True, [])


async def test_an_undelegated_test_follows_the_ds_given(serve, lab):
    ns = [f"{host}/{lab.hosts[host][0]}" for host in ("ns1.new.test", "ns2.new.test")]
    right, wrong = (lab.zones[name].signer.entry_keys[0].ds("new.test") for name in ("new.test", "good.test"))
    async with serve() as client:
        anyone = await client()
        assert await decided(anyone, "new.test", ns=ns) == (True, [])
        assert await decided(anyone, "new.test", ns=ns, ds=[right.replace(" ", ",")]) == (True, [])
        assert await decided(anyone, "new.test", ns=ns, ds=[f"new.test. IN DS {wrong}"]) == (
            False,
            ["wrong-ds"],
        )
        assert (await decided(anyone, "new.test", ns=ns[:1]))[0] is False


async def test_what_was_not_measured_is_neither_accepted_nor_rejected(serve, lab, sqlite_settings):
    async with open_store(sqlite_settings) as store:
        await store.optouts.add(optouts.parse("plain.test", "a private reason", "no-contact", None))
    barred = [lab.server("127.1.0.1"), *lab.servers_of("plain.test")]
    before = [len(server.queries) for server in barred]
    async with serve({"net.allow": ["127.53.0.0/16"]}) as client:
        anyone = await client()
        for domain, body in ("far.test", {}), ("plain.test", {}), ("good.test", {"collect": ["mail"]}):
            accepted, causes = await decided(anyone, domain, **body)
            assert (accepted, set(causes)) == (None, {None})
        assert "private" not in (await anyone.call("/check", domain="plain.test")).body
    assert [len(server.queries) for server in barred] == before


async def test_it_needs_the_right_and_keeps_to_each_quota(serve, sqlite_settings):
    async with open_store(sqlite_settings) as store:
        await add_users(store)
        await Users(store).add(User("epp", checks=True, quota=2))
    async with serve(checks_per_hour=1) as client:

        async def statuses(name, *domains):
            user = await client(name, token=bool(name))
            return [(await user.call("/check", domain=domain, **QUICK)) for domain in domains]

        assert [each.status for each in await statuses(None, "no.test")] == [401]
        assert [each.status for each in await statuses("olga", "no.test")] == [403]
        assert [each.status for each in await statuses("root", "no.test", "no.test")] == [200, 429]
        answers = await statuses("epp", "a..b", "no.test", "no.test", "no.test")
        assert [each.status for each in answers] == [400, 200, 200, 429]
        assert 3000 < int(answers[-1].headers["Retry-After"]) <= 3600


async def test_only_so_many_run_at_once(serve, lab):
    silent = lab.server("ns2.slow.test")
    async with serve(checks_at_once=1) as client:
        anyone, asked = await client(), len(silent.queries)
        slow = asyncio.create_task(anyone.call("/check", domain="slow.test", **QUICK))
        while len(silent.queries) == asked:
            await asyncio.sleep(0.01)
        assert (await anyone.call("/check", domain="no.test", **QUICK)).status == 429
        assert (await slow).status == 200
        assert (await anyone.call("/check", domain="no.test", **QUICK)).status == 200


async def test_checks_share_one_rate_limit(serve, monkeypatch):
    used, lease = [], LocalQuota.lease
    monkeypatch.setattr(LocalQuota, "lease", lambda self, demands: used.append(self) or lease(self, demands))
    async with serve({"net.rate": 1000}) as client:
        anyone = await client()
        await asyncio.gather(*(anyone.call("/check", domain=f"no{n}.test", **QUICK) for n in range(2)))
    assert len(set(used)) == 1


@pytest.mark.parametrize("path", ["/check", "/api/v1/check"])
async def test_without_users_no_other_site_can_ask(serve, lab, path):
    foreign = [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
    async with serve() as client:
        anyone, before = await client(), len(lab.queries)
        body = '{"domain": "good.test"}' if "api" in path else {"domain": "good.test"}
        for headers in [*foreign, {"Host": "rebound.test"}, {"X-Forwarded-For": "127.0.0.9"}]:
            assert (await anyone.request("POST", path, data=body, headers=headers)).status == 403
    assert len(lab.queries) == before


async def test_a_result_is_only_its_owners(serve, sqlite_settings):
    async with open_store(sqlite_settings) as store:
        await add_users(store)
    async with serve() as client:
        root, vera = await client("root"), await client("vera")
        page = (await root.submit("/check", domain="no.test", collect="dnscheck")).headers["Location"]
        assert [(await each.get(page)).status for each in (root, vera)] == [200, 404]
        assert (await root.request("POST", "/check", data={"domain": "no.test"})).status == 403
        assert (await vera.submit("/check", domain="no.test")).status == 403


async def test_bad_input_names_its_cause(serve):
    bad = {
        "ns": ["ns1.a.test/1.2.3"],
        "ds": ["1,2,3"],
        "policy": "none",
        "collect": ["ftp"],
        "nameservers": [],
    }
    async with serve() as client:
        anyone = await client()
        for field, value in bad.items():
            refused = await anyone.call("/check", domain="good.test", **{field: value})
            assert (refused.status, field in refused.body) == (400, True)


async def test_our_own_outage_is_no_verdict(serve):
    async with serve({"net.allow": ["127.9.0.0/16"]}) as client:
        refused = await (await client()).call("/check", domain="good.test", policy="predelegation")
    assert (refused.status, "not measured" in refused.body) == (503, True)


async def test_checks_draw_on_the_fleets_rate_limit(serve, redis_server, monkeypatch):
    leased, lease = set(), RedisQuota.lease
    monkeypatch.setattr(RedisQuota, "lease", lambda self, asked: leased.update(asked) or lease(self, asked))
    monkeypatch.delattr(LocalQuota, "lease")  # which stands in when Redis fails
    async with serve({"net.rate": 1000, "redis.url": redis_server.url}) as client:
        assert await decided(await client(), "plain.test") == (True, [])
    assert "127.53.0.1" in leased or "127.53.0.2" in leased
