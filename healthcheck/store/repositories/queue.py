"""The domains that wait to be examined.

An item's id holds all of it, so every read is a scan of ids. A lane is the items of one run at one priority,
those that are due first. Each large operator has a lane of its own, so that its items can be passed over
unread. An item that waits for a second look keeps the first in its document.
"""

import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import suppress
from math import inf
from operator import attrgetter

from msgspec import Raw, Struct, ValidationError, json
from msgspec.structs import asdict

from healthcheck.model.look import Look
from healthcheck.model.run import Item, Run
from healthcheck.store.backends.documents import Database, delete_all, id_pages, past, require_stored

ITEMS = "p"  # what every id starts with
UNTRIED = "0000000000-0-0."  # what follows the lane in the last ids of those that were never tried

_encode = json.Encoder().encode
_order = attrgetter("priority", "testrun", "not_before", "requeued", "crashes", "rank")


class _Kept(Struct):
    look: Raw = Raw(b"null")


def _lane(id: str) -> str:
    return "-".join(id.split("-", 2)[:2]) + "-"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, items: Iterable[Item]) -> None:
        require_stored(await self._database.add({item.id: _encode(item) for item in items}))

    async def remove(self, items: Iterable[Item]) -> None:
        await self._database.delete([item.id for item in items])

    async def window(
        self,
        limit: int,
        skip: Collection[str] = (),
        testrun: int | None = None,
        but: Collection[int] = (),
        per_operator: float = inf,
    ) -> list[Item]:
        """The first items that are due, without the ids in `skip` and the runs in `but`. They stay queued.

        An operator's lane gives at most `per_operator`, with those that it has in `skip`.
        """
        items: list[Item] = []
        now, skipped = time.time(), Counter(map(_lane, skip))
        async for first in self._heads():
            if len(items) >= limit and _order(first)[:2] > _order(items[-1])[:2]:
                break
            room = int(min(limit, per_operator - skipped[first.lane])) if first.operator else limit
            if room > 0 and testrun in (None, first.testrun) and first.testrun not in but:
                ids = await self._database.ids(first.lane, limit=room + skipped[first.lane])
                unskipped = map(Item.from_id, [id for id in ids if id not in skip][:room])
                items += (item for item in unskipped if item.not_before <= now)
        return sorted(items, key=_order)[:limit]

    async def replace(self, successors: Mapping[Item, Item], looks: Mapping[Item, bytes] = {}) -> None:
        """Give each item's place to another, of no better priority. Those no longer queued are left out.

        A successor keeps its item's look, or the one that `looks` has for the item, if the store accepts it.
        """
        changes = {old.id: new for old, new in successors.items() if old.id != new.id}
        queued = await self._database.get(changes)
        kept = {id: json.decode(body, type=_Kept).look for id, body in queued.items()}
        kept |= {item.id: Raw(look) for item, look in looks.items()}
        bodies = {changes[id].id: _encode({**asdict(changes[id]), "look": kept[id]}) for id in queued}
        if refused := await self._database.add(bodies):
            await self.add(map(Item.from_id, refused))
        await self._database.delete(queued)

    async def look_of(self, item: Item) -> Look | None:
        """What has been seen of the item's domain so far."""
        if body := (await self._database.get([item.id])).get(item.id):
            with suppress(ValidationError):
                return json.decode(json.decode(body, type=_Kept).look, type=Look)
        return None

    async def lanes(self) -> dict[Item, int]:
        """The first item of each lane, and the lane's length."""
        return {first: await self._database.count(first.lane) async for first in self._heads()}

    async def counts(self) -> dict[tuple[int, int], int]:
        """How many items there are of each priority and run."""
        counts = Counter[tuple[int, int]]()
        for first, count in (await self.lanes()).items():
            counts[first.priority, first.testrun] += count
        return counts

    async def count(self, run: int) -> int:
        lanes = [first.lane async for first in self._heads() if first.testrun == run]
        return sum([await self._database.count(lane) for lane in lanes])

    async def runs(self) -> set[int]:
        """The runs that have items. A requeue adds to a later lane before it removes, so none is missed."""
        return {first.testrun async for first in self._heads()}

    async def holds(self, run: int) -> bool:
        return run in await self.runs()

    async def requeued(self, run: Run) -> list[Item]:
        """The run's items that wait for another attempt or look."""
        return [
            Item.from_id(id)
            async for first in self._heads()
            if first.testrun == run.testrun
            async for ids in id_pages(
                self._database,
                first.lane,
                past(first.lane + UNTRIED) if first.priority == run.priority else "",
            )
            for id in ids
        ]

    async def count_in_doubt(self, run: Run) -> int:
        """How many of the run's domains are to get another look."""
        return sum(item.looks > 0 for item in await self.requeued(run))

    async def clear(self, run: int) -> None:
        async for first in self._heads():
            if first.testrun == run:
                await delete_all(self._database, first.lane)

    async def _heads(self) -> AsyncIterator[Item]:
        """The first item of each lane."""
        after = ""
        while ids := await self._database.ids(ITEMS, after, 1):
            yield Item.from_id(ids[0])
            after = past(_lane(ids[0]))
