"""Domains and servers by a part of their names, in each set's latest run."""

import asyncio
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, TypedDict

from msgspec import Meta

from healthcheck.dashboard.routing import Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.summaries import Summarising
from healthcheck.dashboard.views.common import Listed, RunInfo, info, latest_of, with_verdicts
from healthcheck.errors import BadInput
from healthcheck.importers.cells import domain_in
from healthcheck.model.run import Run
from healthcheck.report.run_report import Page
from healthcheck.report.search import domains_named, servers_named
from healthcheck.report.tables.connection import EVERY

SHOWN = 10  # domains, and servers, of each set

routes = Routes()


class Exact(TypedDict):
    domain: str
    run: int


class Found(TypedDict):
    """The lists are null while the run is being summarised."""

    run: RunInfo
    domains: Page[Listed] | None
    servers: list[str] | None


class SearchPage(TypedDict):
    q: str
    exact: Exact | None
    sets: Page[Found]


@routes.page("/search", "search")
async def search(
    visit: Visit, q: Text = "", offset: Offset = 0, limit: Annotated[int, Meta(ge=1, le=20)] = 5
) -> SearchPage:
    """`exact` is the newest result for that very name, in whichever run."""
    text = _as_stored(visit, q.strip())
    sets = await visit.runs_by_set() if text else {}
    kept = [[run for run in runs if run.has_results] for runs in sets.values()]
    page = page_of(list(filter(None, map(latest_of, kept))), offset, limit)
    results = await visit.store.results.history(text, [run.testrun for runs in kept for run in runs])
    return {
        "q": text,
        "exact": {"domain": text, "run": results[-1].testrun} if results else None,
        "sets": Page(
            page.total, offset, await asyncio.gather(*(_within(visit, run, text) for run in page.items))
        ),
    }


def _as_stored(visit: Visit, text: str) -> str:
    with suppress(ValueError):
        return str(ip_address(text))
    with suppress(BadInput):
        return domain_in(text)
    return text.lower()


async def _within(visit: Visit, run: Run, text: str) -> Found:
    try:
        report = await visit.site.summaries.open(run)
    except Summarising:
        return {"run": info(run), "domains": None, "servers": None}
    domains, servers = await asyncio.gather(
        domains_named(report, text, EVERY, 0, SHOWN), servers_named(report.tables, text, 0, SHOWN)
    )
    return {"run": info(run), "domains": await with_verdicts(report, domains), "servers": servers.items}
