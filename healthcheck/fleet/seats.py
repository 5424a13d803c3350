"""Without Redis, heartbeats go to the store. Each has a seat there, which only one process can hold."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct, json

from healthcheck.errors import BadInput
from healthcheck.model.run import Claim
from healthcheck.model.status import Tally, WorkerStatus
from healthcheck.store import Store, claims
from healthcheck.store.documents import update

PREFIX = "worker-"
RUNS_TALLIED = 100
HANDOVER_SECONDS = 2


class Occupant(Struct):
    claim: Claim
    lease: float
    status: WorkerStatus | None = None
    tallies: dict[int, Tally] = {}

    def is_alive(self) -> bool:
        return not claims.is_stale(self.claim, self.lease)

    def is_us(self) -> bool:
        ours = claims.ours()
        return (self.claim.host, self.claim.pid) == (ours.host, ours.pid)


_decode = json.Decoder(Occupant).decode


class Seat:
    def __init__(self, store: Store, name: str, lease: float, refusal: str) -> None:
        """`refusal` is the error for a second process, with {} for the first."""
        self._misc = store.database("misc")
        self._id = PREFIX + name
        self._lease = lease
        self._refusal = refusal

    async def take(self) -> None:
        """Waits a moment for a process that is on its way out."""
        deadline = time.monotonic() + HANDOVER_SECONDS
        while True:
            try:
                return await self.renew(None, {})
            except BadInput:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.2)

    async def renew(self, status: WorkerStatus | None, news: Mapping[int, Tally]) -> None:
        def sit(body: bytes | None) -> bytes:
            before = _decode(body) if body else None
            if before and not before.is_us() and before.is_alive():
                raise BadInput(self._refusal.format(f"process {before.claim.pid} on {before.claim.host}"))
            tallies = before.tallies if before else {}
            for run, tally in news.items():
                tallies.setdefault(run, Tally()).add(tally)
            latest = {run: tallies[run] for run in sorted(tallies)[-RUNS_TALLIED:]}
            return json.encode(Occupant(claims.ours(), self._lease, status, latest))

        await update(self._misc, self._id, sit)

    async def leave(self) -> None:
        if (body := (await self._misc.get([self._id])).get(self._id)) and _decode(body).is_us():
            await self._misc.delete([self._id])


class Seats:
    """The roster of those who work without Redis."""

    def __init__(self, store: Store) -> None:
        self._misc = store.database("misc")

    async def workers(self) -> list[WorkerStatus]:
        return [one.status for one in await self._occupants() if one.status and one.is_alive()]

    async def tallies(self, runs: Collection[int]) -> dict[int, Tally]:
        totals: dict[int, Tally] = defaultdict(Tally)
        for occupant in await self._occupants():
            for run in occupant.tallies.keys() & runs:
                totals[run].add(occupant.tallies[run])
        return totals

    async def _occupants(self) -> list[Occupant]:
        return [_decode(body) for _, body in await self._misc.page(PREFIX)]
