"""The operators in a run's fix list, each with its totals."""

import asyncio
from typing import Literal

from msgspec import Struct

from healthcheck.model.finding import Level
from healthcheck.report.tables.connection import Sql, Tables

Order = Literal["weight", "domains"]


class Operator(Struct):
    name: str
    level: Level  # the worst
    fixes: int  # entries of the fix list
    domains: int  # that have any of them
    weight: int


# From `causes`, and the `outages` that lead to entries of the fix list.
OPERATORS = """
    SELECT operator AS name, arg_max(level, severity(level)) AS level,
        count(DISTINCT entry) AS fixes, count(DISTINCT domain) AS domains, sum(weight)::BIGINT AS weight
    FROM (
        SELECT operator, domain, level, weight, fix AS entry FROM causes WHERE server = ''
        UNION ALL SELECT operator, domain, arg_max(level, severity(level)), max(weight), entry
        FROM causes JOIN outages USING (fix) GROUP BY operator, domain, entry
    ) GROUP BY operator"""


async def operators_with(
    tables: Tables, text: str, order: Order, offset: int, limit: int
) -> tuple[int, list[Operator]]:
    """How many have the text in their names, and a page of them."""
    chosen = Sql("FROM operators WHERE contains(lower(name), ?)", text.lower())
    total, rows = await asyncio.gather(
        tables.value("SELECT count(*) ?", chosen),
        tables.rows(f"? ORDER BY {order} DESC, weight DESC, name LIMIT ? OFFSET ?", chosen, limit, offset),
    )
    return total, [Operator(name, Level(level), *totals) for name, level, *totals in rows]
