"""One process's dispatcher, worker and heartbeat. A scan and a daemon differ only in when they stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from healthcheck.config.crawl import Crawl
from healthcheck.crawl import process
from healthcheck.crawl.broker import BEATS_PER_LEASE, Broker
from healthcheck.crawl.dispatcher import Dispatcher
from healthcheck.crawl.status import Meter, seconds_left
from healthcheck.crawl.tasks import Backoff, alongside
from healthcheck.crawl.worker import Worker
from healthcheck.crawl.worker.gatherer import Gatherer
from healthcheck.errors import Unavailable
from healthcheck.model.run import Run
from healthcheck.model.status import WorkerStatus
from healthcheck.store import Store
from healthcheck.store.maintenance import lifecycle

log = logging.getLogger(__name__)

OPTOUT_SECONDS = 15
LEAVE_SECONDS = 5

# Is told how many domains are to get another look, and the seconds that the run has left.
Outlook = Callable[[int, float | None], object]


class Crawler:
    def __init__(
        self,
        store: Store,
        broker: Broker,
        gatherer: Gatherer,
        settings: Crawl,
        per_operator: float,
        only: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._store, self._broker, self._gatherer, self._settings = store, broker, gatherer, settings
        # A server comes back by itself. A full disk under a scan waits for the user, who can then resume.
        self._backoff, self._meter = Backoff(retrying=only is None or store.path is None), Meter(progress)
        self._dispatcher = Dispatcher(store, broker, self._backoff, self._meter, settings, per_operator, only)
        self._worker = Worker(store, broker, gatherer, self._backoff, self._meter, settings, per_operator)
        self._started = time.time()

    async def finish(self, number: int, outlook: Outlook | None = None) -> Run:
        """Work until the run has ended."""

        async def look() -> Run:
            await lifecycle.settle(self._store)
            run = await self._store.runs.find(str(number))
            if outlook:
                lanes = await self._store.queue.lanes()
                undone = sum(count for first, count in lanes.items() if first.testrun == number)
                left = seconds_left(run, undone, lanes, [self.status()])
                outlook(await self._store.queue.count_in_doubt(run), left)
            return run

        jobs = self._dispatcher.dispatch, self._worker.take_in, self._gatherer.give_up
        async with self._running(), alongside(*(job() for job in jobs)):
            while (run := await self._backoff.persist(look)).in_progress:
                await self._dispatcher.wait_until_idle()
        return run

    async def serve(self, stop: asyncio.Event, drain: float) -> None:
        """Work until told to stop, and then give the domains in flight `drain` seconds."""
        dispatcher = self._dispatcher
        jobs = dispatcher.dispatch, dispatcher.finish_runs, dispatcher.complete_enqueues
        async with self._running(), alongside(*(job() for job in jobs)):
            async with alongside(self._worker.take_in()):
                await stop.wait()
            log.info("draining; domains in flight: %d", self._worker.in_flight)
            await self._worker.drain(drain)

    @property
    def leading(self) -> bool:
        return self._dispatcher.leading

    def status(self) -> WorkerStatus:
        return WorkerStatus(
            name=process.name(),
            started=self._started,
            seen=time.time(),
            concurrency=self._settings.concurrency,
            in_flight=self._worker.in_flight,
            unwritten=self._worker.slots.held - self._worker.in_flight,
            dispatcher=self.leading,
            tally=self._meter.total,
            rates=self._meter.done.a_second(),
            moves=list(self._meter.moves.a_second().items()),
            trouble=self._backoff.trouble or self._worker.trouble,
            gaps=list(self._gatherer.gaps()),
            stays_out=dict(self._worker.runs.stays_out),
        )

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        worker = self._worker
        try:
            follow = worker.runs.follow(min(OPTOUT_SECONDS, self._settings.lease))
            async with alongside(worker.write_out(), worker.slots.keep_time(), self._beat(), follow):
                yield
        finally:
            worker.abandon()
            await self._leave()

    async def _leave(self) -> None:
        troubles = set()
        for step in self._worker.flush, self._send_beat, self._broker.leave:
            try:
                async with asyncio.timeout(LEAVE_SECONDS):
                    await step()
            except (Unavailable, TimeoutError) as error:
                troubles.add(str(error) or "a service is silent")
        for trouble in troubles:
            log.warning("%s; unfinished domains stay in the queue", trouble)

    async def _beat(self) -> None:
        while True:
            await self._backoff.persist(self._send_beat)
            await asyncio.sleep(self._settings.lease / BEATS_PER_LEASE)

    async def _send_beat(self) -> None:
        await self._broker.beat(self.status(), self._meter.take_news())
