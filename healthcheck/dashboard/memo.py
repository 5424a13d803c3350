"""Keeps what is slow to work out from a large run, so that no page waits long for it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar, cast

from healthcheck.dashboard import summaries
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.refusal import Refusal
from healthcheck.errors import BadInput
from healthcheck.report.run_report import RunReport

T = TypeVar("T")


class Memo:
    """Does one piece of work at a time, and keeps the `size` answers that were last asked for."""

    def __init__(self, background: Background, size: int, doing: str) -> None:
        self._background, self._size, self._doing = background, size, doing
        self._kept: dict[Hashable, asyncio.Task[Any]] = {}  # the last used comes last
        self._one_at_a_time = asyncio.Lock()  # one may take every processor

    async def get(
        self, report: RunReport, key: Hashable, work: Callable[[], Awaitable[T]], hurried: bool = False
    ) -> T:
        """`key` holds all but the report that the answer depends on. Raises Summarising until it is there."""
        key, name = (report.run.testrun, report.built, key), f"run {report.run.testrun} being {self._doing}"
        task = self._kept.pop(key, None) or self._background.start(self._do(work), name)
        for old in [each for each in self._kept if self._kept[each].done()][: 1 - self._size]:
            del self._kept[old]
        self._kept[key] = task
        await asyncio.wait([task], timeout=summaries.SHORT_WAIT if hurried else summaries.LONG_WAIT)
        if not task.done():
            raise summaries.Summarising(report.run, self._doing)
        if task.exception():
            self._kept.pop(key, None)
        return cast(T, task.result())

    async def _do(self, work: Callable[[], Awaitable[T]]) -> T:
        async with self._one_at_a_time:
            try:
                return await work()
            except BadInput as error:  # the visitor's mistake, which is nothing for the log
                raise Refusal(400, str(error)) from None
