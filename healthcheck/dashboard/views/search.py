"""Domains and servers by a part of their names, in each set's latest run."""

import asyncio
from typing import Annotated, TypedDict

from msgspec import Meta

from healthcheck.dashboard.routing import RUN, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.search import domains_named, servers_named
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import (
    Heading,
    Listed,
    RunInfo,
    as_stored,
    heading,
    info,
    latest_of,
    with_verdicts,
)
from healthcheck.dashboard.waiting import Summarising
from healthcheck.model.run import Run
from healthcheck.names import lineage
from healthcheck.report.run_report import Page
from healthcheck.report.tables.connection import EVERY

SHOWN = 10  # domains, and servers, of each set
ANCESTORS = 4  # of a name, in which a result is looked for, from the second level down

routes = Routes()


class Exact(TypedDict):
    domain: str
    run: int


class Unexamined(TypedDict):
    domain: str
    set: str


class Found(TypedDict):
    """The lists are null while the run is being summarised."""

    run: RunInfo
    domains: Page[Listed] | None
    servers: list[str] | None  # the largest
    server_count: int | None


class ServersPage(Heading):
    servers: Page[str]


class SearchPage(TypedDict):
    q: str
    exact: Exact | None
    unexamined: Unexamined | None
    sets: Page[Found]


@routes.page("/search", "search")
async def search(
    visit: Visit, q: Text = "", offset: Offset = 0, limit: Annotated[int, Meta(ge=1, le=20)] = 5
) -> SearchPage:
    """`exact` is the newest result for that name, or else for the nearest domain above it, in any run."""
    text = as_stored(q)
    sets = await visit.runs_by_set() if text else {}
    kept = [[run for run in runs if run.has_results] for runs in sets.values()]
    page = page_of(list(filter(None, map(latest_of, kept))), offset, limit)
    exact = await _exact(visit, text, [run.testrun for runs in kept for run in runs])
    return {
        "q": text,
        "exact": exact,
        "unexamined": None if exact else await _member(visit, text),
        "sets": Page(
            page.total, offset, await asyncio.gather(*(_within(visit, run, text) for run in page.items))
        ),
    }


@routes.page(f"{RUN}/servers", "servers")
async def servers(visit: Visit, run: str, q: Text = "", offset: Offset = 0, limit: Limit = 50) -> ServersPage:
    """Those whose names or addresses hold some text, the largest first."""
    report = await visit.report(run)
    return {**heading(report), "servers": await servers_named(report.tables, as_stored(q), offset, limit)}


async def _exact(visit: Visit, text: str, runs: list[int]) -> Exact | None:
    for name in text, *lineage(text)[1:-2][-ANCESTORS:]:
        if results := await visit.store.results.history(name, runs):
            return {"domain": name, "run": results[-1].testrun}
    return None


async def _member(visit: Visit, text: str) -> Unexamined | None:
    names = lineage(text)[:-2][-ANCESTORS:] if text else []
    for domainset in await visit.set_names() if names else ():
        if members := await visit.store.sets.labels(domainset, names):
            return {"domain": max(members, key=len), "set": domainset}
    return None


async def _within(visit: Visit, run: Run, text: str) -> Found:
    try:
        report = await visit.site.summaries.open(run)
    except Summarising:
        return {"run": info(run), "domains": None, "servers": None, "server_count": None}
    domains, servers = await asyncio.gather(
        domains_named(report, text, EVERY, 0, SHOWN), servers_named(report.tables, text, 0, SHOWN)
    )
    return {
        "run": info(run),
        "domains": await with_verdicts(report, domains),
        "servers": servers.items,
        "server_count": servers.total,
    }
