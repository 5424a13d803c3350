"""One database, through `_all_docs` and `_bulk_docs` alone.

So there is no view to wait for, and no id is ever part of a URL's path.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from functools import partial
from itertools import chain

from msgspec import json

from healthcheck.errors import Unavailable
from healthcheck.store.backends.couchdb.client import CouchClient, Rejected, Unreadable
from healthcheck.store.backends.couchdb.probe import GarblingProbe
from healthcheck.store.backends.couchdb.replies import NULL, Outcome, Row, Rows
from healthcheck.store.backends.documents import (
    PAGE,
    SWAP_ATTEMPTS,
    Part,
    Refusals,
    Revision,
    id_pages,
    past,
    require_stored,
)

BATCH_DOCUMENTS, BATCH_BYTES = 2000, 2_000_000
COUNT_ATTEMPTS = 5
# A row costs the server far less in a range than by its key, and ids often lie close together. So from these
# numbers of ids on, a range is tried, in which at most so many rows are read for each one that is wanted.
RANGE_FOR_REVISIONS, REVISIONS_SPREAD = 10, 4
RANGE_FOR_DOCUMENTS, DOCUMENTS_SPREAD = 200, 2


class CouchDatabase:
    def __init__(self, client: CouchClient, name: str, probe: GarblingProbe) -> None:
        self._client, self._name, self._probe = client, name, probe
        self._last_read: dict[str, str] = {}  # revisions, which spare a `put` after a `get` its conflicts

    async def get(self, ids: Collection[str]) -> dict[str, bytes]:
        rows, rest = await self._get_range(ids) if len(ids) >= RANGE_FOR_DOCUMENTS else ({}, ids)
        rows |= await self._look_up(rest, documents=True)
        self._last_read = {id: row.value.rev for id, row in rows.items() if row.value}
        return {id: row.body for id, row in rows.items()}

    async def reader(self, ids: Collection[str]) -> Callable[[], dict[str, bytes]]:
        return partial(dict, await self.get(ids))

    async def put(self, documents: Mapping[str, bytes]) -> Refusals:
        refusals: Refusals = {}
        revisions, self._last_read = self._last_read, {}
        for _ in range(SWAP_ATTEMPTS):
            outcomes = await self._write(documents, revisions)
            refusals |= _refusals(outcomes)
            documents = {id: documents[id] for id, outcome in outcomes.items() if outcome.error == "conflict"}
            if not documents:
                return refusals
            revisions = await self._revisions(documents)
        raise Unavailable(f"too many writers are changing the same documents in {self._name}")

    async def add(self, documents: Mapping[str, bytes]) -> Refusals:
        return _refusals(await self._write(documents, {}))

    async def read(self, id: str) -> tuple[bytes, Revision] | None:
        row = (await self._look_up([id], documents=True)).get(id)
        return (row.body, row.value.rev) if row and row.value else None

    async def swap(self, id: str, body: bytes, revision: Revision | None) -> bool:
        outcomes = await self._write({id: body}, {id: str(revision)} if revision else {})
        require_stored(_refusals(outcomes))
        return outcomes[id].error is None and not outcomes[id].accepted

    async def page(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[tuple[str, bytes]]:
        rows = await self._scan(prefix, after, limit, documents=True)
        return [(_unescape(row.id), row.body) for row in rows]

    async def ids(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[str]:
        return [_unescape(row.id) for row in await self._scan(prefix, after, limit, documents=False)]

    async def parts(self, prefix: str, size: int) -> AsyncIterator[Part]:
        after = ""
        while rows := await self.page(prefix, after, size):
            after = rows[-1][0]
            yield Part(after.removeprefix(prefix), partial(list, [body for _, body in rows]))

    async def count(self, prefix: str = "") -> int:
        """By offsets, which are cheap. If earlier ids keep coming or going and shift them, by reading ids."""
        counts = [await self._count_between(start, end) for start, end in _ranges(prefix, "")]
        if None not in counts:
            return sum(filter(None, counts))
        return sum([len(ids) async for ids in id_pages(self, prefix)])

    async def delete(self, ids: Collection[str]) -> int:
        revisions = await self._revisions(ids)
        await self._delete(revisions)
        return len(revisions)

    async def delete_range(self, prefix: str) -> AsyncIterator[int]:
        """One scan gives ids and revisions, and the next is read while those are deleted."""
        rows = await self._scan(prefix, "", PAGE, documents=False)
        while revisions := {_unescape(row.id): row.value.rev for row in rows if row.value}:
            scan = self._scan(prefix, _unescape(rows[-1].id), PAGE, documents=False)
            rows, _ = await asyncio.gather(scan, self._delete(revisions))
            yield len(revisions)

    async def _delete(self, revisions: Mapping[str, str]) -> None:
        while revisions:
            outcomes = await self._write(dict.fromkeys(revisions, b'{"_deleted":true}'), revisions)
            require_stored(_refusals(outcomes))
            revisions = await self._revisions(
                [id for id, each in outcomes.items() if each.error == "conflict"]
            )

    async def create(self) -> None:
        await self._client.create(self._name)

    async def drop(self) -> None:
        await self._client.drop(self._name)

    async def _count_between(self, start: str, end: str) -> int | None:
        before = await self._offset(start)
        for _ in range(COUNT_ATTEMPTS):
            up_to_end = await self._offset(end)
            before, earlier = await self._offset(start), before
            if before == earlier:
                return up_to_end - before
        return None

    async def _offset(self, key: str) -> int:
        return (await self._all_docs(start_key=key, limit=0)).offset or 0

    async def _scan(self, prefix: str, after: str, limit: int, documents: bool) -> list[Row]:
        rows: list[Row] = []
        for start, end in _ranges(prefix, after):
            while len(rows) < limit and start < end:
                wanted = min(limit - len(rows), PAGE) if documents else limit - len(rows)
                found = (
                    await self._all_docs(
                        start_key=start,
                        end_key=end,
                        inclusive_end=False,
                        limit=wanted,
                        include_docs=documents,
                    )
                ).rows
                rows += await self._existing(found)
                start = found[-1].id + "\0" if len(found) == wanted else end
        return rows

    async def _get_range(self, ids: Collection[str]) -> tuple[dict[str, Row], Collection[str]]:
        """The documents that are cheaper to read as a range, and the ids that are left to look up."""
        keys = {_escape(id): id for id in ids}
        limit = DOCUMENTS_SPREAD * len(keys)
        near = (await self._all_docs(start_key=min(keys), end_key=max(keys), limit=limit)).rows
        beyond = [id for key, id in keys.items() if key > near[-1].id] if len(near) == limit else []
        present = [row.id for row in near if row.id in keys]
        if not present or DOCUMENTS_SPREAD * len(present) < len(near):
            return {}, [*map(_unescape, present), *beyond]
        found = (await self._all_docs(start_key=present[0], end_key=present[-1], include_docs=True)).rows
        wanted = await self._existing([row for row in found if row.id in keys])
        return {keys[row.id]: row for row in wanted}, beyond

    async def _revisions(self, ids: Collection[str]) -> dict[str, str]:
        rows: dict[str, Row] = {}
        if len(ids) >= RANGE_FOR_REVISIONS:
            keys = {_escape(id): id for id in ids}
            near = await self._all_docs(
                start_key=min(keys), end_key=max(keys), limit=REVISIONS_SPREAD * len(keys)
            )
            rows = {keys[row.id]: row for row in near.rows if row.id in keys}
        rows |= await self._look_up([id for id in ids if id not in rows], documents=False)
        return {id: row.value.rev for id, row in rows.items() if row.value}

    async def _look_up(self, ids: Collection[str], documents: bool) -> dict[str, Row]:
        keys = [_escape(id) for id in ids]
        found: dict[str, Row] = {}
        for start in range(0, len(keys), BATCH_DOCUMENTS):
            body = json.encode({"keys": keys[start : start + BATCH_DOCUMENTS]})
            rows = (await self._all_docs(body, include_docs=documents)).rows
            found.update((_unescape(row.id), row) for row in await self._existing(rows))
        return found

    async def _existing(self, rows: list[Row]) -> list[Row]:
        existing = []
        for row in rows:
            if row.error not in (None, "not_found"):
                raise Unavailable(f"CouchDB at {self._client.where} cannot read {self._name}: {row.error}")
            if row.value and not row.value.deleted:
                existing += await self._reread(row) if row.doc == NULL else [row]
        return existing

    async def _reread(self, row: Row) -> list[Row]:
        """A row has null for a document that was deleted meanwhile, but also for one that cannot be read."""
        unreadable = f"CouchDB at {self._client.where} cannot read {_unescape(row.id)} in {self._name}"
        try:
            rows = (await self._all_docs(json.encode({"keys": [row.id]}), include_docs=True)).rows
        except (Rejected, Unreadable):
            raise Unavailable(unreadable) from None
        if rows and rows[0].value == row.value and rows[0].doc == NULL:
            raise Unavailable(unreadable)
        return await self._existing(rows)

    async def _all_docs(self, keys: bytes | None = None, **parameters: object) -> Rows:
        path = f"/{self._name}/_all_docs"
        parameters["buffer_response"] = True  # or each row is a chunk, at four times our CPU
        try:
            return await self._client.request("POST" if keys else "GET", path, Rows, keys, parameters)
        except Rejected as error:
            if error.is_missing_database:
                return Rows([])
            raise

    async def _write(
        self, documents: Mapping[str, bytes], revisions: Mapping[str, str]
    ) -> dict[str, Outcome]:
        """The batches go at once, since the server parses each on one core."""
        batches: list[list[bytes]] = []
        size = 0
        for id, body in documents.items():
            if not batches or len(batches[-1]) == BATCH_DOCUMENTS or size >= BATCH_BYTES:
                batches.append([])
                size = 0
            batches[-1].append(_with_head(body, id, revisions.get(id)))
            size += len(body)
        outcomes = list(chain.from_iterable(await asyncio.gather(*map(self._write_batch, batches))))
        for outcome in outcomes:
            if outcome.error not in (None, "conflict", "forbidden"):
                raise Unavailable(
                    f"CouchDB at {self._client.where} cannot write: {outcome.error}: {outcome.reason}"
                )
        return dict(zip(documents, outcomes, strict=True))

    async def _write_batch(self, batch: list[bytes]) -> list[Outcome]:
        """One bad document makes CouchDB refuse them all, so a refused batch is halved until it is found."""
        body = b'{"docs":[%b]}' % b",".join(batch)
        await self._probe.require_sound()
        try:
            return await self._client.request("POST", f"/{self._name}/_bulk_docs", list[Outcome], body)
        except Rejected as error:
            if error.is_missing_database:
                await self._client.create(self._name)
                return await self._write_batch(batch)
            if error.status not in (400, 413):
                raise
            if len(batch) == 1:
                return [Outcome("forbidden", "it is too large" if error.status == 413 else error.reason)]
        half = len(batch) // 2
        return await self._write_batch(batch[:half]) + await self._write_batch(batch[half:])


def _refusals(outcomes: dict[str, Outcome]) -> Refusals:
    return {id: str(outcome.reason) for id, outcome in outcomes.items() if outcome.error == "forbidden"}


def _with_head(body: bytes, id: str, revision: str | None) -> bytes:
    head = json.encode({"_id": _escape(id), "_rev": revision} if revision else {"_id": _escape(id)})
    fields = body[1:].lstrip()
    return head if fields == b"}" else b"%b,%b" % (head[:-1], fields)


def _escape(id: str) -> str:
    """CouchDB keeps ids that start with _ for itself. The ^ comes just before it, so the order is kept."""
    return "^" + id if id.startswith(("_", "^")) else id


def _unescape(id: str) -> str:
    return id.removeprefix("^")


def _ranges(prefix: str, after: str) -> list[tuple[str, str]]:
    """The keys to read. Design documents, which others may have put here, lie between _ and `."""
    start = max(_escape(prefix), _escape(after) + "\0")
    return [(start, past(_escape(prefix)))] if prefix else [(start, "_"), (max(start, "`"), past(""))]
