"""Opens a run's report. Its tables are built and its figures counted first, unless both are current."""

import asyncio
import math
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.counting import count
from healthcheck.report.coverage import Scope
from healthcheck.report.kept import SEEN_CHUNK, Head, Kept
from healthcheck.report.locations import annotate, locate
from healthcheck.report.run_report import RunReport
from healthcheck.report.summary import Summary
from healthcheck.report.tables.cache import Cache, ShowProgress, no_progress
from healthcheck.report.tables.connection import Incomplete, Tables
from healthcheck.store import Store


class Point(NamedTuple):
    run: Run
    summary: Summary  # only the scores, and the figures whose rows are fixed


class Reports:
    def __init__(self, store: Store, catalogue: Catalogue, progress: ShowProgress = no_progress) -> None:
        self._store, self._catalogue, self._progress = store, catalogue, progress
        self.cache, self._kept = Cache(store, catalogue, progress), Kept(store)
        self._opening: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def open(self, run: Run, last: RunReport | None = None) -> RunReport:
        """Of a run in progress, the `last` report spares reading its results again."""
        if run.state == "deleting":
            raise BadInput(f"run {run.testrun} is being deleted")
        async with self._opening[run.testrun]:
            if run.in_progress:
                return await self._snapshot(run, last)
            if run.has_results:
                await self.cache.folder(run)
            return await self.stored(run) or await self._count_and_keep(run)

    async def stored(self, run: Run) -> RunReport | None:
        """The report of an ended run, if its figures are kept and this host has its tables."""
        head = (await self._heads([run])).get(run.testrun)
        summary = await self._kept.summary(head) if head else None
        if head and summary and not run.has_results:
            return await self._report(run, summary, head.built, self.cache, [])
        if not run.has_results:
            raise BadInput(f"run {run.testrun} is archived, and has no summary that this version reads")
        if head and summary and head.rules == self.cache.rules and (await self.cache.published(run)).is_dir():
            return await self._report(run, summary, head.built, self.cache, [head])
        return None

    async def trend(self, domainset: str) -> list[Point]:
        """Those of the set's whole runs whose summaries are stored."""
        runs = await self.whole_runs(domainset)
        heads = await self._heads(runs)
        return [Point(run, heads[run.testrun].trend) for run in runs if run.testrun in heads]

    async def whole_runs(self, domainset: str, before: float = math.inf) -> list[Run]:
        """The set's finished and archived runs with lower numbers than `before`, oldest first."""
        own = [run for run in await self._store.runs.all() if run.domainset == domainset]
        return [run for run in own if run.testrun < before and run.state in ("finished", "archived")]

    async def _heads(self, runs: list[Run]) -> dict[int, Head]:
        """Those that are stored, and true of their runs' results."""
        heads = await self._kept.heads([run.testrun for run in runs])
        return {
            run.testrun: head
            for run in runs
            if (head := heads.get(run.testrun))
            if not run.has_results or head.results == await self.cache.stamp(run)
        }

    async def _previous(self, run: Run) -> list[Head]:
        """The head of the set's run before, if any. It hands on all that earlier runs have seen."""
        runs = await self.whole_runs(run.domainset, run.testrun)
        heads = await self._heads(runs)
        if missing := [each for each in runs if each.testrun not in heads and each.has_results]:
            for each in missing:
                with suppress(Incomplete):  # it was archived, deleted or retried meanwhile
                    await self.open(each)
            heads |= await self._heads(missing)
        return [heads[max(heads)]] if heads else []

    async def _count(self, run: Run, tables: Tables) -> Summary:
        summary = (await count(tables, Scope(run, self._catalogue)))[""]
        await locate(tables, [summary])
        return summary

    async def _count_and_keep(self, run: Run) -> RunReport:
        number, stamp, began = run.testrun, await self.cache.stamp(run), time.time()
        # The run's own outdated head knows of earlier runs that have since been deleted.
        known = [*await self._previous(run), *(await self._kept.heads([number])).values()]
        tables = await self.cache.open(run)
        summary = await self._count(run, tables)
        await self._kept.load_seen(tables, known, self._catalogue)
        every = "FROM seen UNION ALL SELECT fix, testrun FROM causes"
        seen = f"SELECT fix, min(first_seen) FROM ({every}) GROUP BY fix"
        layout = await self._kept.write(number, summary, tables.pages(seen, size=SEEN_CHUNK))
        now = await self._store.runs.get(number)
        if now is None or now.state != run.state or now.finished_at != run.finished_at:
            await self._kept.discard(layout)
            raise Incomplete
        shares = {id: figure for id, figure in summary.figures.items() if figure.shares}
        trend = Summary(summary.domains, shares, summary.scores)
        head = await self._kept.publish(number, Head(stamp, self.cache.rules, began, layout, trend))
        return await self._report(run, summary, head.built, self.cache, [head])

    async def _snapshot(self, run: Run, last: RunReport | None) -> RunReport:
        """Nothing is kept of an unfinished run: its tables go with its report."""
        known, cache = await self._previous(run), Cache(self._store, self._catalogue, self._progress)
        began = time.time()
        folder = await cache.folder(run, last.folder if last and not run.retried_at else None)
        return await self._report(run, await self._count(run, cache.connected(folder)), began, cache, known)

    async def _report(
        self, run: Run, summary: Summary, built: float, cache: Cache, known: list[Head]
    ) -> RunReport:
        await annotate(self._store, [summary])
        folder = await cache.folder(run) if run.has_results else None
        return RunReport(self._store, self._catalogue, run, summary, built, cache, folder, known)
