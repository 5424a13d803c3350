"""Gives pages the comparison of two runs without making them wait long for it."""

import asyncio
from typing import NamedTuple

from healthcheck.dashboard import summaries
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.summaries import Summarising
from healthcheck.report.diff import Changes, Diff, compare
from healthcheck.report.run_report import RunReport

KEPT = 4  # each holds a row for every domain


class Compared(NamedTuple):
    changes: Changes
    diff: Diff  # of all domains, without listing those of persisting problems


class Comparisons:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._kept: dict[tuple[float, ...], asyncio.Task[Compared]] = {}  # the last used comes last
        self._one_at_a_time = asyncio.Lock()  # one may take every processor

    async def open(self, earlier: RunReport, later: RunReport, hurried: bool = False) -> Compared:
        key = earlier.run.testrun, earlier.built, later.run.testrun, later.built
        name = f"comparing run {later.run.testrun} with run {earlier.run.testrun}"
        task = self._kept.pop(key, None) or self._background.start(self._compare(earlier, later), name)
        for old in [each for each in self._kept if self._kept[each].done()][: 1 - KEPT]:
            del self._kept[old]
        self._kept[key] = task
        await asyncio.wait([task], timeout=summaries.SHORT_WAIT if hurried else summaries.LONG_WAIT)
        if not task.done():
            raise Summarising(later.run, f"compared with run {earlier.run.testrun}")
        if task.exception():
            self._kept.pop(key, None)
        return task.result()

    async def _compare(self, earlier: RunReport, later: RunReport) -> Compared:
        async with self._one_at_a_time:
            changes = await compare(later.store, later.catalogue, earlier.run, later.run)
            return Compared(changes, await changes.diff(list_persisting=False))
