"""The domains that wait to be examined.

An item's id holds all of it and sorts in the order of service, so every read is a scan of ids. A lane is
the items of one run at one priority, those that are due first.
"""

import time
from collections.abc import AsyncIterator, Collection, Iterable, Mapping

from msgspec import json

from healthcheck.model.run import Item
from healthcheck.store.documents import PAGE, Database, delete_all, id_pages, past, require_stored

ITEMS = "p"  # what every id starts with

_encode = json.Encoder().encode


def _lane(id: str) -> str:
    return "-".join(id.split("-", 2)[:2]) + "-"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, items: Iterable[Item]) -> None:
        require_stored(await self._database.add({item.id: _encode(item) for item in items}))

    async def remove(self, items: Iterable[Item]) -> None:
        await self._database.delete([item.id for item in items])

    async def window(self, limit: int, skip: Collection[str] = (), testrun: int | None = None) -> list[Item]:
        """The first items that are due, leaving out the ids in `skip`. They stay queued until removed."""
        items: list[Item] = []
        now, after, size = time.time(), "", min(limit + len(skip), 10 * PAGE)

        def wanted(item: Item) -> bool:
            return item.not_before <= now and testrun in (None, item.testrun)

        while len(items) < limit and (ids := await self._database.ids(ITEMS, after, size)):
            items += filter(wanted, (Item.from_id(id) for id in ids if id not in skip))
            if len(ids) < size:
                break
            after = ids[-1] if wanted(Item.from_id(ids[-1])) else past(_lane(ids[-1]))
        return items[:limit]

    async def replace(self, successors: Mapping[Item, Item]) -> None:
        """Give each item's place to another, of no better priority. Those no longer queued are left out."""
        changes = {old.id: new for old, new in successors.items() if old.id != new.id}
        queued = await self._database.get(changes)
        await self.add(changes[id] for id in queued)
        await self._database.delete(queued)

    async def counts(self) -> dict[tuple[int, int], int]:
        """How many items there are of each priority and run."""
        return {
            (first.priority, first.testrun): await self._database.count(_lane(first.id))
            async for first in self._heads()
        }

    async def count(self, run: int) -> int:
        lanes = [_lane(first.id) async for first in self._heads() if first.testrun == run]
        return sum([await self._database.count(lane) for lane in lanes])

    async def runs(self) -> set[int]:
        """The runs that have items. A requeue adds to a later lane before it removes, so none is missed."""
        return {first.testrun async for first in self._heads()}

    async def holds(self, run: int) -> bool:
        return run in await self.runs()

    async def requeued_domains(self, run: int, priority: int) -> set[str]:
        """The run's domains that are queued otherwise than as they first were."""
        after = past(Item("", run, priority).id)
        return {
            Item.from_id(id).domain
            async for first in self._heads()
            if first.testrun == run
            async for ids in id_pages(self._database, _lane(first.id), after)
            for id in ids
        }

    async def clear(self, run: int) -> None:
        async for first in self._heads():
            if first.testrun == run:
                await delete_all(self._database, _lane(first.id))

    async def _heads(self) -> AsyncIterator[Item]:
        """The first item of each lane."""
        after = ""
        while ids := await self._database.ids(ITEMS, after, 1):
            yield Item.from_id(ids[0])
            after = past(_lane(ids[0]))
