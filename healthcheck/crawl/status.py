"""How far a crawl has come: the counts of one process, and the status of all runs and workers."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from time import monotonic
from typing import Generic, TypeVar

from healthcheck.crawl.broker import Heartbeats
from healthcheck.model.run import Item, Run
from healthcheck.model.status import Move, RunProgress, Status, Tally, WorkerStatus
from healthcheck.store import Store


async def read_status(store: Store, heartbeats: Sequence[Heartbeats]) -> Status:
    """Progress comes from the store; rates and failures come from the workers."""
    by_priority, by_run = Counter[int](), Counter[int]()
    lanes = await store.queue.lanes()
    for first, count in lanes.items():
        by_priority[first.priority] += count
        by_run[first.testrun] += count
    runs = [run for run in await store.runs.all(rechecks=True) if run.in_progress]
    workers = [worker for source in heartbeats for worker in await source.workers()]
    tallies = {run.testrun: Tally() for run in runs}
    for source in heartbeats:
        for number, tally in (await source.tallies(list(tallies))).items():
            tallies[number].add(tally)

    progress = []
    for run in runs:
        total, queued, tally = run.total or 0, by_run[run.testrun], tallies[run.testrun]
        done = await count_done(store, run, queued)
        rate = sum(worker.rates.get(run.testrun, 0) for worker in workers)
        progress.append(
            RunProgress(
                testrun=run.testrun,
                domainset=run.domainset,
                state=run.state,
                total=total,
                queued=queued,
                done=done,
                failed=tally.failed,
                requeued=tally.requeued,
                rate=rate,
                seconds_left=seconds_left(run, total - done, lanes, workers),
                waiting=await store.queue.count_in_doubt(run),
            )
        )
    return Status(dict(sorted(by_priority.items())), progress, sorted(workers, key=lambda one: one.name))


def seconds_left(
    run: Run, undone: int, lanes: Mapping[Item, int], workers: Collection[WorkerStatus]
) -> float | None:
    """What the slowest operator's lane needs, with all that will yet be deferred to it, or else the whole."""
    if not (rate := sum(worker.rates.get(run.testrun, 0) for worker in workers)):
        return None
    queued, leaving, joining = Counter[str](), defaultdict[str, float](float), defaultdict[str, float](float)
    for first, count in lanes.items():
        if first.testrun == run.testrun:
            queued[first.operator] += count
    for move, often in (each for worker in workers for each in worker.moves):
        if move.testrun == run.testrun:
            leaving[move.operator] += often
            joining[move.to] += often * (move.to != move.operator)
    shared = queued[""] / leaving[""] if leaving[""] else 0
    by_operator = (
        (queued[key] + joining[key] * shared) / often for key, often in leaving.items() if key and often
    )
    return max([max(0, undone) / rate, *by_operator])


async def count_done(store: Store, run: Run, queued: int | None = None) -> int:
    """Results do not tell while a retry runs, and the queue does not while it is being filled."""
    if run.state != "running":
        return await store.results.count(run.testrun)
    if queued is None:
        queued = await store.queue.count(run.testrun)
    return max(0, (run.total or 0) - queued)


RECENT_SECONDS = 30
K = TypeVar("K")


class Rates(Generic[K]):
    """How often each kind of event has happened lately."""

    def __init__(self) -> None:
        self._recent: dict[K, deque[tuple[float, int]]] = defaultdict(deque)

    def count(self, events: Mapping[K, int]) -> None:
        for kind, count in events.items():
            self._recent[kind].append((monotonic(), count))

    def a_second(self) -> dict[K, float]:
        now, rates = monotonic(), {}
        for kind, batches in list(self._recent.items()):
            if batches[-1][0] < now - RECENT_SECONDS:
                del self._recent[kind]
            elif len(batches) > 1:
                while batches[1][0] < now - RECENT_SECONDS:
                    batches.popleft()
                since, earlier = batches[0]
                rates[kind] = (sum(count for _, count in batches) - earlier) / (now - since)
        return rates


class Meter:
    """Counts what this process has stored."""

    def __init__(self, progress: Callable[[int], object] | None = None) -> None:
        self._progress = progress
        self._news: dict[int, Tally] = defaultdict(Tally)
        self.total = Tally()
        self.done, self.moves = Rates[int](), Rates[Move]()

    def count(self, tallies: Mapping[int, Tally]) -> None:
        self.done.count({run: tally.done for run, tally in tallies.items()})
        for run, tally in tallies.items():
            self.total.add(tally)
            self._news[run].add(tally)
            if self._progress:
                self._progress(tally.done)

    def take_news(self) -> dict[int, Tally]:
        news, self._news = self._news, defaultdict(Tally)
        return news
