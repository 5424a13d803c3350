"""The operators in a run's fix list, each with its totals."""

import asyncio
import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from healthcheck.model.finding import Level
from healthcheck.report.tables.connection import EVERY, Sql, Tables

Order = Literal["weight", "domains"]


class Operator(Struct):
    name: str
    level: Level  # the worst
    fixes: int  # entries of the fix list
    domains: int  # that have any of them
    weight: int


async def write_operators(tables: Tables, draft: Path, target: Path) -> None:
    """`tables` must have the fix list's `outages`, and may write `draft`."""
    await tables.rows(
        """COPY (
            SELECT operator AS name, arg_max(level, severity(level)) AS level,
                count(DISTINCT entry) AS fixes, count(DISTINCT domain) AS domains,
                sum(weight)::BIGINT AS weight
            FROM (
                SELECT operator, domain, level, weight, fix AS entry FROM causes WHERE server = ''
                UNION ALL SELECT operator, domain, arg_max(level, severity(level)), max(weight), entry
                FROM causes JOIN outages USING (fix) GROUP BY operator, domain, entry
            ) GROUP BY operator
        ) TO ? (FORMAT parquet)""",
        str(draft),
    )
    os.replace(draft, target)


def affected_by(operator: str) -> Sql:
    """The condition that the operator, if one is named, has something to fix at a domain."""
    return Sql("domain IN (SELECT domain FROM causes WHERE operator = ?)", operator) if operator else EVERY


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
