"""What goes wrong on our side is never a finding."""

import asyncio
import random

import pytest

from healthcheck.crawl import doctor
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.gather import open_gatherer
from healthcheck.errors import NetworkLost, Unavailable
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import code_of, in_words
from tests.support.gathering import SPINE, examine, tags, verdict
from tests.support.tree import needs_ipv6

UNEVENTFUL = {"NO_IPV6_NS_CHILD", "NO_IPV6_NS_DEL"}


async def test_silent_roots_blame_nobody(tree):
    for root in tree.servers_of("."):
        root.behave(b.silent)
    with pytest.raises(Unavailable, match="no root server answers"):
        await examine(tree, "a.test")
    diagnoses = await doctor.of_network(tree.settings())
    assert diagnoses[0][:3] == ("problem", "IPv4 UDP", "no root server answers")


@pytest.mark.parametrize("impostor", [b.not_authoritative, b.lame])
async def test_something_that_answers_for_the_roots_blames_nobody(tree, impostor):
    for root in tree.servers_of("."):
        root.behave(impostor)
    with pytest.raises(Unavailable, match="in place of the root servers"):
        await examine(tree, "a.test")


async def test_blocked_tcp_is_not_measured(tree):
    tree.zone("a.test")
    for server in tree.servers.values():
        server.listen(tcp=False)
    async with open_gatherer(tree.settings()) as gatherer:
        result = await gatherer.gather("a.test", 1, ["dnscheck"])
        [gap] = gatherer.gaps()
    assert "IPv4 TCP" in in_words(gap)
    assert "connectivity02" in result.unmeasured[code_of(gap)]
    assert tags(result, *SPINE) == UNEVENTFUL


@needs_ipv6
async def test_an_address_family_that_never_answers_is_not_measured(tree):
    tree.zone("a.test", ns={"ns1.a.test": ["127.1.0.1", "::1"], "ns2.a.test": ["127.2.0.1"]})
    tree.server("::1").behave(b.silent)
    result = await examine(tree, "a.test", "connectivity01", "connectivity02")
    assert not result.dnscheck
    assert any("IPv6 UDP" in result.in_words(reason) for reason in result.skipped)


async def test_servers_outside_the_allowed_networks_get_nothing_and_no_verdict(tree):
    tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.2.0.1"})
    result = await examine(tree, "a.test", settings={"net.allow": ["127.53.0.0/16"]})
    assert not tree.server("127.1.0.1").queries
    assert result.dns.status is None
    assert "basic02" in result.unmeasured["address-not-allowed"]
    assert not tags(result, *SPINE)


async def test_a_lame_server_beside_one_that_we_may_not_ask_is_not_a_dead_domain(tree):
    tree.zone("a.test", ns={"ns1.a.test": "127.53.200.1", "ns2.a.test": "127.2.0.1"})
    tree.server("127.53.200.1").behave(b.lame)
    result = await examine(tree, "a.test", settings={"net.allow": ["127.53.0.0/16"]})
    assert (result.dns.status, tags(result, "basic", "delegation")) == (None, set())
    assert "CN01_UNEXPECTED_RCODE_SOA_QUERY_UDP" in tags(result)


async def test_a_lost_network_hands_the_domain_back_and_pauses_until_it_returns(tree):
    tree.zone("a.test")
    tree.zone("b.test")
    async with open_gatherer(tree.settings(), tests=SPINE) as gatherer:
        await gatherer.gather("a.test", 1, ["dnscheck"])
        for server in tree.servers.values():
            server.behave(b.silent)
        await asyncio.sleep(0.3)
        with pytest.raises(NetworkLost):
            await gatherer.gather("b.test", 1, ["dnscheck"])
        paused = asyncio.ensure_future(gatherer.ready())
        await asyncio.sleep(1)
        assert not paused.done()
        for server in tree.servers.values():
            server.behave()
        await paused
        result = await gatherer.gather("b.test", 1, ["dnscheck"])
        assert (tags(result), result.unmeasured, result.skipped, gatherer.gaps()) == (UNEVENTFUL, {}, [], [])


async def test_a_crawl_under_loss_gives_each_domain_the_findings_it_gets_alone(tree):
    tree.zone("host.test")
    domains = [f"d{n}.test" for n in range(8)]
    for n, domain in enumerate(domains):
        tree.zone(domain, ns=["ns1.host.test", "ns2.host.test"][: 1 + n % 2], sign=n % 3 == 0)
    alone = [verdict(await examine(tree, domain)) for domain in domains]
    dice = random.Random(1)
    for server in tree.servers.values():
        server.behave(lambda query, reply: reply if query.tcp or dice.random() > 0.05 else None)
    async with open_gatherer(tree.settings()) as gatherer:
        together = await asyncio.gather(*(gatherer.gather(domain, 1, ["dnscheck"]) for domain in domains))
    assert list(map(verdict, together)) == alone


async def test_waiting_in_our_own_limiter_costs_no_budget(tree):
    tree.zone("a.test")
    slow = {tree.server("ns1.a.test").address + "/32": 3}
    result = await examine(tree, "a.test", *SPINE, settings={"net.rates": slow, "budget.seconds": 1})
    assert result.finish - result.start > 1
    assert (tags(result), result.partial) == (UNEVENTFUL, None)


async def test_a_domain_that_runs_out_of_time_keeps_its_findings(tree):
    tree.zone("a.test")
    tree.server("ns1.a.test").behave(b.when(lambda query: query.tcp, b.silent))
    result = await examine(tree, "a.test", settings={"dns.timeout": 30, "budget.seconds": 2})
    assert (result.partial, result.reason_args) == ("out-of-time", {"out-of-time": [{"seconds": "2"}]})
    assert "connectivity02" in result.unmeasured[result.partial]
    assert tags(result, *SPINE) == UNEVENTFUL


async def test_a_domain_that_runs_out_of_queries_keeps_its_findings(tree):
    tree.zone("a.test")
    result = await examine(tree, "a.test", settings={"budget.queries": 16})
    assert result.in_words(result.partial) == "the budget of 16 queries ran out"
    assert result.unmeasured[result.partial]
    assert tags(result, *SPINE) == UNEVENTFUL


async def test_opt_outs_are_obeyed_and_named_in_the_result(tree):
    tree.zone("a.test")
    tree.zone("b.test")
    spared = tree.server("ns1.b.test")
    async with open_gatherer(tree.settings()) as gatherer:
        gatherer.obey(
            [
                OptOut("domain", "a.test", "no-contact", "asked by mail", 0),
                OptOut("network", spared.address + "/32", "no-contact", "abuse desk", 0),
            ]
        )
        whole, partly = [await gatherer.gather(domain, 1, ["dnscheck"]) for domain in ("a.test", "b.test")]
    assert (whole.excluded, whole.dnscheck) == ("no-contact", None)
    assert whole.unmeasured == {"opted-out": ["dnscheck"]}
    assert (partly.excluded, tags(partly, *SPINE)) == ("no-contact", UNEVENTFUL)
    assert not spared.queries
    assert not [query for query in tree.queries if query.name.endswith("a.test")]
