"""The worker takes items, examines their domains, and stores the outcomes in batches."""

import asyncio
import logging
import math
from contextlib import suppress
from functools import partial
from time import monotonic

from msgspec.structs import replace

from healthcheck.config.crawl import Crawl
from healthcheck.crawl import outcomes, process
from healthcheck.crawl.broker import Broker, Delivery
from healthcheck.crawl.operators import Deferred, OperatorLoad
from healthcheck.crawl.outcomes import Outcome
from healthcheck.crawl.status import Meter
from healthcheck.crawl.tasks import Backoff, set_within
from healthcheck.crawl.worker.gatherer import Gatherer
from healthcheck.crawl.worker.runs import ActiveRuns
from healthcheck.crawl.worker.second_looks import SecondLooks
from healthcheck.crawl.worker.slots import Slots
from healthcheck.errors import NetworkLost, Unavailable
from healthcheck.model.run import Run, RunFailure
from healthcheck.model.status import WorkerTrouble
from healthcheck.store import Store

__all__ = ["Gatherer", "Worker"]

log = logging.getLogger(__name__)

BATCH = 200
BATCH_SECONDS = 0.5
MAX_ERROR = 500
PAUSE_WORTH_TELLING = 5
AFTER_FOREIGN_WORK = 0.5  # seconds in which other workers can take what this one has handed back


class Worker:
    def __init__(
        self,
        store: Store,
        broker: Broker,
        gatherer: Gatherer,
        backoff: Backoff,
        meter: Meter,
        settings: Crawl,
        per_operator: float,
    ) -> None:
        self._store, self._broker, self._gatherer = store, broker, gatherer
        self._backoff, self._meter, self._settings = backoff, meter, settings
        self.runs = ActiveRuns(store, backoff, gatherer)
        self._second_looks = SecondLooks(broker, backoff, settings)
        self._operators = OperatorLoad(per_operator)
        self._rests_until = 0.0
        self._tasks: dict[Delivery, asyncio.Task[None]] = {}
        self._unwritten: list[Outcome] = []
        self._worth_writing = asyncio.Event()
        self._batch = min(BATCH, settings.ceiling / 4)
        self.slots = Slots(settings.concurrency, settings.ceiling)
        self._paused_at = math.inf

    @property
    def trouble(self) -> str | None:
        if monotonic() - self._paused_at <= PAUSE_WORTH_TELLING:
            return None
        reason = self._gatherer.trouble()
        return WorkerTrouble.PAUSED(reason=reason) if reason else WorkerTrouble.SHORT_OF_CPU

    @property
    def in_flight(self) -> int:
        return len(self._tasks)

    async def take_in(self) -> None:
        while True:
            free = await self.slots.free()
            if (rest := max(self._rests_until, self._second_looks.next_start) - monotonic()) > 0:
                await asyncio.sleep(rest)
            self._paused_at = monotonic()
            await self._gatherer.ready()
            self._paused_at = math.inf
            for delivery in await self._backoff.persist(partial(self._broker.take, free)):
                self.slots.enter(delivery.receipt)
                self._tasks[delivery] = asyncio.create_task(self._work_on(delivery))

    async def write_out(self) -> None:
        while True:
            await set_within(self._worth_writing, BATCH_SECONDS)
            self._worth_writing.clear()
            await self._backoff.persist(self.flush)

    async def flush(self) -> None:
        if not (batch := self._unwritten[:]):
            return
        tallies = outcomes.tally(batch)
        await self.runs.note_gaps(tallies, self._gatherer.gaps())
        await outcomes.record(self._store, batch)
        del self._unwritten[: len(batch)]
        self.slots.stored(len(batch))
        self._meter.count(tallies)
        self._meter.moves.count(outcomes.moves(batch))
        with suppress(Unavailable):  # the dispatcher takes back what we fail to release
            await self._broker.release([outcome.delivery for outcome in batch])

    async def drain(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=seconds)

    def abandon(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _work_on(self, delivery: Delivery) -> None:
        outcome = await self._examine(delivery)
        self._unwritten.append(outcome)
        del self._tasks[delivery]
        self.slots.gathered(delivery.receipt)
        if len(self._unwritten) >= self._batch or not self._tasks:
            self._worth_writing.set()

    async def _examine(self, delivery: Delivery) -> Outcome:
        item = delivery.item
        try:
            if (run := await self.runs.in_progress(item.testrun)) is None:
                return Outcome(delivery, dropped=True)
            if run.testrun in self.runs.stays_out:
                self._rests_until = monotonic() + AFTER_FOREIGN_WORK
                return Outcome(delivery)
            return await self._look(delivery, run)
        except Deferred as deferred:
            return Outcome(delivery, successor=replace(item, operator=deferred.args[0]))
        except NetworkLost:
            return Outcome(delivery)
        except (Exception, asyncio.CancelledError) as error:
            if self._tasks[delivery].cancelling():
                raise
            if isinstance(error, TimeoutError):
                log.warning("%s in run %d: %s", item.domain, item.testrun, RunFailure.TIMED_OUT.general)
                return outcomes.after_failure(delivery, RunFailure.TIMED_OUT, self._settings.pause)
            text = f"{type(error).__name__}: {error}"[:MAX_ERROR]
            log.warning("%s in run %d: %s", item.domain, item.testrun, text, exc_info=not item.requeued)
            return outcomes.after_failure(delivery, RunFailure.ERROR, self._settings.pause, error=text)

    async def _look(self, delivery: Delivery, run: Run) -> Outcome:
        item, earlier = delivery.item, None
        if item.looks:
            earlier = await self._backoff.persist(partial(self._store.queue.look_of, item))
            if earlier is None:
                lost = outcomes.after_failure(delivery, RunFailure.LOOK_LOST, pause=0)
                return lost._replace(successor=lost.successor and replace(lost.successor, looks=0))
            if await self._second_looks.is_for_another_host(item, earlier):
                return Outcome(delivery)
            await self._second_looks.turn()
        with self._operators.examining(item) as admit:
            look = await self._gatherer.look(item.domain, run, earlier, admit)
        if look.doubts:
            look.host = process.host()
        return outcomes.after_look(delivery, look, self._settings.second_look)
