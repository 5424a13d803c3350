"""The runs that a worker's items belong to, with the opt-outs that apply to them."""

import asyncio
import logging
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from healthcheck.cache import Cache
from healthcheck.crawl.tasks import Backoff
from healthcheck.crawl.worker.gatherer import Gatherer
from healthcheck.model.reason import in_words
from healthcheck.model.run import Run
from healthcheck.store import Store
from healthcheck.store.repositories.runs import NoSuchRun

log = logging.getLogger(__name__)

REMEMBERED = 1000
CANCEL_NOTICED_WITHIN = 2.0


class ActiveRuns:
    def __init__(self, store: Store, backoff: Backoff, gatherer: Gatherer) -> None:
        self._store, self._backoff, self._gatherer = store, backoff, gatherer
        self._begun: Cache[tuple[int, float], bool] = Cache(REMEMBERED)
        self._reading_optouts = asyncio.Lock()  # or an older list could overtake a newer
        self.stays_out: dict[int, str] = {}  # run: why
        self._runs: Cache[int, tuple[Run | None]] = Cache(REMEMBERED)
        self._said: Cache[tuple[int, str], bool] = Cache(REMEMBERED)

    async def in_progress(self, number: int) -> Run | None:
        (run,) = await self._runs.once(number, partial(self._load, number))
        return run

    async def _load(self, number: int) -> tuple[tuple[Run | None], float]:
        run = await self._backoff.persist(partial(self._store.runs.get, number))
        if run and run.in_progress:
            await self._begin(run)
            return (run,), CANCEL_NOTICED_WITHIN
        return (None,), 0  # not kept, or the items of a retry would be dropped

    async def _begin(self, run: Run) -> None:
        """Opt-outs are read after the run, so none that was stored before it was queued is missed."""
        queueing = run.testrun, run.retried_at or run.queued_at
        if not self._begun.get(queueing):
            await self._backoff.persist(self._read_optouts)
            if objection := self._gatherer.objection(run):
                log.warning("staying out of run %d: %s", run.testrun, in_words(objection))
                self.stays_out[run.testrun] = objection
            self._begun.put(queueing, True, math.inf)

    async def follow(self, seconds: float) -> None:
        """Keep up with new opt-outs, and with the end of runs that this worker stays out of."""
        while True:
            await asyncio.sleep(seconds)
            await self._backoff.persist(self._read_optouts)
            for number in list(self.stays_out):
                if await self.in_progress(number) is None:
                    del self.stays_out[number]

    async def _read_optouts(self) -> None:
        async with self._reading_optouts:
            self._gatherer.obey(await self._store.optouts.active())

    async def note_gaps(self, runs: Iterable[int], gaps: Sequence[str]) -> None:
        """Say what this host cannot measure, once for each run, and keep it with the run."""
        for number in runs:
            for gap in gaps:
                if not self._said.get((number, gap)):
                    with suppress(NoSuchRun):
                        await self._store.runs.change(number, partial(_with_gap, gap))
                    self._said.put((number, gap), True, math.inf)
                    log.info("run %d: %s", number, in_words(gap))


def _with_gap(gap: str, run: Run) -> Run | None:
    return None if gap in run.gaps else replace(run, gaps=(*run.gaps, gap))
