"""One run's figures and fix list, and the domains behind them."""

import asyncio
import os
from collections.abc import Collection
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
from healthcheck.report.fix_list import By, FixList, at_operators, with_id, write_ranking
from healthcheck.report.fixes import Fix
from healthcheck.report.kept import Head, Kept
from healthcheck.report.labels import OTHERS
from healthcheck.report.locations import annotate, locate, locations, name_systems
from healthcheck.report.ranking import current_id
from healthcheck.report.reading import require_results
from healthcheck.report.summary import Location, Summary
from healthcheck.report.tables.cache import Cache
from healthcheck.report.tables.connection import EVERY, Sql, Tables, among, files_in, joined
from healthcheck.store import Store

T = TypeVar("T")
RANKING = "ranking/fixes.parquet"  # in the folder of the run's tables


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
        self._cache, self._folder, self._known = cache, folder or Path(), known

    @property
    def tables(self) -> Tables:
        require_results(self.run)
        return self._cache.connected(self._folder)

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

    async def page(self, rows: Sql, offset: int, limit: int) -> Page[str]:
        """The tables are in the order of their domains, and a query without a join keeps it."""
        total, found = await asyncio.gather(
            self.tables.value("SELECT count(*) FROM (?)", rows),
            self.tables.rows("SELECT domain FROM (?) LIMIT ? OFFSET ?", rows, limit, min(offset, 2**40)),
        )
        return Page(total, offset, [domain for (domain,) in found])

    async def server(self, server: str) -> ServerReport | None:
        """By name or by address."""
        is_address = ":" in server or server.rpartition(".")[2].isdecimal()
        keys = {f"{figure}:{server}": role for figure, role in SERVER_FIGURES.items()}
        columns = joined(", ", [Sql("count(*) FILTER (?)", behind(key)) for key in keys])
        [counts], places = await asyncio.gather(
            self.tables.rows("SELECT ? FROM domains", columns), locations(self.tables, [server])
        )
        if not any(counts) or server.startswith("~"):
            return None
        location = places.get(server, Location())
        await name_systems(self.store, [location])
        roles = [Role(role, key, n) for (key, role), n in zip(keys.items(), counts, strict=True) if n]
        operator = await self._operator_at(server) if is_address else operator_of(server)
        return ServerReport(server, operator, location, roles)

    async def _operator_at(self, address: str) -> str:
        """Who has the most to fix at the address, or else who runs its commonest name."""
        found = await self.tables.rows(
            """SELECT operator FROM (
                SELECT operator, weight + 1 AS weight FROM causes WHERE party IN ('server', 'mail', 'web')
                    AND (operator = ? OR len(list_filter(servers, lambda each: ends_with(each, ?))) > 0)
                UNION ALL SELECT operator, 0 FROM servers WHERE address = ?
            ) GROUP BY 1 ORDER BY sum(weight) DESC, count(*) DESC, 1 LIMIT 1""",
            *(address, f"/{address}", address),
        )
        return str(found[0][0]) if found else address

    @property
    def is_ranked(self) -> bool:
        """Whether the fix list is there to be read at once."""
        return not self.run.has_results or (self._folder / RANKING).exists()

    async def fix_list(self, operators: Collection[str] = (), where: Sql = EVERY, by: By = None) -> FixList:
        """Here `where` is about a row of `causes`; see `of_domains`."""
        return await self.entries(at_operators(operators), where, by)

    async def entries(self, entries: Sql, where: Sql = EVERY, by: By = None) -> FixList:
        return FixList(self.store, self.catalogue, self.run.testrun, await self.ranked(), entries, where, by)

    async def ranked(self) -> Tables:
        """The tables, with `fixes` and `operators`."""
        require_results(self.run)
        if not self.is_ranked:
            target = self._folder / RANKING
            draft = target.with_name(os.urandom(8).hex())
            tables = Tables(files_in(self._folder), writable=draft)
            target.parent.mkdir(exist_ok=True)
            await Kept(self.store).load_seen(tables, self._known, self.catalogue)
            await write_ranking(tables, draft, target)
        ranking = self._folder / RANKING
        return self._cache.connected(self._folder, ranking, ranking.with_stem("operators"))

    async def fixes(
        self, offset: int = 0, limit: int = 25, operator: str | None = None, where: Sql = EVERY
    ) -> Page[Fix]:
        found = await self.fix_list([operator] if operator else [], where)
        total, fixes = await asyncio.gather(found.total(), found.fixes(limit, min(offset, 2**40)))
        return Page(total, offset, fixes)

    async def fix(
        self, id: str, offset: int = 0, limit: int = 50, where: Sql = EVERY
    ) -> tuple[Fix, Page[str]] | None:
        """An entry, and a page of its domains."""
        found = await self.entries(with_id(current_id(id, self.catalogue)), where)
        for fix in await found.fixes():
            own = among("fix", await found.ids())
            rows = Sql("SELECT DISTINCT domain FROM causes WHERE ? AND ? ORDER BY domain", own, where)
            return fix, await self.page(rows, offset, limit)
        return None
