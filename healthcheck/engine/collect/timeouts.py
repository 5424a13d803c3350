"""Timeouts that a starved event loop cannot turn into a server's silence."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import ceil

from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason

TICK = 0.1
LONGEST_STRETCH = 30  # seconds by the clock


class Timeouts:
    """Timeouts counted in ticks. Each tick follows a look at the sockets, so they slow down when we do."""

    def __init__(self) -> None:
        self._now = 0
        self._due: dict[int, set[asyncio.Timeout]] = {}
        self._ticker: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def __call__(self, seconds: float) -> AsyncIterator[None]:
        """Like asyncio.timeout. Raises NotMeasured if we are so slow that the wait would stretch too far."""
        last_tick = self._now + ceil(seconds / TICK) + 1
        try:
            async with asyncio.timeout(seconds + LONGEST_STRETCH) as timeout:
                due = self._due.setdefault(last_tick, set())
                due.add(timeout)
                self._keep_ticking()
                try:
                    yield
                finally:
                    due.discard(timeout)
        except TimeoutError:
            if timeout.expired() and self._now < last_tick:
                raise NotMeasured(HostReason.TOO_BUSY) from None
            raise

    def close(self) -> None:
        if self._ticker:
            self._ticker.cancel()

    def _keep_ticking(self) -> None:
        if self._due and not self._ticker:
            self._ticker = asyncio.get_running_loop().call_later(TICK, self._tick)

    def _tick(self) -> None:
        self._ticker = None
        self._now += 1
        for timeout in self._due.pop(self._now, ()):
            if not timeout.expired():
                timeout.reschedule(0)
        self._keep_ticking()
