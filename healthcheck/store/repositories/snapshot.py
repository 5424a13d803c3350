"""A database that is replaced as a whole, on stores that have no transactions.

Before a document changes, what it was goes into an undo database, and readers lay that over what they read.
One write then moves on to the next version, which has no undo database yet. So until that write, however
the replacement ends, readers see the previous contents.
"""

import secrets
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import Struct, json

from healthcheck.errors import Unavailable
from healthcheck.store.backends.documents import Database, pages, require_stored, update, write
from healthcheck.store.repositories import Store

BATCH = 2000
Document = dict[str, Any]
Pair = tuple[str, Document | None, Document | None]  # id, old, new
Old = TypeVar("Old")
New = TypeVar("New")


@dataclass
class Changes:
    came: int = 0
    went: int = 0

    def count(self, pairs: Iterable[Pair]) -> None:
        for _, old, new in pairs:
            self.came += old is None
            self.went += new is None


class _State(Struct):
    version: int = 0
    writer: str | None = None
    was_empty: bool = False
    """A first filling needs no undo database: readers see nothing until it is done."""


class _Undo(Struct):
    was: Document | None


class Snapshot:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._database, self._misc = store.database(name), store.database("misc")
        self._state_id = f"{name}-import"

    async def get(self, ids: Collection[str]) -> dict[str, Document]:
        while True:
            version = (await self._state()).version
            bodies = await self._database.get(ids)
            undone = await self._undo(version).get(ids)
            if (state := await self._state()).version == version:
                return {} if state.was_empty else dict(_as_it_was(bodies.items(), undone.items()))

    async def pages(self) -> AsyncIterator[list[tuple[str, Document]]]:
        version, after = (await self._state()).version, ""
        while True:
            rows = await self._database.page(after=after)
            undone = await self._undo(version).page(after=after)
            if (state := await self._state()).version != version:
                raise Unavailable(f"a new {self._name} import came in while the last was read; try again")
            if state.was_empty or not (rows or undone):
                return
            after = min(page[-1][0] for page in (rows, undone) if page)
            yield [row for row in _as_it_was(rows, undone) if row[0] <= after]

    async def replace(
        self, documents: Iterable[tuple[str, Document]], on_batch: Callable[[list[Pair]], None]
    ) -> None:
        """`documents` come in the order of their ids. Only what differs is written.

        A later replacement takes over from this one, since it cannot know whether this one has died.
        """
        ours = await self._begin()
        undo = self._undo(ours.version)
        stored = ([(id, _decode(body)) for id, body in rows] async for rows in pages(self._database))
        async for pairs in paired(stored, documents):
            if changed := [pair for pair in pairs if pair[1] != pair[2]]:
                self._require_ours(await self._state(), ours)
                if not ours.was_empty:
                    require_stored(await undo.add({id: json.encode(_Undo(old)) for id, old, _ in changed}))
                await write(self._database, {id: json.encode(n) for id, _, n in changed if n is not None})
                await self._database.delete([id for id, _, new in changed if new is None])
            on_batch(pairs)

        def commit(body: bytes | None) -> bytes:
            self._require_ours(_state_in(body), ours)
            return json.encode(_State(ours.version + 1))

        await update(self._misc, self._state_id, commit)
        await undo.drop()

    async def _begin(self) -> _State:
        is_empty, writer = not await self._database.ids(limit=1), secrets.token_hex(8)

        def claim(body: bytes | None) -> bytes:
            state = _state_in(body)
            return json.encode(_State(state.version, writer, state.was_empty if state.writer else is_empty))

        ours = _state_in(await update(self._misc, self._state_id, claim))
        if ours.version:
            await self._undo(ours.version - 1).drop()  # in case the last writer died just after its commit
        return ours

    def _require_ours(self, state: _State, ours: _State) -> None:
        if state != ours:
            raise Unavailable(f"a later {self._name} import took over from this one")

    async def _state(self) -> _State:
        return _state_in((await self._misc.get([self._state_id])).get(self._state_id))

    def _undo(self, version: int) -> Database:
        return self._store.database(f"{self._name}-undo-{version}")


async def paired(
    old_pages: AsyncIterable[list[tuple[str, Old]]], new: Iterable[tuple[str, New]]
) -> AsyncIterator[list[tuple[str, Old | None, New | None]]]:
    """Batches of each id in either of two sorted streams, with what each stream has for it."""
    batch: list[tuple[str, Old | None, New | None]] = []
    rest = iter(new)
    head = next(rest, None)
    async for page in old_pages:
        for id, old in page:
            while head and head[0] < id:
                batch.append((head[0], None, head[1]))
                head = next(rest, None)
                if len(batch) >= BATCH:
                    yield batch
                    batch = []
            if head and head[0] == id:
                batch.append((id, old, head[1]))
                head = next(rest, None)
            else:
                batch.append((id, old, None))
        if len(batch) >= BATCH:
            yield batch
            batch = []
    while head:
        batch.append((head[0], None, head[1]))
        head = next(rest, None)
        if len(batch) >= BATCH:
            yield batch
            batch = []
    yield batch


def _as_it_was(
    rows: Iterable[tuple[str, bytes]], undone: Iterable[tuple[str, bytes]]
) -> list[tuple[str, Document]]:
    documents: dict[str, Document | None] = {id: _decode(body) for id, body in rows}
    documents.update((id, json.decode(body, type=_Undo).was) for id, body in undone)
    return [(id, document) for id in sorted(documents) if (document := documents[id]) is not None]


def _decode(body: bytes) -> Document:
    document: Document = json.decode(body)
    document.pop("_id", None)
    document.pop("_rev", None)
    return document


def _state_in(body: bytes | None) -> _State:
    return json.decode(body, type=_State) if body else _State()
