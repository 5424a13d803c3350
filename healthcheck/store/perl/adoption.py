"""The first opening of a CouchDB installation, which may be a Perl Healthcheck's."""

from msgspec import Struct, json
from msgspec.structs import replace

from healthcheck.model.run import DEFAULT_PRIORITY, MAX_PRIORITY, Item
from healthcheck.store import versions
from healthcheck.store.backends.documents import pages, write
from healthcheck.store.repositories import Store, sets
from healthcheck.store.repositories.queue import ITEMS


class PerlItem(Struct):
    domain: str
    testrun: int | None = None
    priority: int | None = None
    requeued: int | None = None


async def is_adopted(store: Store) -> bool:
    """Raises BadInput if a newer healthcheck has adopted it."""
    version = await versions.stored_format(store.database("misc"))
    versions.require_known(version, versions.NEWEST, store.where)
    return version > 0


async def adopt(store: Store) -> None:
    await _escape_set_names(store)
    await _order_queue(store)
    await versions.raise_format(store.database("misc"), versions.FIRST)


async def _escape_set_names(store: Store) -> None:
    """Perl left the hyphens of a set's name in its ids, where they would read as the end of the name."""
    database = store.database("dset")
    async for rows in pages(database):
        moves = {}
        for id, body in rows:
            member = sets.decode(body)
            if id != (ours := sets.prefix_of(member.set) + member.domain):
                moves[id] = ours, body
        await write(database, dict(moves.values()))
        await database.delete(moves)


async def _order_queue(store: Store) -> None:
    """Perl's queue has ids that the server made. Its runs that still have items are running."""
    database = store.database("queue")
    async for rows in pages(database):
        old = {id: json.decode(body, type=PerlItem, strict=False) for id, body in rows if id[0] != ITEMS}
        runs = await store.runs.get_many({item.testrun for item in old.values() if item.testrun})
        items = {
            id: _item(item, item.testrun) for id, item in old.items() if item.testrun and item.testrun in runs
        }
        for number in runs:
            await store.runs.change(number, lambda run: replace(run, state="running"))
        await store.queue.add(items.values())
        await database.delete(items)


def _item(old: PerlItem, run: int) -> Item:
    priority = DEFAULT_PRIORITY if old.priority is None else min(max(old.priority, 0), MAX_PRIORITY)
    return Item(old.domain, run, priority, old.requeued or 0)
