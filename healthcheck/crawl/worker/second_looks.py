"""Where and how fast a worker takes second looks."""

import asyncio
from time import monotonic

from healthcheck.cache import Cache
from healthcheck.config.crawl import Crawl
from healthcheck.crawl import process
from healthcheck.crawl.broker import BEATS_PER_LEASE, Broker
from healthcheck.crawl.tasks import Backoff
from healthcheck.model.look import Look
from healthcheck.model.run import Item
from healthcheck.model.status import WorkerStatus

SHARE_A_SECOND = 0.1  # of crawl.concurrency, since our own haste may have caused the failures
REMEMBERED = 100_000
REMEMBERED_SECONDS = 3600


class SecondLooks:
    def __init__(self, broker: Broker, backoff: Backoff, settings: Crawl) -> None:
        self._broker, self._backoff, self._lease = broker, backoff, settings.lease
        self._interval = 1 / (SHARE_A_SECOND * settings.concurrency) if settings.second_look else 0
        self._workers: Cache[None, list[WorkerStatus]] = Cache(1)
        self._first_passed_on: Cache[str, float] = Cache(REMEMBERED)
        self.next_start = 0.0

    async def turn(self) -> None:
        start = max(self.next_start, monotonic())
        self.next_start = start + self._interval
        await asyncio.sleep(start - monotonic())

    async def is_for_another_host(self, item: Item, earlier: Look) -> bool:
        """The host that took the last look leaves the next to others, unless none takes it within a lease."""
        if earlier.host != process.host() or not any(
            worker.host != earlier.host and not worker.trouble and item.testrun not in worker.stays_out
            for worker in await self._workers.once(None, self._read_workers)
        ):
            return False
        since = self._first_passed_on.get(item.id) or monotonic()
        self._first_passed_on.put(item.id, since, REMEMBERED_SECONDS)
        return monotonic() - since < self._lease

    async def _read_workers(self) -> tuple[list[WorkerStatus], float]:
        return await self._backoff.persist(self._broker.workers), self._lease / BEATS_PER_LEASE
