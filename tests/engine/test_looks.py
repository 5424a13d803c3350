"""The real gatherer's second look, at servers that fail and recover on cue."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from healthcheck import doubt
from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.pki import Authority
from healthcheck.demo.web import WebServer
from healthcheck.engine.checks.registry import all_cases
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import TXT
from healthcheck.engine.gather import open_gatherer
from healthcheck.engine.looks import MOST_LOOKS, merge
from healthcheck.model.look import Look
from healthcheck.model.reason import ServerReason
from healthcheck.model.run import Run
from tests.support.gathering import args_of, tags, verdict

DNS = Run(1, "set", 0, collect=("dnscheck",))
ALL = Run(1, "set", 0, collect=("dnscheck", "mail", "web", "tls"))
HOSTS = ["ns1.host.test", "ns2.host.test", "ns3.host.test"]
SITE = "127.80.0.1"


@pytest.fixture
def web(tree):
    authority = Authority()
    server = tree.background.run(WebServer(authority).__aenter__())
    tree.background.run(server.listen(["127.80.0.2"]))
    server.add("a.test")
    yield server
    tree.background.run(server.__aexit__())


@pytest.fixture
async def gatherer(tree, web):
    tree.zone("host.test", ns=HOSTS)
    tree.zone("a.test", f"@ A {SITE}", ns=HOSTS)
    ports = {"web.http_port": web.http_port, "web.https_port": web.https_port}
    async with open_gatherer(tree.settings({**ports, "dns.tries": 2})) as gatherer:
        yield gatherer


async def test_a_sound_domain_needs_one_look(tree, web, gatherer):
    tree.background.run(web.listen([SITE]))
    look = await gatherer.look("a.test", ALL)
    assert (look.doubts, look.result.looked_again) == ({}, {})


async def test_a_fault_that_a_server_states_needs_one_look(tree, gatherer):
    tree.server(HOSTS[0]).behave(b.when(lambda query: query.name.endswith("a.test"), b.lame))
    assert (await gatherer.look("a.test", DNS)).doubts == {}
    assert (await gatherer.look("missing.test", ALL)).doubts == {}


@pytest.mark.parametrize("trouble", [b.silent, b.rcode("SERVFAIL")], ids=["silent", "servfail"])
@pytest.mark.parametrize("zone", ["test", "a.test"])
async def test_an_outage_leaves_no_trace_but_a_note(tree, web, gatherer, zone, trouble):
    tree.background.run(web.listen([SITE]))
    for server in tree.servers_of(zone):
        server.behave(trouble)
    first = await gatherer.look("a.test", ALL)
    assert set(first.doubts) == set(ALL.collect)
    for server in tree.servers_of(zone):
        server.behave()
    second = await gatherer.look("a.test", ALL, first)
    undisturbed = await gatherer.gather("a.test", 1, ALL.collect)
    assert not second.doubts and second.result.dns.status == "served"
    assert verdict(second.result)[0] == verdict(undisturbed)[0]
    for field in "mailcheck", "webcheck", "unmeasured", "skipped", "impact":
        assert getattr(second.result, field) == getattr(undisturbed, field)
    gone = {tag for case in second.result.intermittent.values() for tag in case}
    assert gone == tags(first.result) - tags(undisturbed)
    assert set(second.result.looked_again) == set(ALL.collect)


@pytest.mark.parametrize("label", ["failing", "alias"])
async def test_each_who_repeats_a_failed_lookup_meets_its_doubt(tree, gatherer, label):
    tree.zone("b.test", "alias CNAME failing.host.test.", ns=HOSTS)
    for host in HOSTS:
        tree.server(host).behave(b.when(lambda query: query.name.startswith("failing."), b.rcode("SERVFAIL")))
    with closing(Zone(gatherer._network, "b.test")) as zone:
        assert await lookup(zone, "b.test", TXT) is await lookup(zone, "b.test", TXT)
        for _ in range(2):
            with doubt.within(asker := doubt.DoubtScope()):
                assert (await lookup(zone, f"{label}.b.test", TXT)).failed
            assert asker.doubts() == [doubt.Doubt.UPSTREAM]


async def test_a_dead_name_server_is_blamed_when_seen_twice_and_repeats_no_visit(tree, web, gatherer):
    tree.background.run(web.listen([SITE]))
    tree.server(HOSTS[2]).behave(b.silent)
    first = await gatherer.look("a.test", ALL)
    visits = len(web.requests)
    second = await gatherer.look("a.test", ALL, first)
    assert not second.doubts and not second.result.intermittent
    assert second.result.looked_again["dnscheck"] == ["silence"]
    assert "CN01_NO_RESPONSE_UDP" in tags(second.result)
    assert list(second.result.findings()) == list(first.result.findings())
    assert (second.result.webinfo, len(web.requests)) == (first.result.webinfo, visits)


async def test_a_second_look_may_share_the_verdicts_on_name_servers(tree, web, gatherer):
    tree.background.run(web.listen([SITE]))
    undisturbed = await gatherer.gather("a.test", 1, ALL.collect)
    earlier = Look(undisturbed, doubts={"dnscheck": 1})
    second = (await gatherer.look("a.test", ALL, earlier)).result
    assert set(undisturbed.inapplicable) - {case.id for case in all_cases() if case.collector == "dnscheck"}
    assert sorted(second.inapplicable) == sorted(undisturbed.inapplicable)
    assert list(second.findings()) == list(undisturbed.findings())


async def test_a_refused_connection_repeats_only_the_visits(tree, web, gatherer):
    first = await gatherer.look("a.test", ALL)
    assert set(first.doubts) == {"web", "tls"}
    tree.background.run(web.listen([SITE]))
    asked = len(tree.queries)
    second = await gatherer.look("a.test", ALL, first)
    assert len(tree.queries) - asked < asked / 3
    assert not second.doubts and second.result.webinfo.http.response_code
    assert (second.result.dnscheck, second.result.dkim) == (first.result.dnscheck, first.result.dkim)
    assert second.result.impact == (await gatherer.gather("a.test", 1, ALL.collect)).impact


async def test_silence_that_moves_from_server_to_server_is_blamed_on_none(tree, gatherer):
    look = None
    for host in HOSTS[:MOST_LOOKS]:
        assert look is None or look.doubts
        tree.server(host).behave(b.silent)
        look = await gatherer.look("a.test", DNS, look)
        tree.server(host).behave()
    assert not look.doubts and not args_of(look.result, "CN01_NO_RESPONSE_UDP")
    assert "connectivity01" in look.result.unmeasured[ServerReason.UNSTEADY]
    assert "CN01_NO_RESPONSE_UDP" in look.result.intermittent["connectivity01"]


async def test_what_an_unconfirmed_failure_hid_is_not_measured(tree, web, gatherer):
    tree.background.run(web.listen([SITE], https=False))
    seen = await gatherer.look("a.test", ALL)
    assert "web07" not in seen.result.inapplicable
    tree.zone("a.test", "@ A 127.80.0.3", ns=HOSTS)
    ports = {"web.http_port": web.http_port, "web.https_port": web.https_port}
    async with open_gatherer(tree.settings(ports)) as another:
        refused = await another.look("a.test", ALL)
    assert "web07" in refused.result.inapplicable
    earlier, last = replace(seen, doubts={"web": 9}), replace(refused, number=MOST_LOOKS)
    result = merge(earlier, last).result
    assert "WEB_NO_SERVER" not in tags(result) and "web07" not in result.inapplicable
    assert {"web01", "web07"} <= set(result.unmeasured[ServerReason.UNSTEADY])


async def test_the_better_measured_look_stands_if_the_other_confirms_it(tree, gatherer):
    tree.server(HOSTS[0]).listen(tcp=False)
    first = await gatherer.look("a.test", DNS)
    for server in tree.servers_of("a.test"):
        server.behave(b.when(lambda query: query.message.edns == 1, b.silent))
    second = await gatherer.look("a.test", DNS, first)
    assert not second.doubts
    assert second.result.dnscheck == first.result.dnscheck
    assert "nameserver10" in second.result.intermittent


async def test_a_run_is_judged_by_its_own_checks(gatherer):
    checks = {"disabled": ["address"], "levels": {"DS07_NOT_SIGNED": "CRITICAL"}, "keep": "ERROR"}
    usual = await gatherer.look("a.test", DNS)
    other = await gatherer.look("a.test", Run(2, "set", 0, collect=DNS.collect, settings={"checks": checks}))
    assert tags(usual.result, "address") and not tags(other.result, "address")
    assert (other.result.worst_level(), tags(other.result)) == ("CRITICAL", {"DS07_NOT_SIGNED"})


async def test_a_run_of_another_version_is_objected_to(gatherer):
    assert gatherer.objection(DNS) is None
    assert "healthcheck 0.0.1" in gatherer.objection(Run(1, "set", 0, version="0.0.1"))
    assert "rules abc" in gatherer.objection(Run(1, "set", 0, rule_version="abc"))
