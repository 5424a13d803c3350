"""Visits that one process makes for the whole fleet, such as greeting a mail server."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from healthcheck import doubt
from healthcheck.crawl.broker import BEATS_PER_LEASE
from healthcheck.crawl.redis.connection import Connection
from healthcheck.crawl.tasks import alongside
from healthcheck.errors import Unavailable

UNDER_WAY, MADE = b"?", b"="
KEPT_SECONDS = 24 * 3600
FIRST_POLL, LONGEST_POLL = 0.05, 1.0


class RedisVisits:
    def __init__(self, redis: Connection, lease: float) -> None:
        self._redis, self._client = redis, redis.client
        self._lease = lease
        self._lease_ms = round(lease * 1000)

    async def once(self, testrun: int, key: str, visit: Callable[[], Awaitable[bytes]]) -> bytes:
        key = f"{self._redis.visit}{testrun}:{key}"
        pause = FIRST_POLL
        while (found := await self._claim(key)) == UNDER_WAY:
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_POLL)
        if found:
            return found.removeprefix(MADE)
        work = doubt.DoubtScope(doubt.recheck())
        try:
            async with alongside(self._keep_claim(key)):
                with doubt.within(work):
                    value = await visit()
        except BaseException:
            with self._unless_down():
                await self._client.delete(key)
            raise
        finally:
            doubt.note(*work.doubts())
        with self._unless_down():
            if work.doubts():  # another host may get through, and a second look must try
                await self._client.delete(key)
            else:
                await self._client.set(key, MADE + value, ex=KEPT_SECONDS)
        return value

    async def _claim(self, key: str) -> bytes | None:
        """None if the visit is ours to make."""
        with self._unless_down():
            found: bytes | None = await self._client.set(key, UNDER_WAY, nx=True, get=True, px=self._lease_ms)
            return found
        return None

    async def _keep_claim(self, key: str) -> None:
        while True:
            await asyncio.sleep(self._lease / BEATS_PER_LEASE)
            with self._unless_down():
                await self._client.pexpire(key, self._lease_ms, gt=True)

    @contextmanager
    def _unless_down(self) -> Iterator[None]:
        """Without Redis, each process makes its own visits."""
        with suppress(Unavailable), self._redis.as_unavailable():
            yield
