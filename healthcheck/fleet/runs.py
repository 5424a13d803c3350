"""What a worker knows of the runs that its items belong to."""

import logging
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from healthcheck.cache import Cache
from healthcheck.fleet.backoff import Backoff
from healthcheck.model.run import Run
from healthcheck.store import Store
from healthcheck.store.runs import NoSuchRun

log = logging.getLogger(__name__)

REMEMBERED = 1000
CANCEL_NOTICED_WITHIN = 2.0


class Runs:
    def __init__(self, store: Store, backoff: Backoff) -> None:
        self._store, self._backoff = store, backoff
        self._runs: Cache[int, tuple[Run | None]] = Cache(REMEMBERED)
        self._said: Cache[tuple[int, str], bool] = Cache(REMEMBERED)

    async def in_progress(self, number: int) -> Run | None:
        (run,) = await self._runs.once(number, partial(self._load, number))
        return run

    async def _load(self, number: int) -> tuple[tuple[Run | None], float]:
        run = await self._backoff.persist(partial(self._store.runs.get, number))
        if run and run.in_progress:
            return (run,), CANCEL_NOTICED_WITHIN
        return (None,), 0  # not kept, or the items of a retry would be dropped

    async def note_gaps(self, runs: Iterable[int], gaps: Sequence[str]) -> None:
        """Say what this host cannot measure, once for each run, and keep it with the run."""
        for number in runs:
            for gap in gaps:
                if not self._said.get((number, gap)):
                    with suppress(NoSuchRun):
                        await self._store.runs.change(number, partial(_with_gap, gap))
                    self._said.put((number, gap), True, math.inf)
                    log.info("run %d: %s", number, gap)


def _with_gap(gap: str, run: Run) -> Run | None:
    return None if gap in run.gaps else replace(run, gaps=(*run.gaps, gap))
