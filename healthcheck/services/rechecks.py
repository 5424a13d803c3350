"""Rechecks: examining some of a run's domains again, to learn which of their faults still hold."""

from typing import Literal, NamedTuple

from healthcheck.config import Settings
from healthcheck.crawl.local.lock import WorkerLock
from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.run import Recheck, Run
from healthcheck.report.followup.selection import Selection
from healthcheck.report.run_report import RunReport
from healthcheck.report.tables.connection import Sql, relation
from healthcheck.services import followup, runs
from healthcheck.store import Store

PRIORITY = 0


class Rechecked(NamedTuple):
    domain: str
    cause: str
    level: Level
    outcome: Literal["holds", "gone", "unmeasured"]


async def choose(report: RunReport, selection: Selection) -> tuple[list[tuple[str, str, str]], Recheck]:
    """The run's chosen causes that are not waived, as domain, cause and level; and their domains."""
    run = report.run
    if run.in_progress:
        raise BadInput(f"run {run.testrun} is in progress; recheck it when it has ended")
    rows = Sql("FROM causes WHERE ?", (await followup.choose(report, selection))[0])
    query = "SELECT domain, cause, arg_max(level, severity(level)) ? GROUP BY domain, cause"
    causes = await report.tables.rows(query, rows)
    members = await report.tables.rows(
        "SELECT domain, labels FROM domains WHERE domain IN (SELECT domain ?)", rows
    )
    return causes, Recheck(run.testrun, dict(members))


async def start(store: Store, settings: Settings, of: Run, recheck: Recheck) -> Run:
    """A run that daemons take before all else, once it is filled."""
    return await runs.create(store, settings, of.domainset, PRIORITY, recheck)


async def has_daemon(store: Store, settings: Settings) -> bool:
    try:
        for name in "daemon", "fleet":
            await WorkerLock(store, name, settings.crawl.lease, "{}").require_free()
    except BadInput:
        return True
    return False


async def outcomes(
    store: Store, catalogue: Catalogue, number: int, causes: list[tuple[str, str, str]]
) -> list[Rechecked]:
    ledger = await followup.open_ledger(store, catalogue, await store.runs.find(str(number)))
    query = """SELECT domain, cause, chosen.level,
            CASE WHEN last_run >= ? THEN 'holds' WHEN fixed IS NOT NULL THEN 'gone'
                ELSE 'unmeasured' END AS outcome
        FROM ? AS chosen LEFT JOIN (FROM ledger WHERE rank = 1) USING (domain, cause)
        ORDER BY severity(chosen.level) DESC, cause, domain"""
    chosen = relation(causes, domain="VARCHAR", cause="VARCHAR", level="VARCHAR")
    return [Rechecked(*row) for row in await ledger.tables.rows(query, number, chosen)]
