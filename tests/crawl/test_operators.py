"""Scheduling by operator, judged by counts and order."""

import pytest
from msgspec import json

from healthcheck.config import Settings
from healthcheck.crawl.status import seconds_left
from healthcheck.importers import zones
from healthcheck.importers.progress import ProgressReporter
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.result import Result
from healthcheck.model.run import Item, Run, operator_key
from healthcheck.model.status import Move, Tally, WorkerStatus
from healthcheck.store.maintenance import lifecycle
from tests.crawl.support import ends_whole, names, queue, results_of, until

BIG = operator_key("a.test", {"ns.big.test": ()})


def hosted(kind, count, operator="big"):
    return [f"{kind}{n:05}-at-{operator}.test" for n in range(count)]


async def lanes_of(store):
    return {first.operator: count for first, count in (await store.queue.lanes()).items()}


async def test_nobody_waits_behind_an_operator_whose_domains_hang(site, crawling):
    stuck, others = hosted("held", 150), names("other", 50)
    site.values["net.rate"] = 16
    run = await queue(site.store, stuck + others)

    async def only_the_operator_is_left():
        return len(await results_of(site.store, run)) == 50 and (await lanes_of(site.store)).get("", 0) <= 4

    async with crawling(site, concurrency=40, ceiling=40) as crawler:
        await until(only_the_operator_is_left)
        await until(lambda: crawler.status().in_flight == 4 + 16)
        assert await lanes_of(site.store) == {"": 4, BIG: 146}
        site.gatherer.gate.touch()
        await ends_whole(site.store, run, stuck + others)
        assert crawler.status().tally.requeued == 0
    assert sorted(site.gatherer.tried()) == stuck + others


@pytest.mark.parametrize("kind", ["a", "z"])
async def test_every_part_of_a_sorted_list_is_spread_over_the_run(embedded, kind):
    await queue(embedded.store, hosted(kind, 600) + names("m", 1400))
    order = [item.domain for item in await embedded.store.queue.window(2000)]
    for start in range(0, 2000, 200):
        assert 30 <= sum("-at-" in domain for domain in order[start : start + 200]) <= 90


async def test_an_imported_zone_gives_a_large_operator_its_lane_at_once(embedded, tmp_path):
    big, small = names("b", 100), names("s", 100)
    lines = ["test. 1 IN SOA a.test. b.test. 1 1 1 1 1"]
    lines += [f"{name}. 1 IN NS {server}" for name in big for server in ("NS2.big.test.", "NS.Big.test.")]
    lines += [f"{name}. 1 IN NS ns.{name}." for name in small]
    (tmp_path / "zone").write_text("\n".join(lines) + "\n")
    await zones.import_file(embedded.store, Settings(), str(tmp_path / "zone"), ProgressReporter())
    await queue(embedded.store, big + small)
    assert await lanes_of(embedded.store) == {"": 100, BIG: 100}

    window = await embedded.store.queue.window(200, per_operator=30)
    assert sum(item.operator == BIG for item in window) == 30
    held = {item.id for item in window if item.operator}
    assert not any(item.operator for item in await embedded.store.queue.window(200, held, per_operator=30))


async def test_the_last_run_does_so_too_and_knows_servers_named_after_their_domains(embedded):
    store, domains = embedded.store, names("a", 40)
    first = await queue(store, domains)
    results = [
        Result(name, first, 0, 0, dns=Dns(nameservers=[NameServer(f"ns.{name}", "192.0.2.1")]))
        for name in domains
    ]
    await store.complete(await store.queue.window(40), results)
    await lifecycle.settle(store)
    await lifecycle.fill(store, (await lifecycle.create(store, "set0", Settings(), "")).testrun)
    assert await lanes_of(store) == {operator_key("b.test", {"ns.b.test": ["192.0.2.1"]}): 40}


async def test_an_item_queued_before_there_were_operators_is_served_and_removed(embedded):
    id = "p005-0000001-0000000000-0-0+1-a-b.test"
    await embedded.store.database("queue").add({id: json.encode({"domain": "a-b.test"})})
    item = Item("a-b.test", 1, looks=1)
    assert await embedded.store.queue.window(9) == [item]
    await embedded.store.queue.remove([item])
    assert await embedded.store.queue.counts() == {}


def test_the_time_left_is_that_of_the_busiest_operator_with_what_it_has_yet_to_get():
    moves = [(Move(1, "", ""), 80.0), (Move(1, "", BIG), 20.0), (Move(1, BIG, BIG), 10.0)]
    worker = WorkerStatus("a:1", 0, 0, 1, 0, 0, True, Tally(), {1: 90.0}, None, [], moves=moves)
    lanes = {Item("a.test", 1): 1000, Item("b.test", 1, operator=BIG): 100}
    assert seconds_left(Run(1, "set", 0), 1100, lanes, [worker]) == (100 + 200) / 10
    worker.moves = moves[:1]
    assert seconds_left(Run(1, "set", 0), 900, {Item("a.test", 1): 900}, [worker]) == 10
