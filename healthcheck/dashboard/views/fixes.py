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
from healthcheck.report.fix_list import FixList, at_operators, with_id
from healthcheck.report.fixes import Fix
from healthcheck.report.labels import of_domains
from healthcheck.report.operators import Operator, Order, operators_with
from healthcheck.report.ranking import current_id
from healthcheck.report.run_report import Page, Role, RunReport, ServerReport
from healthcheck.report.tables.connection import Sql, all_of, among

routes = Routes()


class FixesPage(Heading):
    operator: str
    labels: list[str]
    order: Order
    fixes: Page[Fix]
    waived: int  # causes that are left out


class OperatorsPage(Heading):
    labels: list[str]
    order: Order
    operators: Page[Operator]
    waived: int


class FixPage(Heading):
    labels: list[str]
    fix: Fix
    servers: list[ServerReport]
    is_waived: bool  # for all its domains, so that the fix list leaves it out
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
    found = await to_fix(visit, report, label)
    return {
        **heading(report),
        "operator": operator,
        "labels": label,
        "order": order,
        "fixes": await fix_page(found.entries(entries), order, offset, limit),
        "waived": found.waived,
    }


@routes.page(f"{RUN}/operators", "operators")
async def operators(
    visit: Visit,
    run: str,
    q: Text = "",
    label: Labels = [],  # noqa: B006
    order: Order = "domains",
    offset: Offset = 0,
    limit: Limit = 50,
) -> OperatorsPage:
    """Those who have something to fix. `q` is as the fix list's `operator`."""
    report = await visit.report(run)
    found, text = await to_fix(visit, report, label), await operator_named(report, as_stored(q))
    total, items = await operators_with(found.tables, text, order, offset, limit)
    page = Page(total, offset, items)
    return {**heading(report), "labels": label, "order": order, "operators": page, "waived": found.waived}


async def entry_of(visit: Visit, report: RunReport, id: str, labels: list[str]) -> tuple[FixList, Sql, bool]:
    """An entry of the fix list, a query of its domains, and whether all of them are waived."""
    found, which = await to_fix(visit, report, labels), with_id(current_id(id, visit.catalogue))
    entry, where = found.entries(which), found.where
    if is_waived := not (ids := await entry.ids()):
        where = of_domains(await having(visit, report, labels))
        entry = await report.entries(which, where)
        if not (ids := await entry.ids()):
            raise missing("entry in the fix list")
    return (
        entry,
        Sql("SELECT DISTINCT domain FROM causes WHERE ?", all_of(among("fix", ids), where)),
        is_waived,
    )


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
    entry, rows, is_waived = await entry_of(visit, report, id, label)
    [fix], domains = await asyncio.gather(entry.fixes(), report.page(rows, offset, limit))
    servers = await report.servers(fix.servers[:4])
    return {
        **heading(report),
        "labels": label,
        "fix": fix,
        "servers": servers,
        "is_waived": is_waived,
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
    entries = (await to_fix(visit, report, [])).entries(at_operators([found.operator]))
    shown = next((each for each in found.roles if each.key.startswith(f"{role}:")), found.roles[0])
    fixes, domains = await asyncio.gather(
        fix_page(entries, limit=5), report.domains(shown.key, offset, limit)
    )
    return {
        **heading(report),
        "server": found,
        "role": shown,
        "fixes": fixes,
        "domains": await with_verdicts(report, domains),
    }
