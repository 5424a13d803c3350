"""Gives pages a run's report without ever making them wait long for it."""

import asyncio
import time
from typing import NamedTuple

from healthcheck.config import Settings
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.refusal import Refusal
from healthcheck.dashboard.summary_process import fold_elsewhere
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.reports import Point, Reports
from healthcheck.report.run_report import RunReport
from healthcheck.store import Store

SMALL = 1000  # results that are quicker to fold than a process is to start
# Seconds that a page waits for a fold, if it is about one run or about many.
LONG_WAIT, SHORT_WAIT = 1, 0.15
SNAPSHOT_LIFE = 5  # times what it took to make, so that a watched run costs at most a sixth of a core


class Summarising(Refusal):
    def __init__(self, run: Run) -> None:
        super().__init__(503, f"run {run.testrun} is being summarised", retry_after=3)


class Snapshot(NamedTuple):
    report: RunReport
    stale_at: float


class Summaries:
    def __init__(
        self, store: Store, settings: Settings, catalogue: Catalogue, background: Background
    ) -> None:
        self._store, self._settings, self._catalogue = store, settings, catalogue
        self._background = background
        self._reports = Reports(store, catalogue)
        self._folds: dict[int, asyncio.Task[None]] = {}
        self._snapshots: dict[int, Snapshot] = {}  # of runs in progress
        self._prepared: dict[int, float | None] = {}  # run: when it ended
        self._one_large_fold = asyncio.Lock()

    async def open(self, run: Run, hurried: bool = False) -> RunReport:
        """A large run in progress is shown as it last was, while a newer snapshot is made."""
        report, snapshot = await self._ready(run), self._snapshots.get(run.testrun)
        if report and not (snapshot and run.in_progress and snapshot.stale_at <= time.time()):
            return report
        fold = self._folding(run)
        if fold.done() or not report or await self._is_small(run):
            await self._wait({run.testrun: fold}, SHORT_WAIT if hurried else LONG_WAIT)
        if report := await self._ready(run):
            return report
        raise Summarising(run)

    async def trend(self, domainset: str, runs: list[Run]) -> tuple[list[Point], list[int]]:
        """The points that there are, and the runs that are still being summarised."""
        points = await self._reports.trend(domainset)
        known = {point.run.testrun for point in points}
        if lacking := [run for run in runs if run.state == "finished" and run.testrun not in known]:
            await self._wait({run.testrun: self._folding(run) for run in lacking}, LONG_WAIT)
            points = await self._reports.trend(domainset)
            known = {point.run.testrun for point in points}
        return points, [run.testrun for run in lacking if run.testrun not in known]

    async def prepare(self) -> None:
        """Summarise each set's latest finished run before anyone asks."""
        runs = await self._store.runs.all()
        active = {run.testrun for run in runs if run.in_progress}
        self._snapshots = {number: kept for number, kept in self._snapshots.items() if number in active}
        for run in reversed({run.domainset: run for run in runs if run.state == "finished"}.values()):
            if self._prepared.get(run.testrun, 0) != run.finished_at:
                self._prepared[run.testrun] = run.finished_at
                if not await self._reports.stored(run):
                    await asyncio.wait([self._folding(run)])

    async def _ready(self, run: Run) -> RunReport | None:
        if not run.in_progress:
            return await self._reports.stored(run)
        return snapshot.report if (snapshot := self._snapshots.get(run.testrun)) else None

    def _folding(self, run: Run) -> asyncio.Task[None]:
        """One that has failed is kept until a visitor has been told."""
        fold = self._folds.get(run.testrun)
        if fold is None or (fold.done() and not fold.exception()):
            name = f"summarising run {run.testrun}"
            fold = self._folds[run.testrun] = self._background.start(self._fold(run), name)
        return fold

    async def _wait(self, folds: dict[int, asyncio.Task[None]], seconds: float) -> None:
        await asyncio.wait(folds.values(), timeout=seconds)
        for number, fold in folds.items():
            if fold.done():
                if self._folds.get(number) is fold:
                    del self._folds[number]
                fold.result()

    async def _is_small(self, run: Run) -> bool:
        """A fold takes in those of the set's earlier runs that have had none."""
        runs = await self._store.runs.all()
        earlier = [each for each in runs if each.domainset == run.domainset and each.testrun <= run.testrun]
        return all(each.total is not None and each.total <= SMALL for each in earlier)

    async def _fold(self, run: Run) -> None:
        report: RunReport | None
        if await self._is_small(run):
            report, life = await self._reports.open(run), 0.0
        else:
            async with self._one_large_fold:
                began = time.time()
                report = await fold_elsewhere(self._store, self._settings.store, self._catalogue, run)
                life = SNAPSHOT_LIFE * (time.time() - began)
        if report and run.in_progress:
            self._snapshots[run.testrun] = Snapshot(report, time.time() + life)
