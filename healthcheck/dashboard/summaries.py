"""Gives pages a run's report without ever making them wait long for it."""

import asyncio
import time
from contextlib import nullcontext
from typing import NamedTuple

from healthcheck.dashboard.background import Background
from healthcheck.dashboard.refusal import Refusal
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.reports import Point, Reports
from healthcheck.report.run_report import RunReport
from healthcheck.report.tables.cache import Cache
from healthcheck.report.tables.connection import Tables
from healthcheck.store import Store

SMALL = 1000  # results that a page can wait for
# Seconds that a page waits for a build, if it is about one run or about many.
LONG_WAIT, SHORT_WAIT = 1, 0.15
SNAPSHOT_LIFE = 5  # times what it took to make, so that a watched run costs at most a sixth of a core


class Summarising(Refusal):
    def __init__(self, run: Run, what: str = "summarised") -> None:
        super().__init__(503, f"run {run.testrun} is being {what}", retry_after=3)


class Snapshot(NamedTuple):
    report: RunReport
    stale_at: float


class Summaries:
    def __init__(self, store: Store, catalogue: Catalogue, background: Background) -> None:
        self._store, self._catalogue = store, catalogue
        self._background = background
        self.reports = Reports(store, catalogue)
        self._builds: dict[int, asyncio.Task[None]] = {}
        self._snapshots: dict[int, Snapshot] = {}  # of runs in progress
        self._prepared: dict[int, float | None] = {}  # run: when it ended
        self.one_large_build = asyncio.Lock()

    async def open(self, run: Run, hurried: bool = False) -> RunReport:
        """A large run in progress is shown as it last was, while a newer snapshot is made."""
        report, snapshot = await self._ready(run), self._snapshots.get(run.testrun)
        if report and not (snapshot and run.in_progress and snapshot.stale_at <= time.time()):
            return report
        build = self._building(run)
        if build.done() or not report or await self._is_small(run):
            await self._wait({run.testrun: build}, SHORT_WAIT if hurried else LONG_WAIT)
        if report := await self._ready(run):
            return report
        raise Summarising(run)

    async def tables(self, run: Run) -> Tables:
        """For a download, which waits for them, and has all that a run in progress has gathered."""
        if not run.in_progress and (report := await self.reports.stored(run)):
            return report.tables
        async with self.one_large_build:
            return await Cache(self._store, self._catalogue).open(run)

    async def trend(self, domainset: str, runs: list[Run]) -> tuple[list[Point], list[int]]:
        """The points that there are, and the runs that are still being summarised."""
        points = await self.reports.trend(domainset)
        known = {point.run.testrun for point in points}
        if lacking := [run for run in runs if run.state == "finished" and run.testrun not in known]:
            await self._wait({run.testrun: self._building(run) for run in lacking}, LONG_WAIT)
            points = await self.reports.trend(domainset)
            known = {point.run.testrun for point in points}
        return points, [run.testrun for run in lacking if run.testrun not in known]

    async def prepare(self) -> None:
        """Summarise each set's latest finished run before anyone asks."""
        runs = await self._store.runs.all()
        await self.reports.cache.prune()
        active = {run.testrun for run in runs if run.in_progress}
        self._snapshots = {number: kept for number, kept in self._snapshots.items() if number in active}
        for run in reversed({run.domainset: run for run in runs if run.state == "finished"}.values()):
            if self._prepared.get(run.testrun, 0) != run.finished_at:
                self._prepared[run.testrun] = run.finished_at
                if not await self._ready(run):
                    await asyncio.wait([self._building(run)])

    async def _ready(self, run: Run) -> RunReport | None:
        if not run.in_progress:
            report = await self.reports.stored(run)
            return report if report and report.is_ranked else None
        return snapshot.report if (snapshot := self._snapshots.get(run.testrun)) else None

    def _building(self, run: Run) -> asyncio.Task[None]:
        """One that has failed is kept until a visitor has been told."""
        build = self._builds.get(run.testrun)
        if build is None or (build.done() and not build.exception()):
            name = f"summarising run {run.testrun}"
            build = self._builds[run.testrun] = self._background.start(self._build(run), name)
        return build

    async def _wait(self, builds: dict[int, asyncio.Task[None]], seconds: float) -> None:
        await asyncio.wait(builds.values(), timeout=seconds)
        for number, build in builds.items():
            if build.done():
                if self._builds.get(number) is build:
                    del self._builds[number]
                build.result()

    async def _is_small(self, run: Run) -> bool:
        """A build takes in those of the set's earlier runs that have had none."""
        runs = await self._store.runs.all()
        earlier = [each for each in runs if each.domainset == run.domainset and each.testrun <= run.testrun]
        return all(each.total is not None and each.total <= SMALL for each in earlier)

    async def _build(self, run: Run) -> None:
        small = await self._is_small(run)
        async with nullcontext() if small else self.one_large_build:
            began = time.time()
            report = await self.reports.open(run)
            if run.has_results:
                await report.fix_list()
        if run.in_progress:
            life = 0 if small else SNAPSHOT_LIFE * (time.time() - began)
            self._snapshots[run.testrun] = Snapshot(report, time.time() + life)
