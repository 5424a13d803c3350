"""The fix list, its operators, one entry of it, and one server."""

import asyncio
from typing import Annotated

from msgspec import Meta

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import RUN, Limit, Offset, Routes, Text
from healthcheck.dashboard.search import entries_at, operator_named
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import (
    Heading,
    Labels,
    Listed,
    as_stored,
    fix_page,
    having,
    heading,
    to_fix,
    with_verdicts,
)
from healthcheck.report.fix_list import at_operators
from healthcheck.report.fixes import Fix
from healthcheck.report.labels import of_domains
from healthcheck.report.operators import Operator, Order, operators_with
from healthcheck.report.run_report import Page, Role, ServerReport

routes = Routes()


class FixesPage(Heading):
    operator: str
    labels: list[str]
    order: Order
    fixes: Page[Fix]
    waived: int  # causes that are left out


class OperatorsPage(Heading):
    order: Order
    operators: Page[Operator]


class FixPage(Heading):
    labels: list[str]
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
    order: Order = "weight",
    offset: Offset = 0,
    limit: Annotated[int, Meta(ge=1, le=200)] = 20,
) -> FixesPage:
    """`operator` is an operator's name, a part of one, or the name or address of one of its servers."""
    report = await visit.report(run)
    operator, entries = await entries_at(report, as_stored(operator))
    where, waived = await to_fix(report, label)
    page = await fix_page(visit, report, where, entries, order, offset, limit)
    return {
        **heading(report),
        "operator": operator,
        "labels": label,
        "order": order,
        "fixes": page,
        "waived": waived,
    }


@routes.page(f"{RUN}/operators", "operators")
async def operators(
    visit: Visit, run: str, q: Text = "", order: Order = "domains", offset: Offset = 0, limit: Limit = 50
) -> OperatorsPage:
    """Those who have something to fix. `q` is as the fix list's `operator`."""
    report, text = await visit.report(run), as_stored(q)
    text = (text and await operator_named(report, text)) or text
    total, items = await operators_with(await report.ranked(), text, order, offset, limit)
    return {**heading(report), "order": order, "operators": Page(total, offset, items)}


@routes.page(f"{RUN}/fix", "fix")
async def fix(
    visit: Visit,
    run: str,
    id: Text,
    label: Labels = [],  # noqa: B006
    offset: Offset = 0,
    limit: Limit = 50,
) -> FixPage:
    report = await visit.report(run)
    if (found := await report.fix(id, offset, limit, of_domains(await having(report, label)))) is None:
        raise missing("entry in the fix list")
    fix, domains = found
    servers = await asyncio.gather(*map(report.server, fix.servers[:4]))
    return {
        **heading(report),
        "labels": label,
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
    if (found := await report.server(name.lower()) or await report.server(as_stored(name))) is None:
        raise missing("server in this run")
    where, _ = await to_fix(report, [])
    shown = next((each for each in found.roles if each.key.startswith(f"{role}:")), found.roles[0])
    return {
        **heading(report),
        "server": found,
        "role": shown,
        "fixes": await fix_page(visit, report, where, at_operators([found.operator]), limit=5),
        "domains": await with_verdicts(report, await report.domains(shown.key, offset, limit)),
    }
