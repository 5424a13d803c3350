"""Runs: queueing, following, cancelling, retrying, archiving and deleting them."""

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from healthcheck.config import Settings
from healthcheck.crawl.status import count_done
from healthcheck.crawl.tasks import Backoff
from healthcheck.errors import Unavailable
from healthcheck.importers.progress import ProgressReporter
from healthcheck.model.run import DEFAULT_PRIORITY, Recheck, Run
from healthcheck.services import Confirm
from healthcheck.store import Store
from healthcheck.store.maintenance import lifecycle, retention

if TYPE_CHECKING:
    from healthcheck.report.reports import Reports

POLL_SECONDS = 1
SILENT = ProgressReporter()


async def create(
    store: Store,
    settings: Settings,
    domainset: str,
    priority: int = DEFAULT_PRIORITY,
    recheck: Recheck | None = None,
) -> Run:
    """A run whose domains are still to be queued, by `fill` or else by a daemon."""
    from healthcheck.engine import gather
    from healthcheck.report.score import score_version

    rules, cases = f"{gather.rule_version()}.{score_version(settings.score)}", gather.case_versions(settings)
    return await lifecycle.create(
        store, domainset, settings, rules, priority, cases, gather.version(), recheck
    )


async def fill(store: Store, run: Run, reporter: ProgressReporter = SILENT) -> Run:
    """Queue the run's domains."""
    with reporter.progress(f"Queueing run {run.testrun}", run.total, "domains") as advance:
        run = await lifecycle.fill(store, run.testrun, advance)
    await store.labels.freeze(run.domainset)  # now, so that its first report need not
    return run


async def follow(store: Store, run: Run) -> AsyncIterator[int]:
    """How many of the run's domains are done: at once, and then each second until it has finished."""

    async def look() -> tuple[Run, int]:
        now = await store.runs.find(str(run.testrun))
        return now, await count_done(store, now)

    backoff = Backoff()
    while True:
        now, done = await backoff.persist(look)
        yield done
        if not now.in_progress:
            break
        await asyncio.sleep(POLL_SECONDS)
    require_finished(now)


def require_finished(run: Run) -> None:
    if run.state == "cancelled":
        raise Unavailable(f"run {run.testrun} was cancelled; `healthcheck run retry` queues the rest again")


async def cancel(store: Store, run: Run) -> Run:
    return await lifecycle.cancel(store, run.testrun)


async def retry(store: Store, run: Run, reporter: ProgressReporter) -> bool:
    """Queue the domains that failed or were never reached, and say whether there were any."""
    with reporter.progress("Enqueueing", run.total, "domains") as advance:
        return await lifecycle.retry(store, run.testrun, advance) != run


async def archive(
    store: Store, run: Run, reports: "Reports", confirm: Confirm, reporter: ProgressReporter
) -> None:
    """Keep the run's summary and its set's ledger, and drop its results."""
    from healthcheck.services.followup import keep_ledger

    results = await _agree_to_drop(store, run, "Archive {run}, keeping only a summary of {results}?", confirm)
    report = await reports.open(run)  # stores the summary, unless it is there
    await keep_ledger(store, report.catalogue, run)
    with reporter.progress("Archiving", results, "results") as advance:
        await retention.drop(store, run, "archiving", advance)


async def delete(store: Store, run: Run, confirm: Confirm, reporter: ProgressReporter) -> None:
    results = await _agree_to_drop(store, run, "Delete {run}, with its summary and {results}?", confirm)
    with reporter.progress("Deleting", results, "results") as advance:
        await retention.drop(store, run, "deleting", advance)


async def _agree_to_drop(store: Store, run: Run, question: str, confirm: Confirm) -> int:
    """The number of results that will go."""
    retention.require_ended(run)
    results = await store.results.count(run.testrun)
    confirm(question.format(run=f"run {run.testrun} of {run.domainset}", results=f"its {results:,} results"))
    return results
