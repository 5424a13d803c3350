import json
import pickle
import time

import pytest
from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.model.finding import Finding, Level
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import in_words
from healthcheck.model.result import Result
from healthcheck.model.run import Item
from healthcheck.store.repositories.optouts import parse_target


async def test_sets_with_hyphens_do_not_share_ids(store):
    await store.sets.add("a-b", {"c.se": {"sector": "bank"}})
    await store.sets.add("a", {"b-c.se": {}, "_d.se": {}})
    await store.sets.add("a%2Db", {"c.se": {}})
    await store.sets.add("_x", {"c.se": {}})
    assert await store.sets.sizes() == {"_x": 1, "a": 2, "a%2Db": 1, "a-b": 1}
    assert [page async for page in store.sets.domains("a")] == [["_d.se", "b-c.se"]]
    assert await store.sets.labels("a-b", ["c.se", "other.se"]) == {"c.se": {"sector": "bank"}}
    stored = await store.database("dset").get(["a%2Db-c.se"])
    assert json.loads(stored["a%2Db-c.se"]) == {"set": "a-b", "domain": "c.se", "labels": {"sector": "bank"}}

    await store.sets.remove("a", ["_d.se"])
    assert [member.domain async for page in store.sets.members("a") for member in page] == ["b-c.se"]
    await store.sets.delete("a")
    assert list(await store.sets.sizes()) == ["_x", "a%2Db", "a-b"]
    for name in ("", "a\nb", "x" * 101, "\udcff"):
        with pytest.raises(BadInput, match="a set's name"):
            await store.sets.size(name)


async def test_the_queue_serves_low_priorities_first_and_skips_what_is_not_due(store):
    later = int(time.time()) + 60
    paused = [Item(f"p{n}.se", 1, 6, 1, later) for n in range(20)]
    due = [
        Item("u.se", 10, 1),
        Item("a-b.se", 2),
        Item("a-b.se", 10),
        Item("r.se", 1, 6, 1, 99),
        Item("z.se", 1, 10),
    ]
    await store.queue.add([*paused, *reversed(due)])
    assert await store.queue.window(5) == due
    assert await store.queue.window(2, skip={due[0].id, due[2].id}) == [due[1], due[3]]
    assert await store.queue.window(2, testrun=1) == due[3:]
    assert await store.queue.counts() == {(1, 10): 1, (5, 2): 1, (5, 10): 1, (6, 1): 21, (10, 1): 1}
    await store.queue.clear(1)
    assert await store.queue.runs() == {2, 10}


async def test_an_item_that_is_done_is_not_requeued(store):
    waiting, done = Item("a.se", 1), Item("b.se", 1)
    await store.queue.add([waiting])
    for _ in range(2):
        await store.queue.replace({item: replace(item, priority=6, requeued=1) for item in (waiting, done)})
    assert await store.queue.window(9) == [Item("a.se", 1, 6, 1)]


async def test_results_and_name_servers_are_stored_under_their_run(store, crawler):
    await store.database("misc").put({"testruncounter": b'{"counter":9}'})
    assert await crawler.run(["a.se", "b.se"]) == 10
    await store.results.save([Result("a.se", 1, 1, 2)])
    assert await store.database("").ids() == ["1-a.se", "10-a.se", "10-b.se"]
    assert (await store.results.count(1), await store.results.count(10)) == (1, 2)
    assert [result.testrun for result in await store.results.history("a.se", [10, 2, 1])] == [1, 10]
    assert [result.domain async for page in store.results.scan(10, after="a.se") for result in page] == [
        "b.se"
    ]
    assert {id: json.loads(body) for id, body in await store.database("nameserver").page()} == {
        "10-192.0.2.1": {"testrun": 10, "address": "192.0.2.1", "ipversion": 4},
        "10-2001:db8::1": {"testrun": 10, "address": "2001:db8::1", "ipversion": 6},
    }


async def test_a_run_is_read_in_parts_that_can_be_pickled(store):
    assert [part async for part in store.results.parts(1, 2)] == []
    assert (await store.results.reader(1, ["a.se"]))() == {}
    domains = [f"d{n:04}.se" for n in range(2500)]
    await store.results.save([*(Result(domain, 1, 1, 2) for domain in domains), Result("a.se", 10, 1, 2)])
    parts = [pickle.loads(pickle.dumps(part)) async for part in store.results.parts(1, 1200)]
    assert [part.last for part in parts] == ["d1199.se", "d2399.se", "d2499.se"]
    assert [json.loads(body)["domain"] for part in parts for body in part.read()] == domains
    assert [domain async for page in store.results.domains(1) for domain in page] == domains
    read = pickle.loads(pickle.dumps(await store.results.reader(1, ["a.se", "d0007.se"])))
    assert {domain: json.loads(body)["domain"] for domain, body in read().items()} == {"d0007.se": "d0007.se"}


async def test_a_failure_never_replaces_a_result(store):
    good, failed = Result("a.se", 1, 1, 2, dnscheck=[]), Result("a.se", 1, 3, 4, failed="timed out")
    for batch in ([failed], [good], [good, failed], [failed]):
        await store.results.save(batch)
    assert await store.results.get(1, "a.se") == good


async def test_a_result_that_cannot_be_encoded_does_not_sink_its_batch(store):
    bad = Result("bad.se", 1, 1, 2, dnscheck=[Finding(Level.ERROR, "x", "X", {"text": "\ud800"})])
    await store.results.save([Result("a.se", 1, 1, 2), bad, Result("z.se", 1, 1, 2)])
    first, second, third = [result.failed async for page in store.results.scan(1) for result in page]
    assert (first, third) == (None, None)
    assert "could not be stored" in in_words(second)


async def test_a_document_that_is_no_result_reads_as_a_failure(store):
    await store.database("").put({"1-a.se": b'{"domain":"a.se","testrun":1,"dnscheck":7}'})
    assert "cannot be read" in in_words((await store.results.get(1, "a.se")).failed)


async def test_expired_optouts_are_listed_but_not_active(store):
    lasting = OptOut("network", "192.0.2.0/24", "no-contact", "asked", 1)
    expired = OptOut("domain", "_a.se", "dns-only", "asked", 1, expires=2)
    assert [await store.optouts.add(optout) for optout in (lasting, expired, lasting)] == [False, False, True]
    assert (await store.optouts.all(), await store.optouts.active()) == ([lasting, expired], [lasting])
    assert [await store.optouts.remove("_a.se") for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        (" Räksmörgås.SE. ", ("domain", "xn--rksmrgs-5wao1o.se")),
        ("123.se", ("domain", "123.se")),
        ("192.0.2.1", ("network", "192.0.2.1/32")),
        ("2001:DB8:0::/32", ("network", "2001:db8::/32")),
    ],
)
def test_optout_targets_are_made_canonical(text, parsed):
    assert parse_target(text) == parsed


@pytest.mark.parametrize(
    "text",
    ["192.0.2.256", "192.0.2", "192.0.2.1/24", "192.0.2.1-192.0.2.9", "https://a.se", "a.se/x", "*.a.se", ""],
)
def test_a_target_that_would_cover_nothing_is_refused(text):
    with pytest.raises(BadInput):
        parse_target(text)
