"""The dispatcher and the worker in this process, on both brokers and both stores."""

import asyncio
import logging
import time
from contextlib import asynccontextmanager, nullcontext
from itertools import pairwise

import pytest

from healthcheck import app
from healthcheck.config import override
from healthcheck.errors import BadInput
from healthcheck.fleet import outcomes
from healthcheck.fleet.broker import Delivery
from healthcheck.fleet.tasks import alongside
from healthcheck.model.optout import OptOut
from healthcheck.model.run import Item
from healthcheck.store import lifecycle
from tests.fleet.support import ends_whole, names, queue, results_of, until


@pytest.fixture
def crawling(monkeypatch):
    @asynccontextmanager
    async def serve(site, **values):
        site.values |= {f"crawl.{key}": value for key, value in values.items()}
        monkeypatch.setattr(app, "open_gatherer", lambda *_: nullcontext(site.gatherer))
        async with app.open_crawler(site.settings) as crawler, alongside(crawler.serve(asyncio.Event(), 1)):
            yield crawler

    return serve


async def test_each_domain_is_examined_once_with_the_collectors_of_its_run(site, crawling):
    domains = names("a", 300)
    run = await queue(site.store, domains, settings=override(site.settings, {"crawl.collect": ["mail"]}))
    async with crawling(site, concurrency=50, ceiling=200):
        results = await ends_whole(site.store, run, domains)
    assert sorted(site.gatherer.tried()) == domains
    assert {tuple(result.skipped) for result in results.values()} == {("mail",)}


async def test_an_urgent_run_overtakes_even_what_is_already_on_offer(site, crawling):
    await queue(site.store, names("held", 100))
    async with crawling(site, concurrency=2):
        await until(site.gatherer.tried)
        urgent = await queue(site.store, ["urgent.test"], priority=1)
        await ends_whole(site.store, urgent, ["urgent.test"])
    assert site.gatherer.tried().index("urgent.test") <= 8  # 16 were on offer


async def test_failures_are_requeued_five_times_and_then_get_a_result_that_says_why(site, crawling):
    hopeless = ["failing.test", "late.test", "cancelled.test"]
    domains = [*hopeless, "flaky.test", "fine.test"]
    run = await queue(site.store, domains)
    async with crawling(site, pause=0.001) as crawler:
        results = await ends_whole(site.store, run, domains, failed=hopeless)
        tally = crawler.status().tally
    assert [site.gatherer.tried().count(domain) for domain in domains] == [6, 6, 6, 3, 1]
    assert "RuntimeError: it broke" in results["failing.test"].failed
    assert "timed out" in results["late.test"].failed
    assert (tally.done, tally.failed, tally.requeued) == (5, 3, 17)


async def test_a_requeued_domain_waits_one_step_lower(embedded, crawling):
    run = await queue(embedded.store, ["failing.test"])
    async with crawling(embedded, pause=1.5):
        await until(lambda: len(embedded.gatherer.tried()) == 2)
    assert await embedded.store.queue.counts() == {(7, run): 1}
    assert all(b[3] - a[3] >= 1.5 for a, b in pairwise(embedded.gatherer.attempts()))


async def test_a_lost_network_pauses_the_crawl_and_costs_no_attempt(site, crawling):
    domains = names("held", 20)
    run = await queue(site.store, domains)
    async with crawling(site, concurrency=20) as crawler:
        await until(lambda: crawler.status().in_flight == 20)
        site.gatherer.online.clear()
        await asyncio.sleep(2)
        tried = len(site.gatherer.tried())
        await asyncio.sleep(1.2)
        assert len(site.gatherer.tried()) == tried
        assert await site.store.queue.counts() == {(5, run): 20}
        site.gatherer.gate.touch()
        site.gatherer.online.set()
        await ends_whole(site.store, run, domains)
        assert crawler.status().tally.requeued == 0


async def test_stuck_domains_do_not_hold_up_the_others(embedded, crawling):
    others = names("other", 50)
    run = await queue(embedded.store, [*names("held", 15), *others])

    async def others_are_done():
        return sorted(await results_of(embedded.store, run)) == others

    async with crawling(embedded, concurrency=10):
        await until(others_are_done)


async def test_stuck_domains_stop_at_the_ceiling(embedded, crawling):
    await queue(embedded.store, names("held", 100))
    async with crawling(embedded, concurrency=10, ceiling=15) as crawler:
        await until(lambda: crawler.status().in_flight > 10)
        await asyncio.sleep(1.5)
        assert crawler.status().in_flight == 15


async def test_a_cancelled_run_stops_and_gets_no_more_results(site, crawling):
    run = await queue(site.store, names("held", 200))
    async with crawling(site, ceiling=10) as crawler:
        await until(lambda: crawler.status().in_flight == 10)
        await lifecycle.cancel(site.store, run)
        await asyncio.sleep(2.1)
        site.gatherer.gate.touch()
        await ends_whole(site.store, await queue(site.store, ["next.test"]), ["next.test"])
    assert len(site.gatherer.tried()) == 11
    assert await results_of(site.store, run) == {}


async def test_optouts_are_loaded_before_any_domain_and_followed(embedded, crawling):
    first, second = (
        OptOut("domain", name, "no-contact", "asked", time.time()) for name in ("a.test", "b.test")
    )
    await embedded.store.optouts.add(first)
    await queue(embedded.store, ["a.test"])
    async with crawling(embedded, lease=1):
        await until(embedded.gatherer.tried)
        assert embedded.gatherer.optouts == [first]
        await embedded.store.optouts.add(second)
        await until(lambda: embedded.gatherer.optouts == [first, second], seconds=10)


async def test_gaps_are_said_once_for_each_run_and_kept_with_it(embedded, crawling, caplog):
    caplog.set_level(logging.INFO, "healthcheck")
    embedded.gatherer.missing = ["no IPv6"]
    async with crawling(embedded):
        for _ in range(2):
            run = await queue(embedded.store, names("a", 60))
            await ends_whole(embedded.store, run, names("a", 60))
            assert (await embedded.store.runs.get(run)).gaps == ("no IPv6",)
    assert [line for line in caplog.messages if "IPv6" in line] == ["run 1: no IPv6", "run 2: no IPv6"]


async def test_a_scan_crawls_only_its_own_run(embedded):
    other = await queue(embedded.store, names("other", 50), priority=1)
    mine = await queue(embedded.store, names("mine", 50))
    batches = []
    run = await app.crawl(embedded.store, embedded.settings, embedded.gatherer, mine, batches.append)
    assert (run.state, sum(batches)) == ("finished", 50)
    assert sorted(embedded.gatherer.tried()) == names("mine", 50)
    assert await embedded.store.queue.counts() == {(1, other): 50}


async def test_status_shows_progress_failures_and_time_left(site, crawling):
    run = await queue(site.store, names("slow", 2000))
    await queue(site.store, ["failing.test"], priority=0)

    async def under_way():
        status = await site.status()
        return status.runs[0].rate and status.runs[1].requeued and 0 not in status.queue and status

    async with crawling(site, pause=60):
        status = await until(under_way)
    progress, (worker,) = status.runs[0], status.workers
    assert status.queue == {1: 1, 5: progress.queued}
    assert (progress.testrun, progress.done + progress.queued) == (run, 2000)
    assert progress.done > 0 and progress.rate < 100  # ten at a time, for 0.2 s each
    assert progress.seconds_left == pytest.approx(progress.queued / progress.rate)
    assert worker.dispatcher and worker.tally.requeued == 1
    assert (await site.status()).workers == []


async def test_a_daemon_of_another_store_is_kept_off_the_redis(fleet, crawling, tmp_path):
    async with crawling(fleet):
        with pytest.raises(BadInput, match="serves daemons of another store"):
            async with app.open_crawler(override(fleet.settings, {"store.url": str(tmp_path / "other")})):
                pass


def test_a_shared_death_never_takes_the_last_attempt():
    outcome = outcomes.after_crash(Delivery("", Item("a.test", 1, requeued=5)))
    assert outcome.result is None
    assert (outcome.successor.requeued, outcome.successor.crashes) == (5, 1)
