"""The contract that both document stores keep."""

import asyncio
import json

from healthcheck.store import open_store
from healthcheck.store.backends import documents

ODD_IDS = [".", "..", "A", "^", "^_x", "_design/x", "_dmarc.se", 'a b+c/d%e?f#g\\h"', "å", "😀", "1-😀"]


def doc(value):
    return json.dumps({"value": value}, separators=(",", ":")).encode()


async def test_a_database_reads_as_empty_until_it_is_written(store):
    database = store.database("scratch")
    await database.delete(["a"])
    await database.drop()
    assert (await database.get(["a"]), await database.read("a")) == ({}, None)
    assert (await database.page(), await database.ids(), await database.count()) == ([], [], 0)
    assert "scratch" not in await store.backend.names()

    await database.put({"a": b"{}"})
    assert "scratch" in await store.backend.names()
    await database.drop()
    assert await database.count() == 0
    await database.add({"b": b"{}"})
    assert await database.page() == [("b", b"{}")]


async def test_put_replaces_add_does_not_and_both_can_be_repeated(store):
    database = store.database("scratch")
    for _ in range(2):
        assert await database.put({"a": doc(1), "b": doc(1), "gone": doc(1)}) == {}
    for _ in range(2):
        await database.delete(["gone", "never"])
    assert await database.put({"a": doc(2)}) == {}
    assert await database.add({"b": doc(2), "c": doc(2)}) == {}
    assert await database.get(["a", "b", "c", "gone"]) == {"a": doc(2), "b": doc(1), "c": doc(2)}
    await database.add({"gone": doc(1)})
    assert await database.count() == 4


async def test_swap_needs_the_revision_that_was_read(store):
    database = store.database("scratch")
    assert await database.swap("a", doc(1), None)
    assert not await database.swap("a", doc(2), None)
    _, revision = await database.read("a")
    assert await database.swap("a", doc(3), revision)
    assert not await database.swap("a", doc(4), revision)
    body, revision = await database.read("a")
    assert body == doc(3)
    await database.delete(["a"])
    assert not await database.swap("a", doc(5), revision)
    assert await database.read("a") is None


async def test_racing_updates_all_count(store_settings):
    async def count_to_five():
        async with open_store(store_settings) as store:
            for _ in range(5):
                await documents.update(
                    store.database("misc"), "n", lambda old: doc(json.loads(old or doc(0))["value"] + 1)
                )

    await asyncio.gather(*(count_to_five() for _ in range(4)))
    async with open_store(store_settings) as store:
        assert await store.database("misc").get(["n"]) == {"n": doc(20)}


async def test_any_id_works_and_ids_sort_by_their_bytes(store):
    database = store.database("scratch")
    bodies = {id: doc(n) for n, id in enumerate(ODD_IDS)}
    assert await database.put(bodies) == {}
    ordered = sorted(ODD_IDS, key=str.encode)
    assert await database.get(ODD_IDS) == bodies
    assert await database.page() == [(id, bodies[id]) for id in ordered]
    for position, id in enumerate(ordered):
        assert await database.ids(after=id, limit=2) == ordered[position + 1 : position + 3]
    assert await database.ids("_") == ["_design/x", "_dmarc.se"]
    assert (await database.count(), await database.count("^"), await database.count("1-")) == (11, 2, 1)
    await database.delete(ODD_IDS)
    assert await database.ids() == []


async def test_a_prefix_is_scanned_counted_and_deleted_alone(store):
    database = store.database("scratch")
    ones = [f"1-{n:04}" for n in range(documents.PAGE + 5)]
    await database.put(dict.fromkeys([*ones, "0-z", "1", "1.a", "10-a", "2-a"], b"{}"))
    assert [id async for rows in documents.pages(database, "1-") for id, _ in rows] == ones
    assert await database.ids(after=documents.past("1-")) == ["1.a", "10-a", "2-a"]
    assert await database.ids("1-", after="2") == []
    assert await database.count("1-") == len(ones)
    await documents.delete_all(database, "1-")
    assert (await database.count("1-"), await database.count("10-"), await database.count()) == (0, 1, 5)


async def test_scattered_ids_are_deleted_alone(store):
    database = store.database("scratch")
    ids = [f"{n:03}" for n in range(200)]
    await database.put(dict.fromkeys(ids, b"{}"))
    await database.delete(ids[::10])
    assert await database.ids() == [id for id in ids if id[-1] != "0"]


async def test_a_count_is_not_upset_by_writes_to_earlier_ids(store):
    database = store.database("scratch")
    await database.put({"2-a": b"{}", "2-b": b"{}"})

    async def write(writer):
        for n in range(25):
            await database.add({f"1-{writer}-{n}": b"{}"})

    writing = asyncio.gather(*map(write, range(4)))
    counts = set()
    while not writing.done():
        counts.add(await database.count("2-"))
    assert counts == {2}


async def test_bodies_come_back_as_they_went_in(store):
    value = {"text": 'å\0"\\😀', "big": 2**70, "nested": {"_id": [None, 1.5]}}
    await store.database("scratch").put({"a": json.dumps(value).encode()})
    assert json.loads((await store.database("scratch").get(["a"]))["a"]) == value


async def test_many_ids_are_found_however_they_are_spread(store):
    database = store.database("scratch")
    stored = {id: doc(id) for n in range(1500) for id in [f"_{n:04}" if n % 100 == 0 else f"{n:04}"]}
    assert await database.get(stored) == {}
    await database.put(stored)
    ids = sorted(stored)
    assert await database.delete([ids[10], "absent"]) == 1
    del stored[ids[10]]
    for wanted in ids, ids[::2], ids[::5], [*ids[:300], ids[-1]], [f"{id}x" for id in ids]:
        assert await database.get(wanted) == {id: stored[id] for id in wanted if id in stored}


async def test_a_put_replaces_what_others_changed_since_it_was_read(store):
    ours, theirs = store.database("scratch"), store.database("scratch")
    await ours.put(dict.fromkeys("abc", doc(1)))
    await ours.get("abc")
    await theirs.put({"a": doc(2)})
    await theirs.delete(["b"])
    await ours.put(dict.fromkeys("abc", doc(3)))
    assert await ours.get("abc") == dict.fromkeys("abc", doc(3))
    await theirs.drop()
    await ours.put(dict.fromkeys("abc", doc(4)))
    assert await ours.get("abc") == dict.fromkeys("abc", doc(4))
