from collections import Counter
from collections.abc import Sequence

from healthcheck.crawl.broker import Roster
from healthcheck.model.run import Run
from healthcheck.model.status import RunProgress, Status, Tally
from healthcheck.store import Store


async def read_status(store: Store, rosters: Sequence[Roster]) -> Status:
    """Progress comes from the store; rates and failures come from the workers."""
    by_priority, by_run = Counter[int](), Counter[int]()
    for (priority, number), count in (await store.queue.counts()).items():
        by_priority[priority] += count
        by_run[number] += count
    runs = [run for run in await store.runs.all() if run.in_progress]
    workers = [worker for roster in rosters for worker in await roster.workers()]
    tallies = {run.testrun: Tally() for run in runs}
    for roster in rosters:
        for number, tally in (await roster.tallies(list(tallies))).items():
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
