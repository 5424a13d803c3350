"""The fix list: each cause at each operator, with what heals the most first."""

import os
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Collection
from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import msgpack

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import split_server
from healthcheck.model.result import Result
from healthcheck.report.fixes import Entry, Fix, describe
from healthcheck.report.operators import OPERATORS
from healthcheck.report.ranking import LEVELS
from healthcheck.report.tables.connection import EVERY, Row, Sql, Tables, among, relation
from healthcheck.report.tables.copies import Reader, reader_of
from healthcheck.report.workers import in_order
from healthcheck.store import Store

BATCH = 2000  # entries that one process puts in words
By = Sql | Literal["operator"] | None

# A row for each entry and domain. `aliases` leads from an outage's id to that of its entry.
_HITS = """
    WITH chosen AS NOT MATERIALIZED (?)
    SELECT part, fix AS id, cause, domain, severity(level) AS severity, weight FROM chosen WHERE server = ''
    UNION ALL SELECT part, coalesce(entry, fix), cause, domain, max(severity(level)), max(weight)
    FROM chosen LEFT JOIN ? aliases USING (fix) WHERE server <> '' GROUP BY ALL"""
# The example is the first of the entry's domains at its commonest level.
_TOTALS = f"""
    SELECT part, id, cause, sum(score)::BIGINT AS score, sum(n)::BIGINT AS size,
        [{", ".join(f"sum(n * (severity = {level.rank})::INTEGER)::INTEGER" for level in LEVELS)}] AS counts,
        arg_max(example, n * 10 + severity) AS example
    FROM (SELECT part, id, cause, severity, count(*) AS n, sum(weight) AS score, min(domain) AS example
        FROM (?) GROUP BY ALL) GROUP BY part, id, cause"""
_ORDER = "ORDER BY score DESC, size DESC, cause, operator, id"
_EXAMPLE = 1 + Entry._fields.index("example")  # in a row that starts with the recipient
_OPERATOR = "split_part({}, '@', -1)"


async def write_ranking(tables: Tables, draft: Path, target: Path) -> None:
    """Rank the whole run's entries once. `tables` must have `seen`, and may write `draft`."""
    outages = relation(await _outages(tables), fix="VARCHAR", entry="VARCHAR", server="VARCHAR", n="INTEGER")
    await tables.rows("CREATE TABLE outages AS FROM ?", outages)
    await tables.rows(f"COPY ({OPERATORS}) TO ? (FORMAT parquet)", str(draft))
    os.replace(draft, target.with_stem("operators"))
    hits = Sql(_HITS, Sql("SELECT '' AS part, * FROM causes"), Sql("(SELECT fix, entry FROM outages)"))
    await tables.rows(
        f"""COPY (
            SELECT row_number() OVER ({_ORDER}) AS rank, * FROM (
                SELECT * EXCLUDE (part, first_seen), {_OPERATOR.format("id")} AS operator,
                    coalesce(first_seen, (SELECT testrun FROM causes LIMIT 1)) AS first_seen
                FROM (?) LEFT JOIN (
                    SELECT entry AS id, list(fix ORDER BY n) AS ids, list(server ORDER BY n) AS servers
                    FROM outages GROUP BY entry
                ) USING (id) LEFT JOIN (
                    SELECT coalesce(entry, fix) AS id, min(first_seen) AS first_seen
                    FROM seen LEFT JOIN outages USING (fix) GROUP BY 1
                ) USING (id)
            ) ORDER BY rank
        ) TO ? (FORMAT parquet, ROW_GROUP_SIZE 20000)""",
        Sql(_TOTALS, hits),
        str(draft),
    )
    os.replace(draft, target)


async def _outages(tables: Tables) -> list[Row]:
    """Other names for one address are one fault, and so are an operator's servers that fail alike."""
    addresses = defaultdict(set)
    for fix, server in await tables.rows(
        "SELECT DISTINCT fix, unnest(servers) FROM causes WHERE server <> ''"
    ):
        name, address = split_server(server)
        addresses[fix].add(address or name)
    outages = await tables.rows(
        "SELECT fix, cause, operator, server, sum(hash(domain, level)) FROM causes WHERE server <> '' "
        "GROUP BY ALL ORDER BY count(*) DESC, cause, operator, server"
    )
    entries: dict[object, str] = {}
    rows = []
    for position, (fix, cause, operator, server, domains) in enumerate(outages):
        marks = [(cause, mark) for mark in ((operator, domains), *sorted(addresses[fix]))]
        entry = next((entries[mark] for mark in marks if mark in entries), fix)
        for mark in marks:
            entries.setdefault(mark, entry)
        rows.append((fix, entry, server, position))
    return rows


def at_operators(operators: Collection[str]) -> Sql:
    """A condition about an entry, as is `with_id`."""
    if not operators:
        return EVERY
    aliased = f"list_has_any(list_transform(ids, lambda id: {_OPERATOR.format('id')}), ?)"
    return Sql(f"? OR {aliased}", among("operator", operators), list(operators))


def at_operators_with(text: str) -> Sql:
    """Likewise, for the operators whose names hold the text."""
    holds = f"contains(lower({_OPERATOR.format('id')}), ?)"
    return Sql(f"contains(lower(operator), ?) OR len(list_filter(ids, lambda id: {holds})) > 0", text, text)


def with_id(id: str) -> Sql:
    return Sql("id = ? OR list_contains(ids, ?)", id, id)


class FixList:
    """The entries for which `entries` holds, of the rows of `causes` for which `where` does.

    With `where`, or `by` a value of `domains`, they are ranked anew. `by` gives a list for each recipient.
    """

    def __init__(
        self, store: Store, catalogue: Catalogue, run: int, tables: Tables, entries: Sql, where: Sql, by: By
    ) -> None:
        self._store, self._catalogue, self._run, self._tables = store, catalogue, run, tables
        chosen = Sql("SELECT '' AS part, * FROM causes WHERE ?", where)
        if isinstance(by, Sql):
            parts = Sql("SELECT domain, ? AS part FROM domains", by)
            chosen = Sql("FROM (FROM causes WHERE ?) JOIN (?) USING (domain)", where, parts)
        self._hits = Sql(_HITS, chosen, Sql("(SELECT unnest(ids) AS fix, id AS entry FROM fixes)"))
        ranked = Sql("SELECT '' AS part, * FROM fixes WHERE ?", entries)
        if where is not EVERY or isinstance(by, Sql):
            ranked = Sql(
                f"SELECT *, row_number() OVER (PARTITION BY part {_ORDER}) AS rank FROM (?) "
                "JOIN (SELECT id, operator, ids, servers, first_seen FROM fixes WHERE ?) USING (id)",
                Sql(_TOTALS, self._hits),
                entries,
            )
        self.ranked = Sql(
            f"SELECT *, {'operator' if by == 'operator' else 'part'} AS recipient FROM (?)", ranked
        )

    async def total(self) -> int:
        return int(await self._tables.value("SELECT count(*) FROM (?)", self.ranked))

    async def ids(self) -> list[str]:
        """The values of `fix` in `causes` that belong to these entries."""
        return [
            id
            for (id,) in await self._tables.rows("SELECT unnest(coalesce(ids, [id])) FROM (?)", self.ranked)
        ]

    async def fixes(self, limit: int | None = None, offset: int = 0) -> list[Fix]:
        return [fix async for batch in self._described(self._slice(limit, offset)) for _, fix in batch]

    async def largest(self, limit: int, offset: int = 0) -> list[Fix]:
        """Those with the most domains first. Each keeps its rank."""
        entries = Sql("FROM (?) ORDER BY size DESC, rank LIMIT ? OFFSET ?", self.ranked, limit, offset)
        found = [fix async for batch in self._described(entries) for _, fix in batch]
        return sorted(found, key=lambda fix: -fix.count)

    async def with_domains(self, limit: int | None = None) -> AsyncIterator[tuple[str, Fix, list[str]]]:
        """Each with its recipient, whose entries come together."""
        entries = self._slice(limit, 0)
        pages = self._tables.pages(
            "SELECT domain FROM (?) JOIN (?) USING (part, id) ORDER BY recipient, rank, domain",
            self._hits,
            entries,
        )
        domains: deque[str] = deque()
        async for batch in self._described(entries):
            for recipient, fix in batch:
                while len(domains) < fix.count:
                    domains.extend([domain for (domain,) in await anext(pages)])
                yield recipient, fix, [domains.popleft() for _ in range(fix.count)]

    async def by_recipient(
        self, limit: int | None = None
    ) -> AsyncIterator[tuple[str, list[tuple[Fix, list[str]]]]]:
        current, fixes = "", list[tuple[Fix, list[str]]]()
        async for recipient, fix, domains in self.with_domains(limit):
            if fixes and recipient != current:
                yield current, fixes
                fixes = []
            current = recipient
            fixes.append((fix, domains))
        if fixes:
            yield current, fixes

    def _slice(self, limit: int | None, offset: int) -> Sql:
        if limit is None:
            return self.ranked
        return Sql("FROM (?) ORDER BY rank, part LIMIT ? OFFSET ?", self.ranked, limit, offset)

    async def _described(self, entries: Sql) -> AsyncIterator[list[tuple[str, Fix]]]:
        async def batches() -> AsyncIterator[tuple[list[Row], Reader]]:
            query = f"SELECT recipient, {', '.join(Entry._fields)} FROM (?) ORDER BY recipient, rank"
            async for rows in self._tables.pages(query, entries, size=BATCH):
                examples = {row[_EXAMPLE] for row in rows}
                yield rows, await reader_of(self._store, self._tables, self._run, examples)

        async for batch in in_order(_describe, batches(), self._catalogue, self._store.results.decode):
            yield msgpack.decode(batch, type=list[tuple[str, Fix]])


def _describe(
    catalogue: Catalogue, decode: Callable[[bytes], Result], rows: list[Row], read: Reader
) -> bytes:
    """Each recipient and Fix, as MessagePack, which leaves a process several times faster than a pickle."""
    bodies = read()
    example = lru_cache(16)(lambda domain: decode(bodies[domain]))
    fixes = {
        n: (row[0], describe(catalogue, Entry(*row[1:]), example(row[_EXAMPLE])))
        for n, row in sorted(enumerate(rows), key=lambda pair: pair[1][_EXAMPLE])
    }
    return msgpack.encode([fixes[n] for n in range(len(rows))])
