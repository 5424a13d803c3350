"""Archiving and deleting runs. A run is marked first, so that half a run never looks whole."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.store.maintenance import claims
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.runs import NoSuchRun

Job = Literal["archiving", "deleting"]

# In each of these shared databases, the ids of a run's documents start with its number and a hyphen.
PER_DOMAIN = ("index", "labels", "", "nameserver", "recheck")
DROPPED = {"archiving": PER_DOMAIN, "deleting": ("summary", *PER_DOMAIN)}


def require_ended(run: Run) -> None:
    if run.in_progress:
        raise BadInput(
            f"run {run.testrun} is in progress; let it end, or `healthcheck run cancel {run.testrun}` first"
        )


async def drop(store: Store, seen: Run, job: Job, progress: Callable[[int], object] | None = None) -> None:
    """Archive or delete the run, unless it has gathered more since it was `seen`.

    Archiving keeps the summary that is stored, so the caller makes sure of one first.
    """
    total = seen.total or await store.results.count(seen.testrun)  # Perl recorded none

    def mark(run: Run) -> Run | None:
        require_ended(run)
        if run.finished_at != seen.finished_at:
            raise BadInput(f"run {run.testrun} was retried meanwhile, and is left as it is")
        return replace(
            run, state="deleting" if run.state == "deleting" else job, total=total, claim=claims.ours()
        )

    await _carry_out(store, await store.runs.change(seen.testrun, mark), progress)


async def finish_abandoned(store: Store) -> None:
    for run in await store.runs.all(rechecks=True):
        if run.state in DROPPED and claims.is_abandoned(run):
            await _carry_out(store, run)


async def _carry_out(store: Store, marked: Run, progress: Callable[[int], object] | None = None) -> None:
    number, renew_at = marked.testrun, 0.0

    def renew(run: Run) -> Run | None:
        return replace(run, claim=claims.ours()) if run.state in DROPPED else None

    def archived(run: Run) -> Run | None:
        return replace(run, state="archived", claim=None) if run.state == "archiving" else None

    with suppress(NoSuchRun):  # another process has deleted it
        await store.queue.clear(number)
        shutil.rmtree(store.cache / str(number), ignore_errors=True)
        await store.run_databases.drop(number)
        for name in DROPPED[marked.state]:
            async for count in store.database(name).delete_range(f"{number}-"):
                if time.monotonic() > renew_at:
                    await store.runs.change(number, renew)
                    renew_at = time.monotonic() + claims.STALE_SECONDS / 4
                if progress and not name:
                    progress(count)
        if marked.state == "deleting":
            await store.runs.remove(number)
        else:
            await store.runs.change(number, archived)
