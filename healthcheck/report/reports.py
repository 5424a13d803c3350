"""Opens a run's report, and folds its results first unless what is stored is still true."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NamedTuple

from msgspec import ValidationError, msgpack

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.chunked import Incomplete
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.fold import Progress, fold
from healthcheck.report.index import VERSION, Head, Index, Layout, head_id
from healthcheck.report.locations import annotate, locate
from healthcheck.report.run_report import RunReport
from healthcheck.report.summary import Summary
from healthcheck.store import Store
from healthcheck.store.repositories.summaries import PartsInMemory, Summaries

ShowProgress = Callable[[Run], AbstractContextManager[Progress]]


class Point(NamedTuple):
    run: Run
    summary: Summary  # only the figures whose rows are fixed


def _digest(*values: object) -> str:
    return hashlib.sha256(msgpack.encode(values)).hexdigest()[:12]


class Reports:
    def __init__(
        self, store: Store, catalogue: Catalogue, progress: ShowProgress = lambda _: nullcontext(int)
    ) -> None:
        self._store, self._catalogue, self._progress = store, catalogue, progress
        self._stored = Summaries(store)
        self._folding: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        tags = [
            (name, case.area, tag, info.party, info.title, info.cause)
            for name, case in sorted(catalogue.cases.items())
            for tag, info in sorted(case.tags.items())
        ]
        self._rules = _digest(tags, [question[:3] for question in QUESTIONS])

    async def open(self, run: Run) -> RunReport:
        if run.state == "deleting":
            raise BadInput(f"run {run.testrun} is being deleted")
        async with self._folding[run.testrun]:
            if run.in_progress:
                return await self._snapshot(run)
            return await self.stored(run) or await self._fold_and_keep(run)

    async def stored(self, run: Run) -> RunReport | None:
        """The report of an ended run, if that takes no fold."""
        head = (await self._heads([run])).get(run.testrun)
        if head and (head.rules == self._rules or not run.has_results):
            index = self._index(head.layout)
            if data := (await index.figures.get([index.summary_id])).get(index.summary_id):
                return await self._report(run, msgpack.decode(data, type=Summary), index, head.built)
        if not run.has_results:
            raise BadInput(f"run {run.testrun} is archived, and has no summary that this version reads")
        return None

    async def trend(self, domainset: str) -> list[Point]:
        """The set's finished and archived runs whose summaries are stored, oldest first."""
        runs = await self._whole_runs(domainset)
        heads = await self._heads(runs)
        return [Point(run, heads[run.testrun].trend) for run in runs if run.testrun in heads]

    async def _whole_runs(self, domainset: str) -> list[Run]:
        runs = await self._store.runs.all()
        return [run for run in runs if run.domainset == domainset and run.state in ("finished", "archived")]

    async def _ensure_heads(self, runs: list[Run]) -> dict[int, Head]:
        heads = await self._heads(runs)
        if missing := [run for run in runs if run.testrun not in heads and run.has_results]:
            for run in missing:
                with suppress(Incomplete):  # it was archived, deleted or retried meanwhile
                    await self.open(run)
            heads |= await self._heads(missing)
        return heads

    async def _heads(self, runs: list[Run]) -> dict[int, Head]:
        """Those that are stored, and true of their runs' results."""
        found = await self._stored.figures.get([head_id(run.testrun) for run in runs])
        heads = {}
        for run in runs:
            try:
                head = msgpack.decode(found[head_id(run.testrun)], type=Head)
            except (KeyError, ValidationError):
                continue
            if not run.has_results or head.results == await self._stamp(run):
                heads[run.testrun] = head
        return heads

    async def _stamp(self, run: Run) -> str:
        # A batch that was being written when a run was cancelled still arrives.
        late = await self._store.results.count(run.testrun) if run.state == "cancelled" else None
        return _digest(VERSION, run.queued_at, run.finished_at, late)

    def _index(self, layout: Layout) -> Index:
        return Index(self._stored.figures, self._stored.index, layout)

    async def _fold(self, run: Run, index: Index) -> Summary:
        before = [other for other in await self._whole_runs(run.domainset) if other.testrun < run.testrun]
        heads = await self._ensure_heads(before)
        earlier = self._index(heads[max(heads)].layout) if heads else None
        with self._progress(run) as progress:
            summary = await fold(self._store, run, self._catalogue, index, earlier, progress)
        await locate(self._store, run.testrun, index, [summary])
        return summary

    async def _fold_and_keep(self, run: Run) -> RunReport:
        number, stamp, began = run.testrun, await self._stamp(run), time.time()
        index = self._index(Layout(f"{number}-{time.time_ns():x}"))
        summary = await self._fold(run, index)
        now = await self._store.runs.get(number)
        if now is None or now.state != run.state or now.finished_at != run.finished_at:
            await self._discard(index.prefix)
            raise Incomplete
        await index.figures.put({index.summary_id: msgpack.encode(summary)})
        trend = Summary(summary.domains, {id: each for id, each in summary.figures.items() if each.shares})
        head = msgpack.encode(Head(stamp, self._rules, began, index.layout(), trend))
        while True:
            replaced = (await self._stored.figures.get([head_id(number)])).get(head_id(number))
            if theirs := await self.stored(run):  # another process was quicker, and may be reading it
                await self._discard(index.prefix)
                return theirs
            if await self._stored.figures.swap(head_id(number), replaced, head):
                break
        if replaced:
            await self._discard(msgpack.decode(replaced)["layout"]["prefix"])
        return await self._report(run, summary, index, began)

    async def _discard(self, prefix: str) -> None:
        await self._stored.index.delete(prefix)
        await self._stored.figures.delete(prefix)

    async def _snapshot(self, run: Run) -> RunReport:
        """An unfinished run's is never stored."""
        began, index = time.time(), Index(PartsInMemory(), PartsInMemory(), Layout(f"{run.testrun}-"))
        return await self._report(run, await self._fold(run, index), index, began)

    async def _report(self, run: Run, summary: Summary, index: Index, built: float) -> RunReport:
        await annotate(self._store, [summary])
        return RunReport(self._store, self._catalogue, run, summary, index, built)
