"""Daemons on real CouchDB and Redis. Whatever happens mid-run, each domain ends with one result."""

import asyncio
import os
import signal
from contextlib import suppress

from msgspec.structs import replace
from redis import Redis

from healthcheck.config.crawl import Crawl
from healthcheck.crawl.broker import BEATS_PER_LEASE
from healthcheck.demo.dns import behaviours
from healthcheck.errors import Unavailable
from healthcheck.model.reason import code_of
from healthcheck.model.run import RunFailure
from tests.crawl.support import REAL, children_of, ends_whole, kill_host, names, pid_of, queue, until

DOMAINS = [*names("a", 60), *names("held", 50), *names("z", 60)]


async def mid_run(site, *daemons):
    """Some domains are done, some are queued, and each of two workers has some in flight."""
    site.values["crawl.ceiling"] = 20
    started = [site.start("daemon", *options) for options in daemons or [("--workers", 2)]]
    await site.workers(2)
    run = await queue(site.store, DOMAINS)
    await until(lambda: sum(domain.startswith("held") for domain in site.gatherer.tried()) == 40)
    return run, await site.workers(2, busy=True), started


async def survives(site, run):
    site.gatherer.gate.touch()
    await ends_whole(site.store, run, DOMAINS)


async def requeued(site):
    """All of one worker's domains are back in the queue, one step lower."""
    return (await site.status()).queue.get(6) == 20


async def test_a_killed_worker_is_restarted_and_its_domains_lose_one_attempt(fleet):
    run, (_, worker), (daemon,) = await mid_run(fleet)
    os.kill(pid_of(worker), signal.SIGKILL)
    await until(lambda: requeued(fleet))
    await survives(fleet, run)
    assert len(children_of(daemon)) == 2
    assert "killed by signal 9" in daemon.log()


async def test_the_host_of_the_dispatcher_dies(fleet):
    run, (dispatcher, other), daemons = await mid_run(fleet, (), ())
    kill_host(next(daemon for daemon in daemons if pid_of(dispatcher) in children_of(daemon)))
    beats = {}  # the survivor's own clock, which load slows along with its work

    async def has_taken_over():
        workers = (await fleet.status()).workers
        beats.update({worker.seen: worker.dispatcher for worker in workers if worker.name == other.name})
        return any(beats.values()) and await requeued(fleet)

    await until(has_taken_over)
    assert list(beats.values()).count(False) <= 2 * BEATS_PER_LEASE, "it leads soon after the lease ends"
    assert len(beats) / BEATS_PER_LEASE * Crawl().lease <= 60, "by default, all is back within a minute"
    assert [(worker.name, worker.dispatcher) for worker in await fleet.workers(1)] == [(other.name, True)]
    await survives(fleet, run)


async def test_a_dispatcher_frozen_past_its_lease_comes_back_as_a_worker(fleet):
    run, (frozen, other), _ = await mid_run(fleet)
    os.kill(pid_of(frozen), signal.SIGSTOP)
    await until(lambda: requeued(fleet))
    fleet.gatherer.gate.touch()
    os.kill(pid_of(frozen), signal.SIGCONT)
    await survives(fleet, run)

    async def roles_are_swapped():
        roles = [(worker.name, worker.dispatcher) for worker in await fleet.workers(2)]
        return roles == [(other.name, True), (frozen.name, False)]

    await until(roles_are_swapped)


async def test_enqueue_is_killed_after_crawling_has_begun(fleet):
    domains = names("a", 4000)
    await fleet.store.sets.add("big", {domain: {} for domain in domains})
    fleet.values |= {"crawl.concurrency": 200, "crawl.ceiling": 1000}
    fleet.start("daemon")
    await fleet.workers(1)
    enqueue = fleet.start("enqueue", "big", program=REAL)
    await until(lambda: fleet.store.queue.holds(1), every=0.01)
    enqueue.send_signal(signal.SIGSTOP)
    await until(lambda: fleet.store.results.count(1))
    assert (await fleet.store.runs.get(1)).state == "enqueueing"
    enqueue.kill()
    enqueue.wait()
    await ends_whole(fleet.store, 1, domains)


async def test_redis_is_flushed(open_site, couchdb, own_redis):
    async with open_site(couchdb, own_redis) as site:
        run, workers, (daemon,) = await mid_run(site)
        with Redis.from_url(own_redis.url) as client:
            client.flushall()
        await survives(site, run)
        assert sorted(children_of(daemon)) == sorted(map(pid_of, workers))


async def test_redis_is_restarted(open_site, couchdb, own_redis):
    async with open_site(couchdb, own_redis) as site:
        run, workers, (daemon,) = await mid_run(site)
        begun = len(site.gatherer.tried())
        own_redis.kill()
        await until(lambda: "cannot use Redis" in daemon.log())
        site.gatherer.gate.touch()

        async def stored_without_redis():
            return await site.store.results.count(run) == begun

        await until(stored_without_redis)
        own_redis.start()
        await survives(site, run)
        assert sorted(children_of(daemon)) == sorted(map(pid_of, workers))


async def test_couchdb_is_restarted(open_site, own_couchdb, redis_server):
    async with open_site(own_couchdb, redis_server) as site:
        run, workers, (daemon,) = await mid_run(site)
        begun = len(site.gatherer.tried())
        own_couchdb.kill()
        site.gatherer.gate.touch()
        await until(lambda: daemon.log().count("trying again") >= 2)
        await asyncio.sleep(site.settings.crawl.lease + 1)
        assert len(site.gatherer.tried()) == begun, "unwritten results must fill the workers up"
        await asyncio.to_thread(own_couchdb.start)

        async def answers():
            with suppress(Unavailable):
                return await site.store.runs.get(run)

        await until(answers)
        await survives(site, run)
        assert sorted(site.gatherer.tried()) == DOMAINS, "buffered results must not be gathered again"
        assert sorted(children_of(daemon)) == sorted(map(pid_of, workers))
        assert own_couchdb.password not in daemon.log()


async def test_real_domains_outlast_an_outage_of_their_provider_and_the_death_of_the_host(fleet, tree):
    domains, servers = names("a", 5), ["ns1.host.test", "ns2.host.test"]
    tree.zone("host.test", ns=servers)
    for domain in domains:
        tree.zone(domain, ns=servers)
    for server in servers:
        tree.server(server).behave(behaviours.silent)
    fleet.values |= {"crawl.second_look": 600}
    run = await queue(fleet.store, domains, settings=tree.settings({"crawl.collect": ["dnscheck", "mail"]}))
    daemon = fleet.start("daemon", program=REAL, env=tree.env)

    async def all_wait():
        return (await fleet.status()).runs[0].waiting == len(domains)

    await until(all_wait)
    kill_host(daemon)
    assert await fleet.store.results.count(run) == 0
    for server in servers:
        tree.server(server).behave()
    waiting = await fleet.store.queue.requeued(await fleet.store.runs.get(run))
    await fleet.store.queue.replace({item: replace(item, not_before=0) for item in waiting})  # time passes
    fleet.start("daemon", program=REAL, env=tree.env)
    for result in (await ends_whole(fleet.store, run, domains)).values():
        assert (result.dns.status, bool(result.dkim)) == ("served", True)
        assert "B02_NO_WORKING_NS" in result.intermittent["basic02"]


async def test_a_domain_that_kills_its_worker_fails_alone(site):
    site.values |= {"crawl.lease": 1, "crawl.concurrency": 20}
    domains = ["poison.test", *names("slow", 5)]
    run = await queue(site.store, domains)
    site.start("daemon")
    results = await ends_whole(site.store, run, domains, failed=["poison.test"])
    assert code_of(results["poison.test"].failed) == RunFailure.WORKER_DIED
    unnoted = 0 if site.settings.redis.url else 1  # alone, a worker notes what it takes only after a death
    tried = site.gatherer.tried()
    assert [tried.count(domain) - unnoted for domain in domains] == [8, 4, 4, 4, 4, 4]
