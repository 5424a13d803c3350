"""Without Redis, a worker holds a lock in the store, and its heartbeats renew it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from msgspec import Struct, json

from healthcheck.crawl.broker import BEATS_PER_LEASE
from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.run import Claim
from healthcheck.model.status import Tally, WorkerStatus
from healthcheck.store import Store
from healthcheck.store.backends.documents import update
from healthcheck.store.maintenance import claims

PREFIX = "worker-"
RUNS_TALLIED = 100
HANDOVER_SECONDS = 2


class LockHolder(Struct):
    """The document of a lock that is held."""

    claim: Claim
    lease: float
    status: WorkerStatus | None = None
    tallies: dict[int, Tally] = {}
    taken: list[str] = []  # ids of queue items

    def is_alive(self) -> bool:
        return not claims.is_stale(self.claim, self.lease)

    def is_us(self) -> bool:
        ours = claims.ours()
        return (self.claim.host, self.claim.pid) == (ours.host, ours.pid)


_decode = json.Decoder(LockHolder).decode


class WorkerLock:
    """Keeps a second process from a scan or a store, and tells the next what a dead one had taken."""

    def __init__(self, store: Store, name: str, lease: float, refusal: str) -> None:
        """`refusal` is the error for a second process, with {} for the first."""
        self._misc = store.database("misc")
        self._id = PREFIX + name
        self._lease = lease
        self._refusal = refusal

    async def take(self) -> list[str] | None:
        """What the last holder had taken, if it died. Waits a moment for one that is on its way out."""
        deadline = time.monotonic() + HANDOVER_SECONDS
        while True:
            try:
                before = await self._hold(lambda holder: None)
                return before.taken if before else None
            except BadInput:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.2)

    async def renew(
        self, taken: Collection[str], status: WorkerStatus | None, news: Mapping[int, Tally]
    ) -> None:
        def change(holder: LockHolder) -> None:
            holder.taken, holder.status = list(taken), status or holder.status
            for run, tally in news.items():
                holder.tallies.setdefault(run, Tally()).add(tally)
            holder.tallies = {run: holder.tallies[run] for run in sorted(holder.tallies)[-RUNS_TALLIED:]}

        await self._hold(change)

    async def _hold(self, change: Callable[[LockHolder], None]) -> LockHolder | None:
        """Take or renew the lock, and give its holder as it was before."""
        before = None

        def hold(body: bytes | None) -> bytes:
            nonlocal before
            before = _decode(body) if body else None
            holder = LockHolder(claims.ours(), self._lease)
            if before and before.is_us():
                holder.status = before.status
            elif before and before.is_alive():
                raise self._taken_by(before)
            if before:
                holder.tallies, holder.taken = before.tallies, before.taken
            change(holder)
            return json.encode(holder)

        await update(self._misc, self._id, hold)
        return before

    async def leave(self) -> None:
        if (holder := await self._holder()) and holder.is_us():
            await self._misc.delete([self._id])

    async def require_free(self) -> None:
        if (holder := await self._holder()) and holder.is_alive():
            raise self._taken_by(holder)

    async def keep_for_all(self, is_our_turn: Callable[[], bool]) -> None:
        """Mark the lock as taken on behalf of several processes, whoever of them had it."""
        while True:
            with suppress(Unavailable):
                await self._misc.put({self._id: json.encode(LockHolder(claims.ours(), self._lease))})
            await asyncio.sleep(self._lease / BEATS_PER_LEASE)
            while not is_our_turn():
                await asyncio.sleep(self._lease / BEATS_PER_LEASE)

    async def _holder(self) -> LockHolder | None:
        body = (await self._misc.get([self._id])).get(self._id)
        return _decode(body) if body else None

    def _taken_by(self, holder: LockHolder) -> BadInput:
        return BadInput(self._refusal.format(f"process {holder.claim.pid} on {holder.claim.host}"))


class LocalHeartbeats:
    """The heartbeats of the workers that hold a lock in the store."""

    def __init__(self, store: Store) -> None:
        self._misc = store.database("misc")

    async def workers(self) -> list[WorkerStatus]:
        return [one.status for one in await self._holders() if one.status and one.is_alive()]

    async def tallies(self, runs: Collection[int]) -> dict[int, Tally]:
        totals: dict[int, Tally] = defaultdict(Tally)
        for holder in await self._holders():
            for run in holder.tallies.keys() & runs:
                totals[run].add(holder.tallies[run])
        return totals

    async def _holders(self) -> list[LockHolder]:
        return [_decode(body) for _, body in await self._misc.page(PREFIX)]
