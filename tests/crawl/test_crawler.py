"""The dispatcher and the worker in this process, on both brokers and both stores."""

import asyncio
import logging
import time
from itertools import pairwise

import pytest

from healthcheck.config import override
from healthcheck.crawl import outcomes
from healthcheck.crawl.broker import Delivery
from healthcheck.crawl.worker.runs import CANCEL_NOTICED_WITHIN
from healthcheck.errors import BadInput
from healthcheck.model.look import Look
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import in_words
from healthcheck.model.result import Result
from healthcheck.model.run import Item, RunFailure
from healthcheck.services.crawling import crawl, open_crawler
from healthcheck.store import versions
from healthcheck.store.maintenance import lifecycle
from tests.crawl.support import ends_whole, has_counts, names, queue, results_of, until


async def test_each_domain_is_examined_once_with_the_collectors_of_its_run(site, crawling):
    domains = names("a", 300)
    run = await queue(site.store, domains, settings=override(site.settings, {"crawl.collect": ["mail"]}))
    async with crawling(site, concurrency=50, ceiling=200):
        results = await ends_whole(site.store, run, domains)
    assert sorted(site.gatherer.tried()) == domains
    assert {tuple(result.skipped) for result in results.values()} == {("mail",)}


async def test_an_urgent_run_overtakes_even_what_is_already_on_offer(site, crawling):
    await queue(site.store, names("held", 100))

    async def on_offer():
        return "urgent.test" in [item.domain for item in await crawler._broker.held()]

    async with crawling(site, concurrency=2, ceiling=2) as crawler:
        await until(lambda: len(site.gatherer.tried()) == 2)
        urgent = await queue(site.store, ["urgent.test"], priority=1)
        await until(on_offer)
        site.gatherer.gate.touch()
        await ends_whole(site.store, urgent, ["urgent.test"])
    assert site.gatherer.tried().index("urgent.test") <= 3  # 16 were on offer


async def test_failures_are_requeued_five_times_and_then_get_a_result_that_says_why(site, crawling):
    hopeless = ["failing.test", "late.test", "cancelled.test"]
    domains = [*hopeless, "flaky.test", "fine.test"]
    run = await queue(site.store, domains)
    async with crawling(site, pause=0.001) as crawler:
        results = await ends_whole(site.store, run, domains, failed=hopeless)
        tally = crawler.status().tally
    assert [site.gatherer.tried().count(domain) for domain in domains] == [6, 6, 6, 3, 1]
    assert "RuntimeError: it broke" in in_words(results["failing.test"].failed)
    assert results["late.test"].failed == RunFailure.TIMED_OUT(attempts=6)
    assert (tally.done, tally.failed, tally.requeued) == (5, 3, 17)


async def test_a_requeued_domain_waits_one_step_lower(embedded, crawling):
    run = await queue(embedded.store, ["failing.test"])
    async with crawling(embedded, pause=1.5):
        await until(lambda: len(embedded.gatherer.tried()) == 2)
        await until(lambda: has_counts(embedded.store, {(7, run): 1}))
    assert all(b[3] - a[3] >= 1.5 for a, b in pairwise(embedded.gatherer.attempts()))


async def test_a_lost_network_pauses_the_crawl_and_costs_no_attempt(site, crawling):
    domains = names("held", 20)
    run = await queue(site.store, domains)
    async with crawling(site, concurrency=20) as crawler:
        await until(lambda: crawler.status().in_flight == 20)
        site.gatherer.online.clear()
        await until(lambda: not crawler.status().in_flight and not crawler.status().unwritten)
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
        await until(lambda: crawler.status().in_flight >= 15)
        await asyncio.sleep(1.5)  # more would come within this time, and load can only keep them away
        assert crawler.status().in_flight == 15


async def test_a_cancelled_run_stops_and_gets_no_more_results(site, crawling):
    run = await queue(site.store, names("held", 200))
    async with crawling(site, ceiling=10):
        await until(lambda: len(site.gatherer.tried()) == 10)
        await lifecycle.cancel(site.store, run)
        await asyncio.sleep(CANCEL_NOTICED_WITHIN)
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
        await until(lambda: embedded.gatherer.optouts == [first, second])


async def test_no_run_begins_on_older_optouts_than_it_was_queued_with(site, crawling):
    optout = OptOut("domain", "b.test", "no-contact", "asked", time.time())
    async with crawling(site, lease=60):
        await ends_whole(site.store, await queue(site.store, ["a.test"]), ["a.test"])
        await site.store.optouts.add(optout)
        await queue(site.store, ["b.test"])
        await until(lambda: "b.test" in site.gatherer.obeyed)
    assert site.gatherer.obeyed == {"a.test": [], "b.test": [optout]}


async def test_a_second_look_comes_after_its_pause_and_costs_no_attempt(site, crawling):
    domains = ["a.test", "silent.test"]
    run = await queue(site.store, domains)
    async with crawling(site, second_look=1) as crawler:
        results = await ends_whole(site.store, run, domains)
        tally = crawler.status().tally
    first, second = (at for _, _, domain, at in site.gatherer.attempts() if domain == "silent.test")
    assert second - first >= 1
    assert results["silent.test"].looked_again and (tally.done, tally.requeued) == (2, 0)


async def test_a_domain_in_doubt_has_no_result_and_outlasts_a_cancel(site, crawling):
    domains = ["a.test", "silent.test"]
    run = await queue(site.store, domains)

    async def waiting():
        (progress,) = (await site.status()).runs
        return (progress.done, progress.queued, progress.waiting) == (1, 1, 1)

    async with crawling(site, second_look=600):
        await until(waiting)
        assert await site.store.queue.counts() == {(5, run): 1}
        await lifecycle.cancel(site.store, run)
    assert list(await results_of(site.store, run)) == ["a.test"]
    await lifecycle.retry(site.store, run)
    async with crawling(site, second_look=0):
        assert (await ends_whole(site.store, run, domains))["silent.test"].looked_again


async def test_the_first_look_outlasts_a_crash_during_the_second(site):
    run = await queue(site.store, ["a.test"])
    look = Look(Result("a.test", run, 1, 2), {"web": 1})
    (item,) = await site.store.queue.window(2)
    await outcomes.record(site.store, [outcomes.after_look(Delivery("", item), look, 0)])
    (item,) = await site.store.queue.window(2)
    await outcomes.record(site.store, [outcomes.after_crash(Delivery("", item))])
    (item,) = await site.store.queue.window(2)
    assert (item.looks, item.crashes, await site.store.queue.look_of(item)) == (1, 1, look)


async def test_a_worker_stays_out_of_a_run_with_foreign_rules_and_goes_on_with_others(site, crawling):
    foreign = await queue(site.store, names("foreign", 100), priority=1, rules="foreign")
    async with crawling(site):
        await ends_whole(site.store, await queue(site.store, ["a.test"]), ["a.test"])
        (worker,) = (await site.status()).workers
    assert worker.stays_out == {foreign: "its rules are foreign"}
    assert site.gatherer.tried() == ["a.test"]
    assert await site.store.queue.counts() == {(1, foreign): 100}
    with pytest.raises(BadInput, match="cannot be crawled here: its rules are foreign"):
        await crawl(site.store, site.settings, site.gatherer, foreign)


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
    run = await crawl(embedded.store, embedded.settings, embedded.gatherer, mine, batches.append)
    assert (run.state, sum(batches)) == ("finished", 50)
    assert sorted(embedded.gatherer.tried()) == names("mine", 50)
    assert await embedded.store.queue.counts() == {(1, other): 50}


async def test_status_shows_progress_failures_and_time_left(site, crawling):
    run = await queue(site.store, names("slow", 2000))
    await queue(site.store, ["failing.test"], priority=0)

    async def under_way():
        status = await site.status()
        counted = status.runs[1].requeued and all(worker.tally.requeued for worker in status.workers)
        return status.runs[0].rate and counted and status.queue.keys() == {1, 5} and status

    async with crawling(site, pause=600, lease=10):
        status = await until(under_way)
    progress, (worker,) = status.runs[0], status.workers
    assert status.queue == {1: 1, 5: progress.queued}
    assert (progress.testrun, progress.done + progress.queued) == (run, 2000)
    assert progress.done > 0
    assert progress.seconds_left == pytest.approx(progress.queued / progress.rate)
    assert worker.dispatcher and worker.tally.requeued == 1
    assert (await site.status()).workers == []


async def test_a_daemon_of_another_store_is_kept_off_the_redis(fleet, crawling, tmp_path):
    async with crawling(fleet):
        with pytest.raises(BadInput, match="serves daemons of another store"):
            async with open_crawler(override(fleet.settings, {"store.url": str(tmp_path / "other")})):
                pass


async def test_a_daemon_that_knows_other_formats_is_kept_off_the_redis(fleet, crawling, monkeypatch):
    async with crawling(fleet):
        monkeypatch.setattr(versions, "NEWEST", versions.NEWEST + 1)
        with pytest.raises(BadInput, match="upgrade them all together"):
            async with open_crawler(fleet.settings):
                pass


def test_a_shared_death_never_takes_the_last_attempt():
    outcome = outcomes.after_crash(Delivery("", Item("a.test", 1, requeued=5)))
    assert outcome.result is None
    assert (outcome.successor.requeued, outcome.successor.crashes) == (5, 1)
