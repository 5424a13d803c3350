import asyncio
import subprocess

import pytest
from msgspec import json
from msgspec.structs import replace

from healthcheck import config
from healthcheck.errors import BadInput
from healthcheck.model.result import Result
from healthcheck.store import open_store
from healthcheck.store.backends.documents import PAGE
from healthcheck.store.maintenance import copying, lifecycle, retention

MANY = [f"d{n:04}.se" for n in range(PAGE + 10)]


class Crash(Exception):
    pass


def crash(_amount):
    raise Crash


async def abandon(store, number, **claim):
    await store.runs.change(number, lambda run: replace(run, claim=replace(run.claim, **claim)))


def dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


async def test_a_run_does_not_finish_while_a_domain_lacks_its_result(store, crawler):
    number = await crawler.enqueue(["a.se", "b.se", "c.se"])
    await crawler.gather(limit=1)
    await store.queue.clear(number)  # as a lagging replica shows it
    assert await lifecycle.settle(store) == []
    assert ((await store.runs.get(number)).state, await crawler.queued()) == ("running", ["b.se", "c.se"])
    await crawler.gather()
    assert ((await store.runs.get(number)).state, await store.results.count(number)) == ("finished", 3)


async def test_a_run_finishes_when_all_of_it_is_queued_and_done(store, crawler):
    number = await crawler.create(["a.se", "b.se"])
    assert await lifecycle.settle(store) == []
    assert (await lifecycle.fill(store, number)).state == "running"
    await crawler.gather(limit=1)
    assert (await store.runs.get(number)).state == "running"
    await crawler.gather()
    run = await store.runs.find("latest")
    assert (run.testrun, run.state, run.total, run.domainset) == (1, "finished", 2, "set")
    for text, message in (("2", "no run 2"), ("-1", "a number or"), ("9" * 5000, "a number or")):
        with pytest.raises(BadInput, match=message):
            await store.runs.find(text)
    with pytest.raises(BadInput, match="no set 'other'"):
        await lifecycle.create(store, "other", config.Settings(), "rules")
    with pytest.raises(BadInput, match="priority"):
        await lifecycle.create(store, "set", config.Settings(), "rules", priority=-1)


async def test_run_numbers_never_repeat(store, crawler):
    assert sorted(await asyncio.gather(*(store.runs.next_number() for _ in range(8)))) == [*range(1, 9)]
    assert await crawler.run(["a.se"]) == 9
    await store.database("misc").put({"testruncounter": b'{"counter":8}'})
    assert await crawler.run(["a.se"]) == 10
    await retention.drop(store, await store.runs.get(10), "deleting")
    assert await crawler.create(["a.se"]) == 11


async def test_no_secret_is_recorded_with_a_run(store):
    settings = config.load(
        flags={
            "store.url": "http://admin:hush@127.0.0.1:5984",
            "redis.url": "redis://:hush@127.0.0.1",
            "dns.hints": "https://me:hush@127.0.0.1/hints?key=hush",
            "net.rate": 7,
        }
    )
    await store.sets.add("set", {"a.se": {}})
    await lifecycle.create(store, "set", settings, "rules")
    run = await store.runs.get(1)
    assert b"hush" not in json.encode(run)
    assert (run.settings["net"]["rate"], run.settings["dns"]["hints"]) == (7, "https://127.0.0.1/hints")


async def test_an_interrupted_enqueue_is_completed_without_duplicates(store, crawler):
    number = await crawler.create(MANY)
    with pytest.raises(Crash):
        await lifecycle.fill(store, number, crash)
    await crawler.gather(limit=5)
    sunk, crashed = await store.queue.window(2)
    await store.queue.replace(
        {sunk: replace(sunk, priority=6, requeued=1), crashed: replace(crashed, crashes=1)}
    )
    assert await lifecycle.fill_abandoned(store) == []

    await abandon(store, number, host="elsewhere", at=0)
    [run] = await lifecycle.fill_abandoned(store)
    assert (run.state, run.total) == ("running", len(MANY))
    assert sorted(await crawler.queued()) == MANY[5:]


async def test_cancel_keeps_results_refuses_late_ones_and_can_be_undone(store, crawler):
    number = await crawler.enqueue(["a.se", "b.se", "c.se", "d.se"])
    await crawler.gather(limit=2, failing=["b.se"])
    in_flight = await store.queue.window(1)
    await lifecycle.cancel(store, number)
    await store.complete(in_flight, [Result("c.se", number, 1, 2)])
    assert (await crawler.queued(), await store.results.count(number)) == ([], 2)
    assert await lifecycle.settle(store) == []

    await lifecycle.retry(store, number)
    assert await crawler.queued() == ["b.se", "c.se", "d.se"]


async def test_a_run_that_is_cancelled_while_it_is_enqueued_stays_cancelled(store, crawler):
    number = await crawler.create(MANY)
    begun = asyncio.Event()
    filling = asyncio.create_task(lifecycle.fill(store, number, lambda _: begun.set()))
    await begun.wait()
    await lifecycle.cancel(store, number)
    await filling
    assert ((await store.runs.get(number)).state, await crawler.queued()) == ("cancelled", [])


async def test_retry_queues_only_what_failed(store, crawler):
    number = await crawler.run(["a.se", "b.se"], failing=["b.se"])
    before = await store.runs.get(number)
    await store.sets.add("set", {"new.se": {}})
    await lifecycle.retry(store, number)
    assert await crawler.queued() == ["b.se"]
    with pytest.raises(BadInput, match="in progress"):
        await lifecycle.retry(store, number)
    await crawler.gather()
    assert (await store.results.get(number, "b.se")).failed is None
    assert await lifecycle.retry(store, number) == await store.runs.get(number)
    with pytest.raises(BadInput, match="retried meanwhile"):
        await retention.drop(store, before, "archiving")


@pytest.mark.parametrize(("job", "end", "summaries"), [("archiving", "archived", 2), ("deleting", None, 1)])
async def test_the_next_start_finishes_a_crashed_job(
    store, store_settings, crawler, monkeypatch, job, end, summaries
):
    monkeypatch.setattr("healthcheck.store.backends.sqlite.MAX_PARAMETERS", PAGE)
    number = await crawler.run(MANY)
    await store.results.save([Result("a.se", 10, 1, 2)])
    await store.database("summary").put({"1-all": b"{}", "10-all": b"{}"})
    await store.database("index").put({"1-names": b"{}"})
    with pytest.raises(Crash):
        await retention.drop(store, await store.runs.get(number), job, crash)
    assert not (await store.runs.get(number)).has_results
    assert await store.results.count(number) == 10

    await abandon(store, number, pid=dead_pid())
    async with open_store(store_settings):
        pass
    run = await store.runs.get(number)
    assert (run and run.state) == end
    assert await store.database("").ids() == ["10-a.se"]
    assert await store.database("nameserver").count() == await store.database("index").count() == 0
    assert await store.database("summary").count() == summaries


async def test_an_interrupted_copy_is_done_again(store, crawler, tmp_path):
    await crawler.run(["a.se", "b.se"])
    async with open_store(config.Store(url=str(tmp_path / "copy.sqlite"))) as target:
        with pytest.raises(Crash):
            await copying.copy(store, target, crash)
        assert await target.runs.all() == []
        await copying.copy(store, target, lambda _: None)
        assert (await target.runs.all(), await target.results.count(1)) == (await store.runs.all(), 2)
