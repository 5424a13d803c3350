"""Trouble with our own DNS path, clock or process is never a finding."""

import asyncio
import time
from contextlib import closing

import pytest

from healthcheck.crawl import doctor
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.resolve import root_controls
from healthcheck.engine.gather import open_gatherer
from healthcheck.engine.net import congestion, monitor
from healthcheck.errors import NetworkLost, Unavailable
from tests.support.gathering import SPINE, examine, tags, verdict

DAY = 86_400


def shift(monkeypatch, module, clock, seconds):
    monkeypatch.setattr(module, clock, lambda: getattr(time, clock)() + seconds)


def everywhere(tree, *behaviours):
    for server in tree.servers.values():
        server.behave(*behaviours)


@pytest.fixture
async def network(tree):
    with closing(Network(tree.settings({"net.patience": 0.1}))) as network:
        await network.root_controls.start()
        yield network


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (b.rcode("REFUSED"), "in place of the root servers"),
        (b.rcode("NXDOMAIN"), "in place of the root servers"),
        (
            b.when(lambda query: query.message.edns >= 0 and not query.tcp, b.silent),
            "drops DNS queries that use EDNS",
        ),
    ],
)
async def test_what_meddles_with_dns_from_mid_run_on_hands_the_domain_back(tree, trouble, cause):
    tree.zone("a.test")
    async with open_gatherer(tree.settings()) as gatherer:
        before = await gatherer.gather("a.test", 1, ["dnscheck"])
        everywhere(tree, trouble)
        with pytest.raises(NetworkLost, match=cause):
            await gatherer.gather("a.test", 1, ["dnscheck"])
        everywhere(tree)
        assert verdict(await gatherer.gather("a.test", 1, ["dnscheck"])) == verdict(before)


async def test_a_domain_whose_own_servers_refuse_is_still_blamed(tree):
    tree.zone("a.test")
    for server in tree.servers_of("a.test"):
        server.behave(b.rcode("REFUSED"))
    assert (await examine(tree, "a.test")).dns.status == "unserved"


async def test_lasting_loss_of_dns_ends_in_its_cause(tree, network, caplog):
    everywhere(tree, b.silent)
    while not network.monitor.cause:
        await asyncio.gather(
            network.root_controls.confirm("127.0.0.1"), asyncio.sleep(0.05), return_exceptions=True
        )
    with pytest.raises(Unavailable, match="no root server answers; we waited"):
        await network.monitor.give_up()
    assert network.monitor.cause


@pytest.mark.parametrize(("days", "cause"), [(400, "have expired"), (-400, "are not yet valid")])
async def test_a_wrong_clock_stops_the_start_and_fails_doctor(tree, monkeypatch, days, cause):
    shift(monkeypatch, root_controls, "time", days * DAY)
    with pytest.raises(Unavailable, match=cause):
        await examine(tree, "a.test")
    [clock] = [each for each in await doctor.of_network(tree.settings()) if each.subject == "Clock"]
    assert clock.verdict == "problem" and cause in clock.detail


async def test_a_clock_that_steps_mid_run_pauses_the_crawl_until_it_is_right(network, monkeypatch):
    with monkeypatch.context() as patch:
        for module in monitor, root_controls:
            shift(patch, module, "time", 400 * DAY)
        with pytest.raises(NetworkLost, match="have expired"):
            async with network.monitor.examining():
                pass
        assert "clock" in network.monitor.cause
    await network.monitor.ready()


@pytest.mark.parametrize("clocks", [("time", "monotonic"), ("time",)], ids=["stopped", "suspended"])
async def test_a_freeze_hands_back_what_was_in_flight(network, monkeypatch, clocks):
    with pytest.raises(NetworkLost, match="frozen"):
        async with network.monitor.examining():
            for clock in clocks:
                shift(monkeypatch, monitor, clock, 63)
    assert not network.monitor.cause


async def test_a_long_computation_on_a_busy_machine_is_no_freeze(network, monkeypatch):
    outages = network.monitor.outages
    for clock, seconds in ("time", 60), ("monotonic", 60), ("process_time", 15):
        shift(monkeypatch, monitor, clock, seconds)
    assert network.monitor.outages == outages


async def test_a_cap_on_our_packets_slows_the_crawl_and_changes_no_finding(tree, caplog, monkeypatch):
    domains = [f"d{n}.test" for n in range(12)]
    for domain in domains:
        tree.zone(domain)
    async with open_gatherer(tree.settings(), tests=SPINE) as gatherer:
        usual = await asyncio.gather(*(gatherer.gather(domain, 1, ["dnscheck"]) for domain in domains))
    monkeypatch.setattr(congestion, "WORTH_TELLING", 1)
    seen = set()

    def lose_first_tries(query, reply):
        again = (query.source, query.wire) in seen
        seen.add((query.source, query.wire))
        return reply if again or query.tcp else None

    async with open_gatherer(tree.settings(), tests=SPINE) as gatherer:
        everywhere(tree, lose_first_tries)
        capped = await asyncio.gather(*(gatherer.gather(domain, 1, ["dnscheck"]) for domain in domains))
    assert list(map(tags, capped)) == list(map(tags, usual))
    assert caplog.text.count("slows down") == 1


async def test_paths_that_keep_failing_pause_the_crawl_only_so_long_in_all(monkeypatch):
    with closing(monitor.PathMonitor(180, lambda: None, lambda: False)) as watched:
        watched.fail("port 80", "blocked", worked=True)
        shift(monkeypatch, monitor, "monotonic", 150)
        watched.recover("port 80")
        watched.fail("port 443", "blocked", worked=True)
        assert (watched.cause, watched.gaps()) == ("blocked", [])
        shift(monkeypatch, monitor, "monotonic", 200)
        assert (watched.cause, watched.gaps()) == (None, ["blocked"])
