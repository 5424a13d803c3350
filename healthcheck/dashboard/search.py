"""A run's domains, servers and operators, by what a user typed."""

from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address

from healthcheck.errors import BadInput
from healthcheck.model.operators import operator_of
from healthcheck.names import in_unicode, lineage, normalise
from healthcheck.report.fix_list import at_operators, at_operators_with
from healthcheck.report.run_report import Page, RunReport
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of, among


def named(text: str) -> Sql:
    """The condition that a domain's name holds the text, in either form, or that the text lies below it."""
    if not text:
        return EVERY
    part = text.removeprefix("www.") or text
    letters = "strip_accents(unicode)" if part.isascii() and not in_unicode(part) else "unicode"
    holds = Sql(f"contains(domain, ?) OR contains({letters}, ?)", text, in_unicode(part) or part)
    starts = Sql("starts_with(domain, ?)", part if "." not in part else text)
    return Sql("? OR ? OR ?", holds, starts, among("domain", lineage(text)[1:-2]))


async def domains_named(report: RunReport, text: str, where: Sql, offset: int, limit: int) -> Page[str]:
    """In order, but first the one that the text is."""
    return await report.page(Sql("FROM domains WHERE ?", all_of(named(text), where)), offset, limit, text)


def in_a_labels(text: str) -> str:
    """Servers and operators are stored only so, and are thus found by whole international labels."""
    with suppress(BadInput):
        return text if text.isascii() else normalise(text)
    return text


async def servers_named(tables: Tables, text: str, offset: int, limit: int) -> Page[str]:
    """Those whose names or addresses hold the text, the largest first."""
    rows = Sql("SELECT name FROM servers WHERE role <> 'webserver' AND contains(name, ?)", in_a_labels(text))
    if set(text) <= set("0123456789abcdef.:"):
        rows = Sql("? UNION ALL SELECT address FROM servers WHERE contains(address, ?)", rows, text)
    [(total, page)] = await tables.rows(
        """WITH found AS MATERIALIZED (SELECT name, count(*) AS size FROM (?) GROUP BY name)
        SELECT (SELECT count(*) FROM found), list(name ORDER BY size DESC, name)
        FROM (FROM found ORDER BY size DESC, name LIMIT ? OFFSET ?)""",
        *(rows, limit, offset),
    )
    return Page(total, offset, page or [])


async def operator_named(report: RunReport, text: str) -> str:
    """The operator that has this name, or a server with this name or address. Or else a part of names."""
    tables, text = await report.ranked(), in_a_labels(text)
    if not text:
        return ""

    async def listed(names: Collection[str]) -> list[str]:
        return [
            name for (name,) in await tables.rows("SELECT name FROM operators WHERE ?", among("name", names))
        ]

    if found := await listed([text]) or await listed([operator_of(text)]):
        return found[0]
    with suppress(ValueError):
        return await report.operator_of(str(ip_address(text)))
    if "." in text:  # the start of a server's name, such as ns2.quickdns
        query = (
            "SELECT DISTINCT operator FROM servers WHERE role <> 'webserver' AND starts_with(name, ?) LIMIT 2"
        )
        if len(rows := await tables.rows(query, text)) == 1 and text not in rows[0][0]:
            return str(rows[0][0])
    return text


async def entries_at(report: RunReport, text: str) -> tuple[str, Sql]:
    """The operator that the text names, or else the text, and the condition on the fix list's entries."""
    if not (name := await operator_named(report, text)):
        return "", EVERY
    is_whole = await (await report.ranked()).rows("SELECT 1 FROM operators WHERE name = ?", name)
    return name, at_operators([name]) if is_whole or name != in_a_labels(text) else at_operators_with(name)
