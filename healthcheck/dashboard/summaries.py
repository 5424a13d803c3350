"""Gives pages a run's report without ever making them wait long for it."""

import asyncio
import time
from contextlib import nullcontext
from typing import NamedTuple

from healthcheck.dashboard import waiting
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.to_fix import FixLists
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.reports import Point, Reports
from healthcheck.report.run_report import RunReport
from healthcheck.store import Store

SNAPSHOT_LIFE = 5  # times what it took to make, so that a watched run costs at most a sixth of the machine
FIRST_LIFE = 30  # seconds at most, since the first of a large run takes far longer than those that add to it


class Snapshot(NamedTuple):
    report: RunReport
    stale_at: float


class Summaries:
    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        background: Background,
        fix_lists: FixLists,
        to_prepare: asyncio.Event,
    ) -> None:
        self._store, self._background, self._fix_lists = store, background, fix_lists
        self.reports, self._to_prepare = Reports(store, catalogue), to_prepare
        self._builds: dict[int, asyncio.Task[None]] = {}
        self._snapshots: dict[int, Snapshot] = {}  # of runs in progress
        self.one_large_build = asyncio.Lock()

    async def open(self, run: Run, hurried: bool = False, current: bool = False) -> RunReport:
        """Unless `current`, a large run in progress is shown as it last was while it is read on."""
        report = await self._ready(run)
        if report and not (run.in_progress and await self._is_behind(run, current)):
            return report
        build, small = self._building(run), await self._is_small(run)
        if build.done() or not report or small or current:
            await self._wait({run.testrun: build}, briefly=hurried or not small)
        if report := await self._ready(run):
            return report
        raise waiting.Summarising(run)

    async def trend(self, domainset: str, runs: list[Run]) -> tuple[list[Point], list[int]]:
        """The points that there are, and the runs that are still being summarised."""
        points = await self.reports.trend(domainset)
        known = {point.run.testrun for point in points}
        if lacking := [run for run in runs if run.state == "finished" and run.testrun not in known]:
            builds = {run.testrun: self._building(run) for run in lacking}
            await self._wait(builds, briefly=not all(map(waiting.is_small, lacking)))
            points = await self.reports.trend(domainset)
            known = {point.run.testrun for point in points}
        return points, [run.testrun for run in lacking if run.testrun not in known]

    def snapshots(self) -> list[RunReport]:
        return [snapshot.report for snapshot in self._snapshots.values()]

    async def prune(self, runs: list[Run]) -> None:
        """Drop the tables and the snapshots that none of the store's runs needs."""
        await self.reports.cache.prune()
        active = {run.testrun for run in runs if run.in_progress}
        self._snapshots = {number: kept for number, kept in self._snapshots.items() if number in active}

    async def _ready(self, run: Run) -> RunReport | None:
        if not run.in_progress:
            report = await self.reports.stored(run)
            return report if report and report.is_ranked else None
        return snapshot.report if (snapshot := self._snapshots.get(run.testrun)) else None

    async def _is_behind(self, run: Run, current: bool) -> bool:
        report, stale_at = self._snapshots[run.testrun]
        if stale_at > time.time() and not current:
            return False
        if run.retried_at or (run.state, run.total) != (report.run.state, report.run.total):
            return True  # a retry replaces results, which no count shows
        return await self._store.results.count(run.testrun) != report.summary.domains

    def _building(self, run: Run) -> asyncio.Task[None]:
        """One that has failed is kept until a visitor has been told."""
        build = self._builds.get(run.testrun)
        if build is None or (build.done() and not build.exception()):
            name = f"summarising run {run.testrun}"
            build = self._builds[run.testrun] = self._background.start(self._build(run), name)
        return build

    async def _wait(self, builds: dict[int, asyncio.Task[None]], briefly: bool) -> None:
        await waiting.wait(builds.values(), briefly)
        for number, build in builds.items():
            if build.done():
                if self._builds.get(number) is build:
                    del self._builds[number]
                build.result()

    async def _is_small(self, run: Run) -> bool:
        """A build takes in those of the set's earlier runs that have had none."""
        runs = await self._store.runs.all()
        earlier = [each for each in runs if each.domainset == run.domainset and each.testrun <= run.testrun]
        return all(map(waiting.is_small, earlier))

    async def _build(self, run: Run) -> None:
        small = await self._is_small(run)
        async with nullcontext() if small else self.one_large_build:
            began, last = time.time(), self._snapshots.get(run.testrun)
            report = await self.reports.open(run, last.report if last else None)
            if run.has_results:
                await report.ranked()
            if run.in_progress:
                with waiting.patiently():
                    await self._fix_lists.open(report)
                life = 0 if small else SNAPSHOT_LIFE * (time.time() - began)
                self._snapshots[run.testrun] = Snapshot(
                    report, time.time() + (life if last else min(life, FIRST_LIFE))
                )
                self._to_prepare.set()
