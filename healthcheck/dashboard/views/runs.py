"""Runs: their figures and the domains behind each, and starting and cancelling them."""

from collections.abc import Hashable
from typing import TypedDict

from healthcheck.dashboard.refusal import Refusal, missing
from healthcheck.dashboard.rendering import url
from healthcheck.dashboard.routing import RUN, Done, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.search import domains_named
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import (
    Heading,
    Labels,
    Listed,
    RunInfo,
    as_stored,
    fix_page,
    groupings,
    having,
    heading,
    info,
    label_pairs,
    narrowed,
    previous_of,
    to_fix,
    with_verdicts,
)
from healthcheck.dashboard.views.sets import one_set
from healthcheck.dashboard.views.status import status
from healthcheck.model.run import DEFAULT_PRIORITY
from healthcheck.report.fixes import Fix
from healthcheck.report.league import League, league
from healthcheck.report.render.charts import headlines
from healthcheck.report.run_report import Page, RunReport, behind
from healthcheck.report.summary import Row, Summary
from healthcheck.report.tables.connection import Sql, all_of
from healthcheck.services import runs
from healthcheck.store.repositories.runs import IN_PROGRESS, latest

routes = Routes()


class RunList(TypedDict):
    set: str | None
    runs: Page[RunInfo]


class RunPage(Heading):
    labels: list[str]
    summary: Summary
    fixes: Page[Fix] | None
    league: League | None
    previous: int | None  # the run that `diff` compares it with
    rechecks: list[int]


class LeaguePage(Heading):
    labels: list[str]
    groupings: list[str]
    league: League


class DomainsPage(Heading):
    labels: list[str]
    figure: str | None
    value: str
    row: Row | None
    domains: Page[Listed]


class OneRun(TypedDict):
    run: RunInfo


@routes.page("/runs", "runs")
async def list_runs(visit: Visit, set: Text | None = None, offset: Offset = 0, limit: Limit = 50) -> RunList:
    return {"set": set, "runs": page_of([info(run) for run in await visit.runs(set)], offset, limit)}


@routes.page(RUN, "run")
async def one_run(visit: Visit, run: str, by: Text = "", label: Labels = []) -> RunPage:  # noqa: B006
    """The figures of the domains with the `label`s, and a league table `by` a label or an operator."""
    report = await visit.report(run)
    previous = previous_of(report.run, await visit.runs(report.run.domainset))
    summary, fixes, every = report.summary, None, await visit.store.runs.all(rechecks=True)
    if label:
        summary = await _summary_of(visit, report, label)
    if report.run.has_results:
        fixes = await fix_page((await to_fix(visit, report, label)).entries(), limit=3)
    return {
        **heading(report),
        "labels": label,
        "summary": summary,
        "fixes": fixes,
        "league": await _league(visit, report, by, label, brief=False) if by else None,
        "previous": previous.testrun if previous else None,
        "rechecks": [each.testrun for each in every if each.recheck_of == report.run.testrun],
    }


@routes.page(f"{RUN}/league", "league_table")
async def league_table(visit: Visit, run: str, by: Text = "", label: Labels = []) -> LeaguePage:  # noqa: B006
    """`by` is one of the `groupings`, by default the first. Groups have only the main figures."""
    report = await visit.report(run)
    choices = await groupings(report)
    found = await _league(visit, report, by or choices[0], label, brief=True)
    return {**heading(report), "labels": label, "groupings": choices, "league": found}


async def _summary_of(visit: Visit, report: RunReport, labels: list[str]) -> Summary:
    """A label's whole league table has the figures of its largest groups, if it has been made."""
    where, [(name, value), *others] = await having(visit, report, labels), label_pairs(labels)
    table: League | None = visit.site.counts.peek(report, await _league_key(visit, report, name, [], False))
    group = table.groups.get(value) if table and not others else None

    async def work() -> Summary:
        if group:
            size = await report.tables.value("SELECT count(*) FROM domains WHERE ?", where)
            if size == group.domains:  # or else the value has other spellings too
                return group
        return await report.summary_of(where)

    return await visit.site.counts.get(report, ("summary", *labels), work, slow=group is None)


async def _league_key(visit: Visit, report: RunReport, by: str, labels: list[str], brief: bool) -> Hashable:
    previous = previous_of(report.run, await visit.runs(report.run.domainset))
    return "league", previous and (await visit.site.summaries.open(previous)).built, by, brief, *labels


async def _league(visit: Visit, report: RunReport, by: str, labels: list[str], brief: bool) -> League:
    return await visit.site.counts.get(
        report,
        await _league_key(visit, report, by, labels, brief),
        lambda: league(visit.site.summaries.reports, report, by, label_pairs(labels), brief=brief),
        slow=not brief,
    )


@routes.page(f"{RUN}/domains", "domains")
async def domains(
    visit: Visit,
    run: str,
    key: Text = "",
    q: Text = "",
    operator: Text = "",
    label: Labels = [],  # noqa: B006
    offset: Offset = 0,
    limit: Limit = 50,
) -> DomainsPage:
    """Those behind a figure's row, or else those whose names hold some text. An `operator` narrows them."""
    report = await visit.report(run)
    name, _, value = key.partition(":")
    title, row, where = None, None, await narrowed(visit, report, label, operator)
    if not key:
        found = await domains_named(report, as_stored(q), where, offset, limit)
    elif figure := report.summary.figures.get(name):
        found = await report.page(Sql("FROM domains WHERE ?", all_of(behind(key), where)), offset, limit)
        headline = (each for each in headlines(report.summary) if each.key == key)
        title, row = figure.title, figure.row(value) or next(headline, None)
    else:
        raise missing("figure")
    listed = await with_verdicts(report, found)
    return {
        **heading(report),
        "labels": label,
        "figure": title,
        "value": value,
        "row": row,
        "domains": listed,
    }


@routes.action("/set/enqueue", one_set)
async def enqueue(visit: Visit, name: Text, priority: int = DEFAULT_PRIORITY) -> Done[OneRun]:
    visit.require_operator(name)
    if priority < DEFAULT_PRIORITY and not visit.visitor.is_admin:
        raise Refusal(403, f"only an administrator may go ahead of priority {DEFAULT_PRIORITY}")
    site, session = visit.site, visit.visitor.session
    async with site.enqueueing:
        _, earlier = await visit.set(name)
        if (run := latest(earlier, IN_PROGRESS)) is None or not run.in_progress:
            run = await runs.create(visit.store, visit.settings, name, priority)
            site.starters[name] = run.testrun, session
            site.background.start(runs.fill(visit.store, run), f"queueing run {run.testrun}")
        elif not session or site.starters.get(name) != (run.testrun, session):  # or else it is a double click
            raise Refusal(409, f"run {run.testrun} of this set is in progress; let it end, or cancel it")
    return Done({"run": info(run)}, url("/status", started=run.testrun), "")


@routes.action(f"{RUN}/cancel", status)
async def cancel(visit: Visit, run: str) -> Done[OneRun]:
    found = await visit.run(run, prefer=IN_PROGRESS)
    visit.require_operator(found.domainset)
    cancelled = await runs.cancel(visit.store, found)
    return Done(
        {"run": info(cancelled)}, "/status", f"Run {found.testrun} is cancelled. Its results are kept."
    )
