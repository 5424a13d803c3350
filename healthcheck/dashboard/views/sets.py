"""The sets: how each is doing, its trends, and its members."""

import asyncio
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from healthcheck.dashboard.routing import Data, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.summaries import Summarising
from healthcheck.dashboard.views.common import heading, info, latest_of
from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.report.render.charts import headlines
from healthcheck.report.run_report import Page

RECENT_RUNS = 10

routes = Routes()


@routes.page("/sets", "sets", home=True)
async def sets(visit: Visit, offset: Offset = 0, limit: Annotated[int, Meta(ge=1, le=100)] = 10) -> Data:
    found, names = await asyncio.gather(visit.runs_by_set(), visit.set_names())
    page = page_of([*found.items(), *((name, []) for name in names if name not in found)], offset, limit)
    items = await asyncio.gather(*(_overview(visit, name, runs) for name, runs in page.items))
    return {"sets": Page(page.total, offset, items)}


async def _overview(visit: Visit, name: str, runs: list[Run]) -> Data:
    run, health = latest_of(runs), None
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
        "health": health,
    }


@routes.page("/set", "set")
async def one_set(visit: Visit, name: Text) -> Data:
    size, runs = await visit.set(name)
    points, summarising = await visit.site.summaries.trend(name, runs)
    return {
        "name": name,
        "size": size,
        "runs": page_of([info(run) for run in runs], 0, RECENT_RUNS),
        "trend": [{"run": info(run), "summary": summary} for run, summary in points],
        "summarising": summarising,
    }


@routes.page("/set/domains", "members")
async def members(visit: Visit, name: Text, after: Text = "", limit: Limit = 100) -> Data:
    size, _ = await visit.set(name)
    found = await visit.store.sets.page(name, after, limit + 1)
    following = found[limit - 1].domain if len(found) > limit else None
    return {"name": name, "size": size, "members": found[:limit], "next": following}
