"""Two runs side by side."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from secrets import token_hex

from msgspec import Struct

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import RANK, Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.changes import Comparison, Kind
from healthcheck.report.fixes import title_of
from healthcheck.report.labels import of_domains
from healthcheck.report.questions import worst_of
from healthcheck.report.tables.cache import Cache, ShowProgress, no_progress
from healthcheck.report.tables.connection import EVERY, Row, Sql, Tables, relation
from healthcheck.report.tables.copies import Reader, reader_of
from healthcheck.report.workers import in_order
from healthcheck.store import Store

HEADINGS = {
    Kind.NEW: "New problems",
    Kind.FIXED: "Fixed",
    Kind.PERSISTING: "Persisting",
    Kind.UNMEASURED: "Not measured in the later run",
    Kind.FIRST_MEASURED: "Not measured in the earlier run",
    Kind.RULES: "Changed because the rules did",
    Kind.JOINED: "Joined the set",
    Kind.LEFT: "Left the set",
}
BATCH = 2000  # pairs of results that one process compares
COLUMNS = {
    **dict.fromkeys(("domain", "kind", "cause", "server", "level", "finding_level"), "VARCHAR"),
    "tags": "VARCHAR[]",
}


class Group(Struct):
    """The domains that one change befell. It has no level if it is about domains, and not their problems."""

    cause: str
    title: str
    level: Level | None  # the worst
    levels: dict[Level, int]
    tags: list[str]
    count: int
    domains: list[str]
    servers: list[str]  # that are out of service


class Diff(Struct):
    before: int
    after: int
    compared: int  # domains with a result in both runs
    domains: dict[Kind, int]
    changes: dict[Kind, list[Group]]


async def previous(store: Store, run: Run) -> Run:
    for other in reversed(await store.runs.all()):
        if other.testrun < run.testrun and (other.domainset, other.state) == (run.domainset, "finished"):
            return other
    raise BadInput(f"set {run.domainset!r} has no finished run before run {run.testrun}")


class Changes:
    """`rows` is a subquery with the COLUMNS: a row for each problem that a domain has in either run.

    A domain that has a result in only one of the runs has one row, without a cause or a level.
    """

    def __init__(self, catalogue: Catalogue, before: Run, after: Run, tables: Tables) -> None:
        self._catalogue, self.before, self.after, self.tables = catalogue, before, after, tables
        # An unfinished run that lacks a domain may only not have reached it.
        joined = Kind.JOINED if before.state == "finished" else Kind.FIRST_MEASURED
        left = Kind.LEFT if after.state == "finished" else Kind.UNMEASURED
        self._with_repeats = Sql(
            f"""(SELECT *, false AS repeated FROM changed
            UNION ALL SELECT domain, '{Kind.PERSISTING}', cause, server, level, finding_level, tags, repeated
                FROM (FROM causes WHERE testrun = ?) ANTI JOIN changed USING (domain, cause, server)
                WHERE domain NOT IN (SELECT domain FROM pairs WHERE NOT earlier)
            UNION ALL SELECT domain, if(earlier, '{left}', '{joined}'), '', '', NULL, NULL, [], false
                FROM pairs WHERE earlier <> later)""",
            after.testrun,
        )
        self.rows = Sql("(SELECT * EXCLUDE (repeated) FROM ? WHERE NOT repeated)", self._with_repeats)

    async def diff(self, where: Sql = EVERY, list_persisting: bool = True) -> Diff:
        """`where` is about a row of `domains`, and must hold of a domain in either run."""
        chosen, rows = of_domains(where), self.tables.rows
        listed = Sql(f"? OR kind <> '{Kind.PERSISTING}' OR server <> ''", list_persisting)
        own, copy = self._with_repeats, Sql(f"chosen_{token_hex(8)}")
        if where is not EVERY:  # choosing is the slow part, so it is done once
            await rows("CREATE TABLE ? AS FROM ? WHERE ?", copy, own, chosen)
            own = copy
        [(compared,)], totals, groups, tags = await asyncio.gather(
            rows("SELECT count(*) FROM pairs WHERE earlier AND later AND ?", chosen),
            rows("SELECT kind, count(DISTINCT domain) FROM ? WHERE NOT repeated GROUP BY kind", own),
            rows(
                "SELECT kind, cause, server, level, count(*), string_agg(domain, chr(10)) FILTER (?) "
                "FROM ? WHERE NOT repeated GROUP BY kind, cause, server, level ORDER BY cause, server",
                *(listed, own),
            ),
            rows("SELECT DISTINCT kind, cause, server, unnest(tags) FROM ?", own),
        )
        await rows("DROP TABLE IF EXISTS ?", copy)
        changes = _groups(self._catalogue, groups, tags)
        for group in () if list_persisting else changes[Kind.PERSISTING]:
            group.domains = []
        return Diff(
            self.before.testrun,
            self.after.testrun,
            compared,
            dict.fromkeys(Kind, 0) | {Kind(kind): size for kind, size in totals},
            changes,
        )


async def compare(
    store: Store,
    catalogue: Catalogue,
    before: Run,
    after: Run,
    progress: ShowProgress = no_progress,
    tables: Tables | None = None,
) -> Changes:
    """SQL finds the domains whose problems differ. Only their results can tell whether one was fixed."""
    tables = tables or await Cache(store, catalogue, progress).open(before, after)
    await tables.rows(
        """CREATE TABLE pairs AS
        SELECT domain, bool_or(testrun = ?) AS earlier, bool_or(testrun = ?) AS later,
            earlier AND later
                AND sum(mark * (testrun = ?)::INTEGER) = sum(mark * (testrun = ?)::INTEGER) AS same
        FROM (SELECT testrun, domain, (hash(cause || ' ' || server || finding_level) >> 1)::BIGINT AS mark
            FROM causes UNION ALL SELECT testrun, domain, 0 FROM domains) GROUP BY domain""",
        *(before.testrun, after.testrun) * 2,
    )
    await tables.rows("CREATE TABLE changed AS FROM ?", relation([], **COLUMNS))

    async def batches() -> AsyncIterator[tuple[Reader, ...]]:
        query = "SELECT domain FROM pairs WHERE earlier AND later AND NOT same ORDER BY domain"
        async for rows in tables.pages(query, size=BATCH):
            domains = [domain for (domain,) in rows]
            yield tuple([await reader_of(store, tables, run.testrun, domains) for run in (before, after)])

    async for rows in in_order(_changes, batches(), catalogue, before, after, store.results.decode):
        await tables.rows("INSERT INTO changed FROM ?", rows)
    return Changes(catalogue, before, after, tables)


def _changes(
    catalogue: Catalogue,
    before: Run,
    after: Run,
    decode: Callable[[bytes], Result],
    *readers: Reader,
) -> Sql:
    old, new = (read() for read in readers)
    comparison = Comparison(catalogue, before, after)
    rows = [
        (
            *(domain, change.kind, change.problem.cause, change.problem.server, change.level),
            *(worst_of(change.findings), {finding.tag for finding in change.findings}),
        )
        for domain in new
        for change in comparison.changes(decode(old[domain]), decode(new[domain]), unchanged=False)
    ]
    return relation(rows, **COLUMNS)


def _groups(catalogue: Catalogue, rows: list[Row], tag_rows: list[Row]) -> dict[Kind, list[Group]]:
    tags, domains = defaultdict(set), defaultdict[Row, list[str]](list)
    levels: defaultdict[tuple[str, str, str], dict[str | None, int]] = defaultdict(dict)
    for kind, cause, server, tag in tag_rows:
        tags[kind, cause, server].add(tag)
    for kind, cause, server, level, count, names in rows:
        levels[kind, cause, server][level] = count
        domains[kind, cause, server] += names.split("\n") if names else []
    # Servers to which the same happened, for the same domains, are one change.
    alike = defaultdict(list)
    for (kind, cause, server), names in domains.items():
        alike[kind, cause, tuple(sorted(names))].append(server)
    changes: dict[Kind, list[Group]] = {kind: [] for kind in Kind}
    for (kind, cause, affected), servers in alike.items():
        found = levels[kind, cause, servers[0]]
        counts = {level: found[level] for level in reversed(Level) if level in found}
        named = list(filter(None, servers))
        title = title_of(catalogue, cause, named) if counts else "A result in one run only"
        seen = sorted(set().union(*(tags[kind, cause, server] for server in servers)))
        worst, size = next(iter(counts), None), sum(found.values())
        changes[Kind(kind)].append(Group(cause, title, worst, counts, seen, size, list(affected), named))
    for groups in changes.values():
        groups.sort(key=_worst_first)
    return changes


def _worst_first(group: Group) -> tuple[int, int, str]:
    return -RANK[group.level or Level.NOTICE], -group.count, group.title
