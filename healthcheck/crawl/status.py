"""How far a crawl has come: the counts of one process, and the status of all runs and workers."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from time import monotonic

from healthcheck.crawl.broker import Heartbeats
from healthcheck.model.run import Run
from healthcheck.model.status import RunProgress, Status, Tally
from healthcheck.store import Store


async def read_status(store: Store, heartbeats: Sequence[Heartbeats]) -> Status:
    """Progress comes from the store; rates and failures come from the workers."""
    by_priority, by_run = Counter[int](), Counter[int]()
    for (priority, number), count in (await store.queue.counts()).items():
        by_priority[priority] += count
        by_run[number] += count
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
                seconds_left=max(0, total - done) / rate if rate else None,
                waiting=await store.queue.count_in_doubt(run),
            )
        )
    return Status(dict(sorted(by_priority.items())), progress, sorted(workers, key=lambda one: one.name))


async def count_done(store: Store, run: Run, queued: int | None = None) -> int:
    """Results do not tell while a retry runs, and the queue does not while it is being filled."""
    if run.state != "running":
        return await store.results.count(run.testrun)
    if queued is None:
        queued = await store.queue.count(run.testrun)
    return max(0, (run.total or 0) - queued)


RECENT_SECONDS = 30


class Meter:
    """Counts what this process has stored."""

    def __init__(self, progress: Callable[[int], object] | None = None) -> None:
        self._progress = progress
        self._news: dict[int, Tally] = defaultdict(Tally)
        self._recent: dict[int, deque[tuple[float, int]]] = defaultdict(deque)
        self.total = Tally()

    def count(self, tallies: Mapping[int, Tally]) -> None:
        for run, tally in tallies.items():
            self.total.add(tally)
            self._news[run].add(tally)
            self._recent[run].append((monotonic(), tally.done))
            if self._progress:
                self._progress(tally.done)

    def take_news(self) -> dict[int, Tally]:
        news, self._news = self._news, defaultdict(Tally)
        return news

    def rates(self) -> dict[int, float]:
        """Domains a second in each run, lately."""
        now, rates = monotonic(), {}
        for run, batches in list(self._recent.items()):
            if batches[-1][0] < now - RECENT_SECONDS:
                del self._recent[run]
            elif len(batches) > 1:
                while batches[1][0] < now - RECENT_SECONDS:
                    batches.popleft()
                since, earlier = batches[0]
                rates[run] = (sum(done for _, done in batches) - earlier) / (now - since)
        return rates
