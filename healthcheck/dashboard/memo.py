"""Keeps what is slow to work out from a large run, so that no page waits long for it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import nullcontext
from typing import Any, TypeVar, cast

from healthcheck.dashboard import waiting
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.refusal import Refusal
from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.report.run_report import RunReport

T = TypeVar("T")


class Memo:
    """Keeps the `size` answers that were last asked for."""

    def __init__(self, background: Background, size: int, doing: str) -> None:
        self._background, self._size, self._doing = background, size, doing
        self._kept: dict[tuple[int, Any], asyncio.Task[Any]] = {}  # the last used comes last
        self._turn = asyncio.Lock()  # the work on one large run may take every processor

    async def get(
        self, report: RunReport, key: Hashable, work: Callable[[], Awaitable[T]], slow: bool = False
    ) -> T:
        """`key` holds all but the report that the answer depends on."""
        if self.peek(report, key):  # it is being shown, so what was made of the run's older reports is not
            for number, (built, rest) in list(self._kept):
                if number == report.run.testrun and built < report.built:
                    del self._kept[number, (built, rest)]
        return await self.of_run(report.run, (report.built, key), work, slow)

    async def of_run(self, run: Run, key: Hashable, work: Callable[[], Awaitable[T]], slow: bool) -> T:
        """`slow` work takes seconds if the run is large. Raises Summarising until the answer is there."""
        place, name = (run.testrun, key), f"run {run.testrun} being {self._doing}"
        task = self._kept.pop(place, None) or self._background.start(self._do(run, work), name)
        for old in [each for each in self._kept if self._kept[each].done()][: 1 - self._size]:
            del self._kept[old]
        self._kept[place] = task
        await waiting.wait([task], briefly=slow and not waiting.is_small(run))
        if not task.done():
            raise waiting.Summarising(run, self._doing)
        if task.exception():
            self._kept.pop(place, None)
        return cast(T, task.result())

    def peek(self, report: RunReport, key: Hashable) -> Any:
        """The answer, if it is there already."""
        task = self._kept.get((report.run.testrun, (report.built, key)))
        return task.result() if task and task.done() and not task.exception() else None

    def clear(self) -> None:
        self._kept = {key: task for key, task in self._kept.items() if not task.done()}

    async def _do(self, run: Run, work: Callable[[], Awaitable[T]]) -> T:
        async with nullcontext() if waiting.is_small(run) else self._turn:
            try:
                return await work()
            except BadInput as error:  # the visitor's mistake, which is nothing for the log
                raise Refusal(400, str(error)) from None
