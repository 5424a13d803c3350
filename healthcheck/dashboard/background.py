import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from healthcheck.dashboard.refusal import Refusal
from healthcheck.errors import HealthcheckError

T = TypeVar("T")
log = logging.getLogger(__name__)


class Background:
    """Work that outlives the request that began it, and ends with the server."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T], name: str) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Refusal):
            trace = None if isinstance(error, HealthcheckError) else error
            log.error("%s failed: %s", task.get_name(), error, exc_info=trace)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
