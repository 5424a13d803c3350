"""The dispatcher keeps the head of the queue on offer. It has no state that a successor would need."""

import asyncio
import logging
import math
from time import monotonic

from healthcheck.config.crawl import Crawl
from healthcheck.crawl import outcomes
from healthcheck.crawl.broker import BEATS_PER_LEASE, Broker, Load
from healthcheck.crawl.operators import BUSY_SHARE
from healthcheck.crawl.status import Meter
from healthcheck.crawl.tasks import Backoff, set_within
from healthcheck.model.run import Item
from healthcheck.store import Store
from healthcheck.store.maintenance import lifecycle

log = logging.getLogger(__name__)

POLL = 0.1
LOOK_AGAIN = 1.0  # how long an urgent run can go unnoticed
MIN_WINDOW = 16


class Dispatcher:
    def __init__(
        self,
        store: Store,
        broker: Broker,
        backoff: Backoff,
        meter: Meter,
        settings: Crawl,
        per_operator: float,
        only: int | None,
    ) -> None:
        """With `only`, it offers nothing but that run."""
        self._store, self._broker, self._backoff, self._meter = store, broker, backoff, meter
        self._beat = settings.lease / BEATS_PER_LEASE
        self._per_operator, self._ceiling = per_operator, settings.ceiling
        self._workers = 1
        self._held = 0  # after the last top-up
        self._only = only
        self._window = MIN_WINDOW
        self._unwanted: set[int] = set()  # runs that every worker stays out of
        self._worst_priority_offered = math.inf
        self._look_at = 0.0
        self._reclaim_at = 0.0
        self._queue_has_more = False
        self._was_busy = False
        self.leading = False
        self.ran_dry = asyncio.Event()

    async def dispatch(self) -> None:
        while True:
            await self._backoff.persist(self._step)
            await asyncio.sleep(POLL if self.leading else self._beat / 2)

    async def finish_runs(self) -> None:
        while True:
            await self.wait_until_idle()
            if self.leading:
                for run in await self._backoff.persist(lambda: lifecycle.settle(self._store)):
                    log.info("run %d has finished", run.testrun)

    async def complete_enqueues(self) -> None:
        while True:
            if self.leading:
                for run in await self._backoff.persist(lambda: lifecycle.fill_abandoned(self._store)):
                    log.warning("queued the rest of run %d, whose enqueue had died", run.testrun)
            await asyncio.sleep(self._beat)

    async def wait_until_idle(self) -> None:
        """Returns when a run may have ended: when the work runs out, and every few seconds."""
        await set_within(self.ran_dry, self._beat)
        self.ran_dry.clear()

    async def _step(self) -> None:
        load = await self._broker.lead()
        self.leading = load is not None
        if load is None:
            self._worst_priority_offered = math.inf
            return
        now = monotonic()
        if now >= self._reclaim_at:
            await self._reclaim()
            self._reclaim_at = now + self._beat / 2
        running_low = self._queue_has_more and load.waiting < self._window / 2
        # Whatever has ended may have made room for an operator, or have been deferred to its lane.
        made_room = load.waiting < self._window / 2 and sum(load) <= self._held - self._per_operator / 10
        if running_low or made_room or now >= self._look_at or (self._was_busy and not any(load)):
            self._look_at = now + LOOK_AGAIN
            await self._top_up(load)

    async def _top_up(self, load: Load) -> None:
        self._window = max(MIN_WINDOW, 2 * await self._broker.capacity())
        stays_out = [set(worker.stays_out) for worker in await self._broker.workers()]
        self._workers = max(1, len(stays_out))
        self._unwanted = set.intersection(*stays_out) if stays_out else set()
        # What is held must be read before the queue, or an item that ends in between would go out again.
        items = await self._next_after(await self._broker.held())
        if items and load.waiting and items[0].priority < self._worst_priority_offered:
            await self._broker.recall()
            load = Load(0, load.taken)
            items = await self._next_after(await self._broker.held())
        room = max(0, self._window - load.waiting)
        if offered := items[:room]:
            await self._broker.offer(offered)
            self._worst_priority_offered = offered[-1].priority
        self._held = sum(load) + len(offered)
        self._queue_has_more = len(items) >= room
        busy = bool(items) or any(load)
        if self._was_busy and not busy:
            self.ran_dry.set()
        self._was_busy = busy

    async def _next_after(self, held: list[Item]) -> list[Item]:
        """A window's worth of the queue, without the suspects that must wait their turn."""
        skip = {item.id for item in held}
        suspicion = sum(outcomes.suspicion(item) for item in held if item.crashes)
        # All the large operators together leave half of the workers' room to the rest.
        crowded = sum(bool(item.operator) for item in held) > self._workers * self._ceiling / 2
        per_operator = self._per_operator * (BUSY_SHARE if crowded else 1)
        chosen: list[Item] = []
        while True:
            items = await self._store.queue.window(
                self._window, skip, self._only, self._unwanted, per_operator
            )
            for item in items:
                more = outcomes.suspicion(item)
                if not more or suspicion + more <= outcomes.SUSPICION_AT_ONCE:
                    suspicion += more
                    chosen.append(item)
            if len(items) < self._window or len(chosen) >= self._window:
                return chosen
            skip.update(item.id for item in items)

    async def _reclaim(self) -> None:
        if abandoned := await self._broker.abandoned():
            log.warning("taking back %d domains from a dead worker", len(abandoned))
            fates = [outcomes.after_crash(delivery) for delivery in abandoned]
            await outcomes.record(self._store, fates)
            await self._broker.release(abandoned)
            self._meter.count(outcomes.tally(fates))
            self._look_at = 0.0
