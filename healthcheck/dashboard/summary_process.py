"""Folds a run in a process of its own, which takes neither time nor memory from the pages."""

import asyncio
import pickle
import sys
from contextlib import suppress

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import HealthcheckError, Unavailable
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.index import Index
from healthcheck.report.reports import Reports
from healthcheck.report.run_report import RunReport
from healthcheck.report.summary import Summary
from healthcheck.services.stores import open_store
from healthcheck.store import Store

# An ended run's report is left in the store, so nothing comes back.
Outcome = tuple[Summary, Index, float] | HealthcheckError | None


async def fold_elsewhere(
    store: Store, settings: StoreSettings, catalogue: Catalogue, run: Run
) -> RunReport | None:
    """Gives the report of a run in progress, and stores that of an ended one."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, start_new_session=True
    )
    try:
        output, _ = await child.communicate(pickle.dumps((settings, catalogue, run)))
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        raise Unavailable(
            f"the process that summarised run {run.testrun} ended with status {child.returncode}"
        )
    outcome: Outcome = pickle.loads(output)
    if isinstance(outcome, HealthcheckError):
        raise outcome
    return RunReport(store, catalogue, run, *outcome) if outcome else None


async def _fold(settings: StoreSettings, catalogue: Catalogue, run: Run) -> Outcome:
    try:
        async with open_store(settings, reading=True) as store:
            report = await Reports(store, catalogue).open(run)
    except HealthcheckError as error:
        return Unavailable(str(error))
    return (report.summary, report.index, report.built) if run.in_progress else None


if __name__ == "__main__":
    pickle.dump(asyncio.run(_fold(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
