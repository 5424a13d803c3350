"""Gives pages a set's ledger without making them wait long for it, and builds each only once."""

import asyncio
from contextlib import nullcontext

from healthcheck.dashboard import summaries
from healthcheck.dashboard.background import Background
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.followup.ledger import Ledger
from healthcheck.services import followup
from healthcheck.store import Store


class Ledgers:
    def __init__(
        self, store: Store, catalogue: Catalogue, background: Background, one_large_build: asyncio.Lock
    ) -> None:
        self._store, self._catalogue, self._background = store, catalogue, background
        self._one_large_build = one_large_build
        self._builds: dict[str, asyncio.Task[None]] = {}  # by set; a failed one stays until a visitor is told

    async def open(self, latest: Run, patient: bool = False) -> Ledger:
        """A form is `patient`, since what was typed in it would be lost on a waiting page."""
        name = latest.domainset
        if not await followup.has_ledger(self._store, self._catalogue, latest):
            build = self._builds.get(name)
            if build is None or (build.done() and not build.exception()):
                work = self._build(latest)
                build = self._builds[name] = self._background.start(work, f"building the ledger of {name}")
            await asyncio.wait([build], timeout=None if patient else summaries.LONG_WAIT)
            if not build.done():
                raise summaries.Summarising(latest)
            if self._builds.get(name) is build:
                del self._builds[name]
            build.result()
        return await followup.open_ledger(self._store, self._catalogue, latest, to_date=True)

    async def _build(self, latest: Run) -> None:
        runs = await followup.runs_of(self._store, latest.domainset)
        small = all(run.total is not None and run.total <= summaries.SMALL for run in runs)
        async with nullcontext() if small else self._one_large_build:
            await followup.open_ledger(self._store, self._catalogue, latest, to_date=True)
