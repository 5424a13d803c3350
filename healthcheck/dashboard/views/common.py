"""Parts that several views give."""

import asyncio
import unicodedata
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, TypedDict

import msgspec
from msgspec import Meta, Struct

from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.to_fix import ToFix
from healthcheck.errors import BadInput
from healthcheck.importers.cells import domain_in
from healthcheck.model.run import Run, State
from healthcheck.report.coverage import Scope
from healthcheck.report.fix_list import FixList
from healthcheck.report.fixes import Fix
from healthcheck.report.history import Verdict, verdict_of
from healthcheck.report.labels import label_names, labelled
from healthcheck.report.league import OPERATORS
from healthcheck.report.operators import Order
from healthcheck.report.render.words import caveat
from healthcheck.report.run_report import Page, RunReport
from healthcheck.report.tables.connection import EVERY, Incomplete, Sql
from healthcheck.store.repositories.runs import latest

Label = Annotated[str, Meta(pattern="=", max_length=1000, description="NAME=VALUE")]
Labels = Annotated[list[Label], Meta(max_length=16)]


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
    recheck_of: int | None


class Heading(TypedDict):
    """`caveat` is empty only if the run is whole."""

    run: RunInfo
    caveat: str
    built: float


class Listed(Struct):
    domain: str
    verdict: Verdict


def info(run: Run) -> RunInfo:
    return msgspec.convert(run, RunInfo, from_attributes=True)


def heading(report: RunReport) -> Heading:
    return {"run": info(report.run), "caveat": caveat(report.run, report.summary), "built": report.built}


def label_pairs(labels: list[str]) -> list[tuple[str, str]]:
    return [(name.strip(), value.strip()) for name, _, value in (text.partition("=") for text in labels)]


async def having(visit: Visit, report: RunReport, labels: list[str]) -> Sql:
    """The condition that a domain has the labels."""
    if not labels:
        return EVERY
    return await visit.site.counts.get(
        report, ("having", *labels), lambda: labelled(report.tables, label_pairs(labels))
    )


async def to_fix(visit: Visit, report: RunReport, labels: list[str]) -> ToFix:
    return await visit.site.fix_lists.open(report, label_pairs(labels))


async def fix_page(found: FixList, order: Order = "weight", offset: int = 0, limit: int = 20) -> Page[Fix]:
    listing = found.largest if order == "domains" else found.fixes
    total, items = await asyncio.gather(found.total(), listing(limit, offset))
    return Page(total, offset, items)


async def narrowed(visit: Visit, report: RunReport, labels: list[str], operator: str) -> Sql:
    """The condition that a domain has the labels, and something for the operator to fix if one is named."""
    if operator:
        return (await to_fix(visit, report, labels)).affected_by(operator)
    return await having(visit, report, labels)


async def groupings(report: RunReport) -> list[str]:
    """What the run's domains can go by."""
    return [*OPERATORS, *await label_names(report.tables)]


async def with_verdicts(report: RunReport, page: Page[str]) -> Page[Listed]:
    results = await report.store.results.get_many(report.run.testrun, page.items)
    if len(results) < len(page.items):
        raise Incomplete
    scope = Scope(report.run, report.catalogue)
    return Page(
        page.total, page.offset, [Listed(name, verdict_of(results[name], scope)) for name in page.items]
    )


def as_stored(typed: str) -> str:
    """What a user typed, as results have it. Of a URL or a mail address, that is the name."""
    text = typed.strip()
    with suppress(ValueError):
        return str(ip_address(text.strip("[]")))
    bare = text.strip("\"'“”<>,;").replace("[.]", ".")  # a CERT writes the dots so
    for candidate in bare, bare.rpartition("@")[2]:
        with suppress(BadInput):
            return domain_in(candidate)
    return unicodedata.normalize("NFKC", text.lower())


def previous_of(run: Run, runs: list[Run]) -> Run | None:
    """The run that it is compared with, among its set's runs, which come newest first."""
    if run.recheck_of or not run.has_results:
        return None
    return next((each for each in runs if each.testrun < run.testrun and each.state == "finished"), None)


def latest_of(runs: list[Run]) -> Run | None:
    """The run that speaks for a set: the newest that is whole, or else the newest."""
    return latest(runs) or next(iter(runs), None)
