"""Background tasks of a crawling process: running them together, and retrying them through outages."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from healthcheck.errors import Unavailable
from healthcheck.model.status import WorkerTrouble


@asynccontextmanager
async def alongside(*jobs: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run the jobs for as long as the block runs. If one fails, the block fails with its error."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            yield
            for task in tasks:
                task.cancel()
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def set_within(event: asyncio.Event, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False


log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0


class Backoff:
    """Sits out outages of the store and Redis, and logs each once however many tasks run into it."""

    def __init__(self, retrying: bool = True) -> None:
        self._retrying = retrying
        self._troubles: dict[object, str] = {}

    @property
    def trouble(self) -> str | None:
        return next(iter(self._troubles.values()), None)

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        this, pause = object(), FIRST_PAUSE
        try:
            while True:
                try:
                    value = await attempt()
                except Unavailable as error:
                    if not self._retrying:
                        raise
                    if not self._troubles:
                        log.warning("%s; trying again until it is back", error)
                    self._troubles[this] = WorkerTrouble.OUTAGE(error=error)
                else:
                    if list(self._troubles) == [this]:
                        log.warning("carrying on after the outage")
                    return value
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, LONGEST_PAUSE)
        finally:
            self._troubles.pop(this, None)
