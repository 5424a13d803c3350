"""The fix list, one entry of it, and one server."""

import asyncio
from typing import Annotated

from msgspec import Meta

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import RUN, Limit, Offset, Routes, Text
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import Heading, Labels, Listed, having, heading, with_verdicts
from healthcheck.report.fixes import Fix
from healthcheck.report.followup.selection import Selection
from healthcheck.report.labels import of_domains
from healthcheck.report.run_report import Page, Role, ServerReport
from healthcheck.report.tables.connection import all_of
from healthcheck.services.followup import choose

routes = Routes()


class FixesPage(Heading):
    operator: str
    labels: list[str]
    fixes: Page[Fix]
    waived: int  # causes that are left out


class FixPage(Heading):
    fix: Fix
    servers: list[ServerReport]
    domains: Page[Listed]


class ServerPage(Heading):
    server: ServerReport
    role: Role
    fixes: Page[Fix]
    domains: Page[Listed]


@routes.page(f"{RUN}/fixes", "fixes")
async def fixes(
    visit: Visit,
    run: str,
    operator: Text = "",
    label: Labels = [],  # noqa: B006
    offset: Offset = 0,
    limit: Annotated[int, Meta(ge=1, le=200)] = 20,
) -> FixesPage:
    report, operator = await visit.report(run), operator.strip().lower()
    where, waived = await choose(report, Selection())
    where = all_of(where, of_domains(await having(report, label)))
    found = await report.fixes(offset, limit, operator, where)
    return {**heading(report), "operator": operator, "labels": label, "fixes": found, "waived": waived}


@routes.page(f"{RUN}/fix", "fix")
async def fix(visit: Visit, run: str, id: Text, offset: Offset = 0, limit: Limit = 50) -> FixPage:
    report = await visit.report(run)
    if (found := await report.fix(id, offset, limit)) is None:
        raise missing("entry in the fix list")
    fix, domains = found
    servers = await asyncio.gather(*map(report.server, fix.servers[:4]))
    return {
        **heading(report),
        "fix": fix,
        "servers": [server for server in servers if server],  # a finding may name one that no domain uses
        "domains": await with_verdicts(report, domains),
    }


@routes.page(f"{RUN}/server", "server")
async def server(
    visit: Visit, run: str, name: Text, role: Text = "", offset: Offset = 0, limit: Limit = 50
) -> ServerPage:
    """`role` is a figure, such as "mail-servers". By default it is the first that has the server."""
    report = await visit.report(run)
    if (found := await report.server(name.lower())) is None:
        raise missing("server in this run")
    shown = next((each for each in found.roles if each.key.startswith(f"{role}:")), found.roles[0])
    return {
        **heading(report),
        "server": found,
        "role": shown,
        "fixes": await report.fixes(limit=5, operator=found.operator),
        "domains": await with_verdicts(report, await report.domains(shown.key, offset, limit)),
    }
