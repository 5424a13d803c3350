import asyncio
import json
import socket
import time
from contextlib import suppress

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.crawl.support import (
    METERED,
    children_of,
    ends_whole,
    exit_status,
    names,
    pid_of,
    queue,
    until,
)
from tests.support.services import free_port


async def get(port, path):
    with suppress(aiohttp.ClientConnectionError):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
            return response.status, await response.text()
    return None, ""


async def test_sigterm_finishes_what_it_can_and_hands_back_the_rest(site):
    site.values |= {"daemon.drain": 3, "crawl.lease": 60}
    run = await queue(site.store, [*names("held", 5), *names("slow", 500)])
    daemon = site.start("daemon")
    await until(lambda: len(site.gatherer.tried()) >= 10)
    daemon.terminate()
    assert await exit_status(daemon) == 0
    finished = len(site.gatherer.tried()) - 5
    assert await site.store.results.count(run) == finished
    assert await site.store.queue.counts() == {(5, run): 505 - finished}
    assert (await site.status()).workers == []
    site.start("daemon")
    await until(
        lambda: site.gatherer.tried().count("held00000.test") == 2, seconds=30
    )  # well within the lease


@pytest.mark.parametrize("on_couchdb", [False, True])
async def test_without_redis_a_second_daemon_is_refused_until_the_first_is_dead(
    open_site, request, on_couchdb
):
    async with open_site(request.getfixturevalue("couchdb") if on_couchdb else None) as site:
        site.values["crawl.lease"] = 60
        run = await queue(site.store, names("held", 5))
        first = site.start("daemon")
        await until(site.gatherer.tried)
        second = site.start("daemon")
        assert await exit_status(second) == 2
        assert f"a daemon already works on this store: process {children_of(first)[0]}" in second.log()
        assert "--redis" in second.log()

        first.kill()  # its worker notices, and leaves
        site.gatherer.gate.touch()
        third = site.start("daemon")
        await ends_whole(site.store, run, names("held", 5))
        await until(lambda: "ready" in third.log())


@pytest.mark.parametrize("redis_first", [True, False])
async def test_daemons_with_and_without_redis_exclude_each_other(embedded, redis_server, redis_first):
    options = [], ["--redis", redis_server.url]
    embedded.values["crawl.lease"] = 60
    first = embedded.start("daemon", *options[redis_first])
    await until(lambda: "ready" in first.log())
    second = embedded.start("daemon", *options[not redis_first])
    assert await exit_status(second) == 2
    assert "must all have --redis" in second.log()
    first.terminate()
    assert await exit_status(first) == 0
    third = embedded.start("daemon", *options[not redis_first])
    await until(lambda: "ready" in third.log())


async def test_several_workers_need_redis(embedded):
    daemon = embedded.start("daemon", "--workers", 2)
    assert await exit_status(daemon) == 2
    assert "give --redis" in daemon.log()


async def test_systemd_prometheus_and_the_journal_are_told(embedded):
    port = embedded.values["daemon.port"] = free_port()
    embedded.values["crawl.pause"] = 60
    await queue(embedded.store, ["failing.test", "held.test", *names("a", 20)])
    log = embedded.folder / "log0"
    log.touch()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0healthcheck-{port}")
        systemd.setblocking(False)
        environment = {
            "NOTIFY_SOCKET": f"@healthcheck-{port}",
            "WATCHDOG_USEC": "1000000",
            "JOURNAL_STREAM": f"{log.stat().st_dev}:{log.stat().st_ino}",
        }
        daemon = embedded.start("daemon", env=environment)

        async def told(word):
            async with asyncio.timeout(30):
                while word not in (await asyncio.get_running_loop().sock_recv(systemd, 1024)).split():
                    pass

        async def metrics():
            families = text_string_to_metric_families((await get(port, "/metrics"))[1])
            values = {sample.name: sample.value for family in families for sample in family.samples}
            return values.get("healthcheck_results_total") == 20 and values

        await told(b"READY=1")
        await told(b"WATCHDOG=1")
        values = await until(metrics)
        assert [values[f"healthcheck_{name}"] for name in ("requeued_total", "in_flight", "healthy")] == [
            1
        ] * 3
        assert (await get(port, "/health"))[0] == 200

        daemon.terminate()
        await told(b"STOPPING=1")
        assert json.loads((await get(port, "/health"))[1]) == {"healthy": False, "troubles": ["stopping"]}
        daemon.terminate()
        assert await exit_status(daemon, seconds=25) == 0  # without the 30 seconds of drain
    lines = daemon.log().splitlines()
    assert r"<4>failing.test in run 1: RuntimeError: it broke \x1b[31m\nagain" in lines
    assert all(line[:3] in ("<4>", "<6>") and line.isprintable() for line in lines)


async def test_a_daemon_started_before_redis_waits_for_it_and_says_so(open_site, own_redis):
    own_redis.stop()
    async with open_site(redis=own_redis) as site:
        port = site.values["daemon.port"] = free_port()
        run = await queue(site.store, ["a.test"])
        daemon = site.start("daemon")
        await until(lambda: "cannot use Redis" in daemon.log())
        assert (await get(port, "/health"))[0] == 503
        own_redis.start()
        await ends_whole(site.store, run, ["a.test"])


async def test_another_host_takes_the_second_look(fleet):
    fleet.values |= {"crawl.lease": 20, "crawl.second_look": 0}
    fleet.start("daemon", env={"RIGGED_HOST": "north"})
    await fleet.workers(1)
    domains = names("heldsilent", 5)
    run = await queue(fleet.store, domains)
    await until(lambda: len(fleet.gatherer.tried()) == 5)
    fleet.start("daemon", env={"RIGGED_HOST": "south"})
    workers = {pid_of(worker): worker.host for worker in await fleet.workers(2)}
    fleet.gatherer.gate.touch()
    await ends_whole(fleet.store, run, domains)
    assert [workers[pid] for pid, *_ in fleet.gatherer.attempts()] == ["north"] * 5 + ["south"] * 5


async def test_four_daemons_together_use_the_rate_and_keep_to_it(fleet, tree):
    """Counted at the server, with the real engine."""
    rate, domains, arrivals = 40, names("a", 4), []
    tree.zone("host.test", ns=["ns.host.test"])
    for domain in domains:
        tree.zone(domain, ns=["ns.host.test"])
    server = tree.server("ns.host.test")
    server.behave(lambda _, reply: arrivals.append(time.monotonic()) or reply)
    fleet.values |= {"crawl.lease": 10, "crawl.concurrency": 1, "crawl.ceiling": 1}
    options = "--rate", rate, "--collect", "dnscheck", "--timeout", 3
    for _ in range(4):
        fleet.start("daemon", *options, program=METERED, env=tree.env)
    await fleet.workers(4)
    start = time.monotonic()
    run = await queue(fleet.store, domains, settings=tree.settings({"crawl.collect": ["dnscheck"]}))
    await ends_whole(fleet.store, run, domains)

    # Load can only delay a query, so the upper bound holds on any machine.
    assert 2 * rate < len(arrivals) <= rate * (arrivals[-1] - start + 0.1)
    # The lower bound is in counts: each daemon may draw the whole rate, and each token becomes a query.
    rows = map(str.split, (fleet.folder / "leases").read_text().splitlines())
    pids, rates, tokens = zip(*(row[1:] for row in rows if row[0] == server.address), strict=True)
    assert len(set(pids)) == 4
    assert all(float(asked) == pytest.approx(rate) for asked in rates)
    assert sum(map(int, tokens)) == len(arrivals)
