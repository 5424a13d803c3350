"""A run's domains, servers and operators, by what a user typed."""

from healthcheck.model.operators import operator_of
from healthcheck.names import lineage
from healthcheck.report.fix_list import at_operators, at_operators_with
from healthcheck.report.run_report import Page, RunReport
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of, among


def named(text: str) -> Sql:
    """The condition that a domain's name holds the text, in either form, or that the text lies below it."""
    if not text:
        return EVERY
    holds = Sql("contains(domain, ?) OR contains(unicode, ?)", text, text)
    return Sql("? OR ?", holds, among("domain", lineage(text)[1:-2]))


async def domains_named(report: RunReport, text: str, where: Sql, offset: int, limit: int) -> Page[str]:
    """In order, but first the one that the text is."""
    rows = Sql("FROM domains WHERE ? ORDER BY domain <> ?, domain", all_of(named(text), where), text)
    return await report.page(rows if text or where is not EVERY else Sql("FROM domains"), offset, limit)


async def servers_named(tables: Tables, text: str, offset: int, limit: int) -> Page[str]:
    """Those whose names or addresses hold the text, the largest first."""
    names = Sql("SELECT name FROM servers WHERE role <> 'webserver' AND contains(name, ?)", text)
    both = Sql("? UNION ALL SELECT address FROM servers WHERE contains(address, ?)", names, text)
    [(total, page)] = await tables.rows(
        """WITH found AS MATERIALIZED (SELECT name, count(*) AS size FROM (?) GROUP BY name)
        SELECT (SELECT count(*) FROM found), list(name ORDER BY size DESC, name)
        FROM (FROM found ORDER BY size DESC, name LIMIT ? OFFSET ?)""",
        *(both, limit, offset),
    )
    return Page(total, offset, page or [])


async def operator_named(report: RunReport, text: str) -> str | None:
    """The operator in the fix list that has this name, or a server with this name or address."""
    tables = await report.ranked()

    async def listed(name: str) -> str | None:
        rows = await tables.rows("SELECT name FROM operators WHERE name = ?", name)
        return name if rows else None

    found = await listed(text) or await listed(operator_of(text))
    if not found and (":" in text or text[-1:].isdecimal()) and (server := await report.server(text)):
        return await listed(server.operator)
    return found


async def entries_at(report: RunReport, text: str) -> tuple[str, Sql]:
    """The operator that the text names, or else the text, and the condition on the fix list's entries."""
    if not text:
        return "", EVERY
    name = await operator_named(report, text)
    return (name, at_operators([name])) if name else (text, at_operators_with(text))
