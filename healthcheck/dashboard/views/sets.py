"""The sets: how each is doing, its trends, and its members."""

import asyncio
from contextlib import suppress
from typing import Annotated, TypedDict

from msgspec import Meta

from healthcheck.dashboard.routing import Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import Heading, RunInfo, heading, info, latest_of, previous_of
from healthcheck.dashboard.views.diff import compared
from healthcheck.dashboard.waiting import Summarising
from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.report.changes import Kind
from healthcheck.report.render.charts import comparable_runs, headlines
from healthcheck.report.run_report import Page
from healthcheck.report.summary import Figure, Row, Summary
from healthcheck.store.repositories.sets import Member

RECENT_RUNS = 10

routes = Routes()


class SetHealth(Heading):
    levels: Figure
    headlines: list[Row]


class SetOverview(TypedDict):
    name: str
    size: int
    runs: int
    in_progress: list[int]
    latest: RunInfo | None
    previous: int | None  # the run that the latest is compared with
    health: SetHealth | None


class SetsPage(TypedDict):
    sets: Page[SetOverview]


class TrendPoint(TypedDict):
    run: RunInfo
    summary: Summary


class LastChange(TypedDict):
    """`domains` is as in a diff, and null while the runs are being compared."""

    before: int
    after: int
    domains: dict[Kind, int] | None


class SetPage(TypedDict):
    name: str
    size: int
    runs: Page[RunInfo]
    trend: list[TrendPoint]
    comparable: list[int]
    summarising: list[int]
    change: LastChange | None  # null without two finished runs


class MembersPage(TypedDict):
    name: str
    size: int
    members: list[Member]
    next: str | None


@routes.page("/sets", "sets", home=True)
async def sets(visit: Visit, offset: Offset = 0, limit: Annotated[int, Meta(ge=1, le=100)] = 10) -> SetsPage:
    found, names = await asyncio.gather(visit.runs_by_set(), visit.set_names())
    page = page_of([*found.items(), *((name, []) for name in names if name not in found)], offset, limit)
    items = await asyncio.gather(*(_overview(visit, name, runs) for name, runs in page.items))
    return {"sets": Page(page.total, offset, items)}


async def _overview(visit: Visit, name: str, runs: list[Run]) -> SetOverview:
    run = latest_of(runs)
    previous = run and previous_of(run, runs)
    health: SetHealth | None = None
    with suppress(Summarising, BadInput):  # an archived run may have no summary
        if run:
            report = await visit.site.summaries.open(run, hurried=True)
            levels = report.summary.figures["worst-level"]
            health = {**heading(report), "levels": levels, "headlines": headlines(report.summary)}
    return {
        "name": name,
        "size": await visit.store.sets.size(name),
        "runs": len(runs),
        "in_progress": [run.testrun for run in runs if run.in_progress],
        "latest": info(run) if run else None,
        "previous": previous.testrun if previous else None,
        "health": health,
    }


@routes.page("/set", "set")
async def one_set(visit: Visit, name: Text) -> SetPage:
    size, runs = await visit.set(name)
    points, summarising = await visit.site.summaries.trend(name, runs)
    return {
        "name": name,
        "size": size,
        "runs": page_of([info(run) for run in runs], 0, RECENT_RUNS),
        "trend": [{"run": info(run), "summary": summary} for run, summary in points],
        "comparable": comparable_runs(points),
        "summarising": summarising,
        "change": await _last_change(visit, runs),
    }


async def _last_change(visit: Visit, runs: list[Run]) -> LastChange | None:
    finished = [run for run in runs if run.state == "finished"]
    if len(finished) < 2:
        return None
    change: LastChange = {"before": finished[1].testrun, "after": finished[0].testrun, "domains": None}
    with suppress(Summarising):
        later, earlier = [await visit.site.summaries.open(run) for run in finished[:2]]
        change["domains"] = (await compared(visit, earlier, later))[1].domains
    return change


@routes.page("/set/domains", "members")
async def members(visit: Visit, name: Text, after: Text = "", limit: Limit = 100) -> MembersPage:
    size, _ = await visit.set(name)
    found = await visit.store.sets.page(name, after, limit + 1)
    following = found[limit - 1].domain if len(found) > limit else None
    return {"name": name, "size": size, "members": found[:limit], "next": following}
