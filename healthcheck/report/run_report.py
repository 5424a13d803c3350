"""One run's figures and fix list, and the domains behind them."""

import asyncio
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.operators import operator_of
from healthcheck.model.run import Run
from healthcheck.report.counting import WHOLE, count
from healthcheck.report.coverage import Gap, Scope
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.figures.servers import SERVER_FIGURES
from healthcheck.report.fix_list import By, FixList, at_operators, write_ranking
from healthcheck.report.fixes import Fix
from healthcheck.report.kept import Head, Kept
from healthcheck.report.labels import OTHERS
from healthcheck.report.locations import annotate, locate, locations, name_systems
from healthcheck.report.reading import require_results
from healthcheck.report.summary import Location, Summary
from healthcheck.report.tables.cache import Cache
from healthcheck.report.tables.connection import EVERY, Sql, Tables, among, files_in, joined
from healthcheck.store import Store

T = TypeVar("T")
RANKING = "ranking/fixes.parquet"  # in the folder of the run's tables
_BY_NAME = "name-servers", "mail-servers"


class Page(Struct, Generic[T]):
    total: int
    offset: int
    items: list[T]


class Role(Struct):
    role: str
    key: str  # leads to the domains
    count: int


class ServerReport(Struct):
    server: str
    operator: str
    location: Location
    roles: list[Role]


def _is_address(server: str) -> bool:
    return ":" in server or server.rpartition(".")[2].isdecimal()


def behind(key: str) -> Sql:
    """The condition that a domain is behind a row's key, "FIGURE:~unmeasured" or "FIGURE:~inapplicable".

    If the figure's rows are fixed, a key may name several, with commas between.
    """
    id, _, answer = key.partition(":")
    question = next((each for each in QUESTIONS if each.id == id), None)
    if question is None:
        return Sql("false")
    if answer == Gap.UNMEASURED:
        return Sql(f"{question.column} IS NULL")
    if question.choices and not question.many:
        return among(question.column, answer.split(","))
    return Sql(f"list_contains({question.column}, ?)" if question.many else f"{question.column} = ?", answer)


async def page_of_domains(tables: Tables, rows: Sql, offset: int, limit: int, first: str = "") -> Page[str]:
    """In order, but `first` before the others."""
    [(total, found)] = await tables.rows(
        """WITH found AS MATERIALIZED (SELECT if(domain = ?, '', domain) AS name FROM (?))
        SELECT (SELECT count(*) FROM found), list(name ORDER BY name)
        FROM (FROM found ORDER BY name LIMIT ? OFFSET ?)""",
        *(first, rows, limit, min(offset, 2**40)),
    )
    return Page(total, offset, [name or first for name in found or ()])


class RunReport:
    """Each `where` and `by` is SQL about a row of `domains`, as labels.py gives, unless said otherwise."""

    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        run: Run,
        summary: Summary,
        built: float,
        cache: Cache,
        folder: Path | None,
        known: list[Head],
    ) -> None:
        self.store, self.catalogue, self.run, self.summary, self.built = store, catalogue, run, summary, built
        self._cache, self.folder, self._known = cache, folder or Path(), known

    @property
    def tables(self) -> Tables:
        require_results(self.run)
        return self._cache.connected(self.folder)

    async def summaries_by(
        self, by: Sql, where: Sql = EVERY, figures: Collection[str] = ()
    ) -> dict[str, Summary]:
        """For each group that has domains, the largest first: the figures with these ids, or else all."""
        return {
            name: each for name, each in (await self._summaries(by, where, figures)).items() if each.domains
        }

    async def summary_of(self, where: Sql) -> Summary:
        return self.summary if where is EVERY else (await self._summaries(WHOLE, where, ()))[""]

    async def _summaries(self, by: Sql, where: Sql, figures: Collection[str]) -> dict[str, Summary]:
        questions = [each for each in QUESTIONS if each.id in figures or not figures]
        groups = await count(self.tables, Scope(self.run, self.catalogue), where, by, questions)
        await locate(self.tables, groups.values())
        await annotate(self.store, groups.values())
        return dict(sorted(groups.items(), key=lambda group: group[0] == OTHERS))

    async def domains(self, key: str, offset: int = 0, limit: int = 50) -> Page[str]:
        """Those `behind` a key."""
        return await self.page(Sql("FROM domains WHERE ?", behind(key)), offset, limit)

    async def page(self, rows: Sql, offset: int, limit: int, first: str = "") -> Page[str]:
        return await page_of_domains(self.tables, rows, offset, limit, first)

    async def server(self, server: str) -> ServerReport | None:
        """By name or by address."""
        return next(iter(await self.servers([server])), None)

    async def servers(self, names: Sequence[str]) -> list[ServerReport]:
        """Those of them that a domain uses."""
        wanted = [
            (name, role, f"{figure}:{name}")
            for name in names
            for figure, role in SERVER_FIGURES.items()
            if _is_address(name) != (figure in _BY_NAME) and not name.startswith("~")
        ]
        if not wanted:
            return []
        columns = joined(", ", [Sql("count(*) FILTER (?)", behind(key)) for _, _, key in wanted])
        [counts], places, operators = await asyncio.gather(
            self.tables.rows("SELECT ? FROM domains", columns),
            locations(self.tables, names),
            asyncio.gather(*map(self.operator_of, names)),
        )
        await name_systems(self.store, list(places.values()))
        found: dict[str, ServerReport] = {}
        for (name, role, key), size in filter(lambda pair: pair[1], zip(wanted, counts, strict=True)):
            if name not in found:
                operator = operators[names.index(name)]
                found[name] = ServerReport(name, operator, places.get(name, Location()), [])
            found[name].roles.append(Role(role, key, size))
        return list(found.values())

    async def operator_of(self, server: str) -> str:
        """Of an address: who has the most to fix there, or else who runs its commonest name."""
        if not _is_address(server):
            return operator_of(server)
        found = await self.tables.rows(
            """SELECT operator FROM (
                SELECT operator, weight + 1 AS weight FROM causes WHERE party IN ('server', 'mail', 'web')
                    AND (operator = ? OR len(list_filter(servers, lambda each: ends_with(each, ?))) > 0)
                UNION ALL SELECT operator, 0 FROM servers WHERE address = ?
            ) GROUP BY 1 ORDER BY sum(weight) DESC, count(*) DESC, 1 LIMIT 1""",
            *(server, f"/{server}", server),
        )
        return str(found[0][0]) if found else server

    @property
    def is_ranked(self) -> bool:
        """Whether the fix list is there to be read at once."""
        return not self.run.has_results or (self.folder / RANKING).exists()

    async def fix_list(self, operators: Collection[str] = (), where: Sql = EVERY, by: By = None) -> FixList:
        """Here `where` is about a row of `causes`; see `of_domains`."""
        return await self.entries(at_operators(operators), where, by)

    async def entries(self, entries: Sql, where: Sql = EVERY, by: By = None) -> FixList:
        return FixList(self.store, self.catalogue, self.run.testrun, await self.ranked(), entries, where, by)

    async def ranked(self) -> Tables:
        """The tables, with `fixes` and `operators`."""
        require_results(self.run)
        if not self.is_ranked:
            target = self.folder / RANKING
            draft = target.with_name(os.urandom(8).hex())
            tables = Tables(files_in(self.folder), writable=draft)
            target.parent.mkdir(exist_ok=True)
            await Kept(self.store).load_seen(tables, self._known, self.catalogue)
            await write_ranking(tables, draft, target)
        ranking = self.folder / RANKING
        return self._cache.connected(self.folder, ranking, ranking.with_stem("operators"))

    async def fixes(
        self, offset: int = 0, limit: int = 25, operator: str | None = None, where: Sql = EVERY
    ) -> Page[Fix]:
        found = await self.fix_list([operator] if operator else [], where)
        total, fixes = await asyncio.gather(found.total(), found.fixes(limit, min(offset, 2**40)))
        return Page(total, offset, fixes)
