"""Parts that several views give."""

import msgspec
from msgspec import Struct

from healthcheck.dashboard.routing import Data
from healthcheck.model.run import Run, State
from healthcheck.report.coverage import Scope
from healthcheck.report.history import Verdict, verdict_of
from healthcheck.report.render.words import caveat
from healthcheck.report.run_report import Page, RunReport
from healthcheck.report.tables.connection import Incomplete
from healthcheck.store.repositories.runs import latest


class RunInfo(Struct):
    """A run without its settings and its claim, which tell of the installation."""

    testrun: int
    domainset: str
    state: State
    queued_at: float
    finished_at: float | None
    total: int | None
    priority: int
    collect: tuple[str, ...]
    gaps: tuple[str, ...]
    rule_version: str | None
    in_progress: bool
    has_results: bool


class Listed(Struct):
    domain: str
    verdict: Verdict


def info(run: Run) -> RunInfo:
    return msgspec.convert(run, RunInfo, from_attributes=True)


def heading(report: RunReport) -> Data:
    return {"run": info(report.run), "caveat": caveat(report.run, report.summary), "built": report.built}


async def with_verdicts(report: RunReport, page: Page[str]) -> Page[Listed]:
    results = await report.store.results.get_many(report.run.testrun, page.items)
    if len(results) < len(page.items):
        raise Incomplete
    scope = Scope(report.run, report.catalogue)
    return Page(
        page.total, page.offset, [Listed(name, verdict_of(results[name], scope)) for name in page.items]
    )


def latest_of(runs: list[Run]) -> Run | None:
    """The run that speaks for a set: the newest that is whole, or else the newest."""
    return latest(runs) or next(iter(runs), None)
