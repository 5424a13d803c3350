"""One run's figures and fix list, and the domains behind them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from pyroaring import BitMap

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import LAME_SERVER
from healthcheck.model.finding import Level
from healthcheck.model.operators import operator_of
from healthcheck.model.run import Run
from healthcheck.report.chunked import Incomplete
from healthcheck.report.fixes import Fix, describe
from healthcheck.report.index import FIX_KEYS, SERVER_FIGURES, Index, cause_key, operator_key
from healthcheck.report.locations import location_in, name_systems
from healthcheck.report.ranking import Entry, current_id, score
from healthcheck.report.reading import require_results
from healthcheck.report.summary import Location, Summary
from healthcheck.store import Store

T = TypeVar("T")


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


class Ranked(NamedTuple):
    """An entry of the fix list, with as many of its domains as were asked for."""

    rank: int
    entry: Entry

    @property
    def counts(self) -> dict[Level, int]:
        return _counts(self.entry.domains())

    @property
    def score(self) -> int:
        return score(self.entry.keys[0].cause, self.entry.keys[0].advice, self.counts)

    @property
    def positions(self) -> BitMap:
        return BitMap().union(*self.entry.domains().values())


class RunReport:
    def __init__(
        self, store: Store, catalogue: Catalogue, run: Run, summary: Summary, index: Index, built: float
    ) -> None:
        self.store, self.catalogue, self.run, self.summary, self.built = store, catalogue, run, summary, built
        self._index = index

    @property
    def index(self) -> Index:
        require_results(self.run)
        return self._index

    async def domains(self, key: str, offset: int = 0, limit: int = 50) -> Page[str]:
        """Those behind a row's key, or behind "FIGURE:~unmeasured" or "FIGURE:~inapplicable"."""
        found = BitMap() if key.startswith(FIX_KEYS) else await self.index.groups.one(key)
        return await self._page(found, offset, limit)

    async def _page(self, positions: BitMap, offset: int, limit: int) -> Page[str]:
        return Page(len(positions), offset, await self.index.names.at(_slice(positions, offset, limit)))

    async def search(self, text: str, offset: int = 0, limit: int = 50) -> Page[str]:
        """The domains whose names hold the text, in order; first the one that it is."""
        if not text:
            return await self._page(BitMap(range(self.index.names.size)), offset, limit)
        found = [name async for _, names in self.index.names.chunks() for name in names if text in name]
        found.sort(key=lambda name: name != text)
        return Page(len(found), offset, found[offset : offset + limit])

    async def search_servers(self, text: str, limit: int = 20) -> list[str]:
        """The largest servers whose names or addresses hold the text."""
        found: list[str] = []
        async for _, servers in self.index.servers.chunks():
            found += [server for server in servers if text in server]
            if len(found) >= limit:
                break
        return list(dict.fromkeys(found))[:limit]

    async def server(self, server: str) -> ServerReport | None:
        """By name or by address."""
        roles = {f"{figure}:{server}": role for figure, role in SERVER_FIGURES.items()}
        groups = {key: found for key, found in (await self.index.groups.get(roles)).items() if found}
        if not groups or server.startswith("~"):
            return None
        [example] = await self.index.names.at([min(found.min() for found in groups.values())])
        result = await self.store.results.get(self.run.testrun, example)
        location = location_in(result, server) if result else Location()
        await name_systems(self.store, [location])
        used = [Role(role, key, len(groups[key])) for key, role in roles.items() if key in groups]
        return ServerReport(server, operator_of(server), location, used)

    async def fixes(self, offset: int = 0, limit: int = 25, operator: str | None = None) -> Page[Fix]:
        total, ranking = await self.ranking([operator] if operator else [], limit, offset)
        return Page(total, offset, await self.describe(ranking))

    async def fix(self, id: str, offset: int = 0, limit: int = 50) -> tuple[Fix, Page[str]] | None:
        """An entry, and a page of its domains."""
        id = current_id(id, self.catalogue)
        what, _, operator = id.rpartition("@")
        cause_id = what.partition(":")[0]
        keys = operator_key(operator), cause_key(LAME_SERVER if cause_id == "lame" else cause_id)
        for ranked in await self._at(
            list(BitMap.intersection(*(await self.index.groups.get(keys)).values()))
        ):
            if any(key.id == id for key in ranked.entry.keys):
                return (await self.describe([ranked]))[0], await self._page(ranked.positions, offset, limit)
        return None

    async def ranking(
        self, operators: Collection[str] = (), limit: int | None = None, offset: int = 0
    ) -> tuple[int, list[Ranked]]:
        """How many entries there are, for some operators or for all, and those asked for."""
        ranks = BitMap(range(self.index.fixes.size))
        if operators:
            found = await self.index.groups.get([operator_key(name) for name in operators])
            ranks = BitMap().union(*found.values())
        positions = _slice(ranks, offset, len(ranks) if limit is None else limit)
        return len(ranks), await self._at(positions)

    async def _at(self, positions: list[int]) -> list[Ranked]:
        entries = zip(positions, await self.index.fixes.at(positions), strict=True)
        return [Ranked(position + 1, entry) for position, entry in entries]

    async def describe(self, ranking: Sequence[Ranked]) -> list[Fix]:
        """The example of each is the first of its domains at its commonest level."""
        domains = [each.entry.domains() for each in ranking]
        examples = await self.index.names.at([max(levels.values(), key=len).min() for levels in domains])
        results = await self.store.results.get_many(self.run.testrun, set(examples))
        if len(results) < len(set(examples)):
            raise Incomplete
        return [
            describe(self.catalogue, entry, rank, _counts(levels), results[example])
            for (rank, entry), levels, example in zip(ranking, domains, examples, strict=True)
        ]

    async def with_domains(self, ranking: Sequence[Ranked]) -> AsyncIterator[tuple[Fix, list[str]]]:
        for first in range(0, len(ranking), 500):
            batch = ranking[first : first + 500]
            for ranked, fix in zip(batch, await self.describe(batch), strict=True):
                yield fix, await self.index.names.at(list(ranked.positions))


def within(ranking: Sequence[Ranked], domains: BitMap) -> list[Ranked]:
    """The fix list for some of the domains alone, ranked anew."""
    narrowed = [Ranked(rank, kept) for rank, entry in ranking if (kept := entry.among(domains)).levels]
    narrowed.sort(key=lambda each: (-each.score, -len(each.positions)))
    return [each._replace(rank=rank) for rank, each in enumerate(narrowed, 1)]


def split(ranking: Sequence[Ranked], groups: Mapping[str, BitMap]) -> dict[str, list[Ranked]]:
    """A fix list for each of the groups that has anything to fix."""
    group_at = {position: name for name, positions in groups.items() for position in positions}
    touching = defaultdict(list)
    for ranked in ranking:
        for name in set(map(group_at.__getitem__, ranked.positions)):
            touching[name].append(ranked)
    return {name: within(entries, groups[name]) for name, entries in touching.items()}


def _counts(domains: Mapping[Level, BitMap]) -> dict[Level, int]:
    return {level: len(positions) for level, positions in domains.items()}


def _slice(positions: BitMap, offset: int, limit: int) -> list[int]:
    return list(positions[offset : offset + limit]) if 0 <= offset < len(positions) and limit > 0 else []
