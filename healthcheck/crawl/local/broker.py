"""The broker of a process that works alone."""

import asyncio
from collections import deque
from collections.abc import Collection, Mapping

from healthcheck.crawl.broker import Delivery, Load
from healthcheck.crawl.local.lock import WorkerLock
from healthcheck.errors import Unavailable
from healthcheck.model.run import Item
from healthcheck.model.status import Tally, WorkerStatus


class LocalBroker:
    """After a death it notes each item in the store before work begins, in case the item was the cause."""

    def __init__(self, lock: WorkerLock, inherited: list[str] | None, concurrency: int) -> None:
        self._wary = inherited is not None
        self._inherited = [Delivery(id, Item.from_id(id)) for id in inherited or ()]
        self._lock = lock
        self._concurrency = concurrency
        self._waiting: deque[Item] = deque()
        self._taken: dict[str, Item] = dict(self._inherited)
        self._offered = asyncio.Event()
        self._workers: list[WorkerStatus] = []

    async def lead(self) -> Load:
        return Load(len(self._waiting), len(self._taken))

    async def capacity(self) -> int:
        return self._concurrency

    async def workers(self) -> list[WorkerStatus]:
        return self._workers

    async def held(self) -> list[Item]:
        return [*self._waiting, *self._taken.values()]

    async def offer(self, items: Collection[Item]) -> None:
        self._waiting.extend(items)
        self._offered.set()

    async def recall(self) -> None:
        self._waiting.clear()

    async def abandoned(self) -> list[Delivery]:
        return self._inherited

    async def take(self, count: int) -> list[Delivery]:
        if not self._waiting:
            self._offered.clear()
            await self._offered.wait()
        items = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        deliveries = [Delivery(item.id, item) for item in items]
        self._taken.update(deliveries)
        if self._wary and deliveries:
            try:
                await self._lock.renew(self._taken, None, {})
            except Unavailable:
                await self.release(deliveries)
                raise
        return deliveries

    async def release(self, deliveries: Collection[Delivery]) -> None:
        for delivery in deliveries:
            del self._taken[delivery.receipt]
        self._inherited = [delivery for delivery in self._inherited if delivery.receipt in self._taken]

    async def beat(self, status: WorkerStatus, news: Mapping[int, Tally]) -> None:
        self._workers = [status]
        await self._lock.renew(self._taken, status, news)

    async def leave(self) -> None:
        await self._lock.leave()
