"""What the store keeps of a run's report, so that it outlives the results. Archives depend on this layout."""

import time
from collections.abc import AsyncIterator, Iterable

from msgspec import Struct, ValidationError, msgpack

from healthcheck.model.catalogue import Catalogue
from healthcheck.report.ranking import current_id
from healthcheck.report.summary import Summary
from healthcheck.report.tables.connection import Incomplete, Row, Tables, relation
from healthcheck.store import Store
from healthcheck.store.repositories.summaries import Summaries

SEEN_CHUNK = 10_000


class Layout(Struct):
    prefix: str  # of the ids of its parts
    seen: int = 0  # how many entries the set's fix lists have had up to this run


class Head(Struct):
    """Written last, so the parts that it names are all there."""

    results: str  # changes whenever the run's results may have
    rules: str  # changes with the catalogue and the figures
    built: float
    layout: Layout
    trend: Summary  # the figures with fixed rows


class Kept:
    def __init__(self, store: Store) -> None:
        self._parts = Summaries(store)

    async def heads(self, runs: Iterable[int]) -> dict[int, Head]:
        heads = {}
        for id, data in (await self._parts.get([f"{run}-head" for run in runs])).items():
            try:
                heads[int(id.removesuffix("-head"))] = msgpack.decode(data, type=Head)
            except ValidationError:
                continue
        return heads

    async def summary(self, head: Head) -> Summary | None:
        found = await self._parts.get([f"{head.layout.prefix}-summary"])
        return next((msgpack.decode(data, type=Summary) for data in found.values()), None)

    async def load_seen(self, tables: Tables, heads: Iterable[Head], catalogue: Catalogue) -> None:
        """Make the table `seen`: each entry that the set's fix lists have had, and its first run."""
        await tables.rows("CREATE TABLE seen (fix VARCHAR, first_seen INTEGER)")
        for layout in (head.layout for head in heads):
            for number in range(-(-layout.seen // SEEN_CHUNK)):
                id = f"{layout.prefix}-seen-{number}"
                if (data := (await self._parts.get([id])).get(id)) is None:
                    raise Incomplete
                rows = ((current_id(fix, catalogue), run) for fix, run in msgpack.decode(data))
                await tables.rows("INSERT INTO seen FROM ?", relation(rows, fix="VARCHAR", run="INTEGER"))

    async def write(self, run: int, summary: Summary, seen: AsyncIterator[list[Row]]) -> Layout:
        layout = Layout(f"{run}-{time.time_ns():x}")
        async for chunk in seen:
            await self._parts.put(
                {f"{layout.prefix}-seen-{layout.seen // SEEN_CHUNK}": msgpack.encode(chunk)}
            )
            layout.seen += len(chunk)
        await self._parts.put({f"{layout.prefix}-summary": msgpack.encode(summary)})
        return layout

    async def publish(self, run: int, head: Head) -> Head:
        """Gives the head that stands, which is that of another process if that was quicker."""
        while True:
            data = (await self._parts.get([f"{run}-head"])).get(f"{run}-head")
            old = (await self.heads([run])).get(run)
            if old and (old.results, old.rules) == (head.results, head.rules) and await self.summary(old):
                await self.discard(head.layout)
                return old
            if await self._parts.swap(f"{run}-head", data, msgpack.encode(head)):
                if old:
                    await self.discard(old.layout)
                return head

    async def discard(self, layout: Layout) -> None:
        await self._parts.delete(layout.prefix)
