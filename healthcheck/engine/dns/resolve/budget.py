"""The limits on the time and queries of one domain, or of one shared lookup."""

import asyncio
from functools import partial
from time import monotonic
from typing import Any

from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason


def _announce(news: asyncio.Future[None], _done: object = None) -> None:
    if not news.done():
        news.set_result(None)


class Budget:
    """Time and queries left. The clock stands still in our rate limiter, and for a shared lookup."""

    def __init__(self, seconds: float, queries: int) -> None:
        self.seconds = seconds
        self.exhausted: str | None = None  # which limit was reached first
        self._queries = self._queries_left = queries
        self._holds = 0
        self._start = self._held_since = monotonic()

    def spend(self, queries: int) -> None:
        if queries > self._queries_left:
            raise self.run_out(HostReason.OUT_OF_QUERIES(queries=self._queries))
        self._queries_left -= queries

    def run_out(self, reason: str) -> NotMeasured:
        self.exhausted = self.exhausted or reason
        return NotMeasured(reason)

    def out_of_time(self) -> NotMeasured:
        return self.run_out(HostReason.OUT_OF_TIME(seconds=f"{self.seconds:g}"))

    def hold(self) -> None:
        if not self._holds:
            self._held_since = monotonic()
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        if not self._holds:
            self._start += monotonic() - self._held_since

    def __enter__(self) -> None:
        self.hold()

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def elapsed(self) -> float:
        return (self._held_since if self._holds else monotonic()) - self._start

    async def wait(self, future: asyncio.Future[Any], until: float) -> bool:
        """Whether the future was done before the clock showed `until`."""
        while not future.done():
            if self.elapsed >= until:
                return False
            news = future.get_loop().create_future()  # cheaper than asyncio.wait
            announce = partial(_announce, news)
            timer = future.get_loop().call_later(max(0.05, until - self.elapsed), announce)
            future.add_done_callback(announce)
            try:
                await news
            finally:
                timer.cancel()
                future.remove_done_callback(announce)
        return True
