"""A run from its creation to its end. Each step can be killed, and taken again."""

import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import json
from msgspec.structs import replace

from healthcheck.config import Settings
from healthcheck.errors import BadInput
from healthcheck.model.run import DEFAULT_PRIORITY, MAX_PRIORITY, Item, Recheck, Run
from healthcheck.store.backends.documents import PAGE
from healthcheck.store.maintenance import claims
from healthcheck.store.maintenance.placement import Placement
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.runs import NoSuchRun, latest

# The sections that bear on results. Those that hold passwords and keys are not among them.
RECORDED = (
    "crawl",
    "net",
    "dns",
    "budget",
    "checks",
    "asn",
    "mail",
    "smtp",
    "web",
    "tls",
    "page",
    "geoip",
    "score",
)
_URL_SECRETS = re.compile(rb'(://)(?:[^"]*@)?([^"?\\]*)(?:\?(?:[^"\\]|\\.)*)?')

Progress = Callable[[int], object]


async def create(
    store: Store,
    domainset: str,
    settings: Settings,
    rule_version: str,
    priority: int = DEFAULT_PRIORITY,
    case_versions: Mapping[str, str] = {},
    version: str | None = None,
    recheck: Recheck | None = None,
) -> Run:
    """A new run, whose domains `fill` will queue."""
    if not 0 <= priority <= MAX_PRIORITY:
        raise BadInput(f"a priority is from 0 (first) to {MAX_PRIORITY}, not {priority}")
    if not (size := len(recheck.members) if recheck else await store.sets.size(domainset)):
        raise BadInput(f"there is no set {domainset!r}; `healthcheck set list` shows those that exist")
    run = Run(
        testrun=await store.runs.next_number(),
        domainset=domainset,
        queued_at=time.time(),
        state="enqueueing",
        priority=priority,
        collect=settings.crawl.collect,
        total=size,
        rule_version=rule_version,
        version=version,
        case_versions=dict(case_versions),
        settings=_recordable(settings),
        to_queue=("set",),
        claim=claims.ours(),
        recheck_of=recheck.of if recheck else None,
    )
    members = list(recheck.members.items()) if recheck else []
    for first in range(0, len(members), PAGE):
        await store.rechecks.add(str(run.testrun), dict(members[first : first + PAGE]))
    await store.run_databases.reserve(run.testrun, size)
    await store.runs.add(run)
    return run


def _recordable(settings: Settings) -> dict[str, dict[str, Any]]:
    text = json.encode({section: getattr(settings, section) for section in RECORDED})
    return json.decode(_URL_SECRETS.sub(rb"\1\2", text), type=dict[str, dict[str, Any]])


async def fill(store: Store, number: int, progress: Progress | None = None) -> Run:
    """Queue what an enqueueing run lacks, a batch at a time. Workers can start on the first batch."""

    def renew(run: Run) -> Run | None:
        return replace(run, claim=claims.ours()) if run.state == "enqueueing" else None

    run = await store.runs.change(number, renew)
    if run.state != "enqueueing":
        return run
    seen = 0
    async for looked_at, items in _to_queue(store, run):
        await store.queue.add(items)
        if (now := await store.runs.change(number, renew)).state != "enqueueing":
            if not now.in_progress:
                await store.queue.clear(number)
            return now
        seen += looked_at
        if progress:
            progress(looked_at)
    total = seen if "set" in run.to_queue else run.total

    def start(run: Run) -> Run | None:
        if run.state != "enqueueing":
            return None
        return replace(run, state="running", total=total, to_queue=(), claim=None)

    return await store.runs.change(number, start)


async def _to_queue(store: Store, run: Run) -> AsyncIterator[tuple[int, list[Item]]]:
    """For each batch, how many of the set it covers, and the items to queue."""
    number = run.testrun
    requeued = {item.domain for item in await store.queue.requeued(run)}
    if "failed" in run.to_queue:
        async for failed in store.results.failures(number):
            yield 0, [Item(one.domain, number, run.priority) for one in failed if one.domain not in requeued]
    if "set" in run.to_queue:
        begun = await store.queue.holds(number) or await store.results.count(number)
        sets, name = store.domains_of(run)
        earlier = [
            one for one in await store.runs.all() if one.domainset == run.domainset and one.has_results
        ]
        placement = Placement(store, run, latest(earlier))
        async for domains in sets.domains(name):
            done = await store.results.get_raw(number, domains) if begun else {}
            items = await placement.items(domains)
            yield (
                len(domains),
                [one for one in items if one.domain not in done and one.domain not in requeued],
            )


async def fill_abandoned(store: Store) -> list[Run]:
    """Complete each enqueue whose process has died."""
    filled = []
    for run in await store.runs.all(rechecks=True):
        if run.state == "enqueueing" and claims.is_abandoned(run):
            with suppress(NoSuchRun):
                filled.append(await fill(store, run.testrun))
    return filled


async def settle(store: Store) -> list[Run]:
    """Mark as finished the running runs with nothing in the queue and a result for each domain."""
    running = [run for run in await store.runs.all(rechecks=True) if run.state == "running"]
    queued = await store.queue.runs() if running else set()
    finished = []
    for seen in running:
        if seen.testrun not in queued:
            with suppress(NoSuchRun):
                if await store.results.count(seen.testrun) >= (seen.total or 0):
                    finished.append(await _finish(store, seen))
                else:
                    await _queue_missing(store, seen)
    return [run for run in finished if run.state == "finished"]


async def _queue_missing(store: Store, seen: Run) -> None:
    """A cluster's replica may lag, or the queue's database was lost. Queueing a domain twice does no harm.

    A set of another size is no longer the run's, so then the run can only wait for the replica.
    """
    sets, name = store.domains_of(seen)
    if await sets.size(name) == seen.total:
        reopened = replace(seen, state="enqueueing", to_queue=("set",), claim=claims.ours())
        if await store.runs.change(seen.testrun, lambda run: reopened if run == seen else None) == reopened:
            await fill(store, seen.testrun)


async def _finish(store: Store, seen: Run) -> Run:
    done = replace(seen, state="finished", finished_at=time.time())
    return await store.runs.change(seen.testrun, lambda run: done if run == seen else None)


async def cancel(store: Store, number: int) -> Run:
    """Take the run's domains off the queue, and keep the results that it has."""

    def mark(run: Run) -> Run | None:
        if run.state == "cancelled":
            return None
        if not run.in_progress:
            raise BadInput(f"run {number} is {run.state}, so there is nothing to cancel")
        return replace(run, state="cancelled", finished_at=time.time(), to_queue=(), claim=None)

    run = await store.runs.change(number, mark)
    await store.queue.clear(number)
    return run


async def retry(store: Store, number: int, progress: Progress | None = None) -> Run:
    """Queue the domains that failed and, for a cancelled run, those of its set that it never reached."""
    run = await store.runs.find(str(number))
    if not run.has_results:
        raise BadInput(f"run {number} is {run.state}; enqueue its set again instead")
    if run.state == "running":
        raise BadInput(f"run {number} is in progress; retry it when it has ended")
    if run.state == "cancelled" and not await store.sets.size(run.domainset):
        raise BadInput(f"run {number} cannot be completed, since its set {run.domainset!r} is gone")
    if run.state == "finished" and not await anext(store.results.failures(number), None):
        return run
    if run.state != "enqueueing":
        reopened = replace(
            run,
            state="enqueueing",
            finished_at=None,
            retried_at=time.time(),
            to_queue=("failed", "set") if run.state == "cancelled" else ("failed",),
            claim=claims.ours(),
        )
        await store.runs.change(number, lambda now: reopened if now == run else None)
    return await fill(store, number, progress)
