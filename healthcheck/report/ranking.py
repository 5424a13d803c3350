"""The fix list: each cause with its domains, those that heal the most first."""

import functools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct, structs
from pyroaring import BitMap

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import LAME_SERVER, SERVER_OUTAGES, Cause, Party, servers_in, split_server
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result

LEVELS = (Level.NOTICE, Level.WARNING, Level.ERROR, Level.CRITICAL)
_SEVERITY = {level: severity for severity, level in enumerate(LEVELS)}


def servers_named(finding: Finding, result: Result) -> list[str]:
    listed = result.dns.nameservers if result.dns else ()
    return servers_in(finding, {server.address: server.name for server in listed if server.address})


def out_of_service(cause: Cause) -> list[str]:
    """The names of the servers, if the cause is their outage."""
    return cause.hosts if cause.id in SERVER_OUTAGES else []


def by_server(result: Result) -> Iterator[tuple[str, Cause]]:
    """The result's causes. An outage of name servers comes once for each, with its name and its findings."""
    for cause in result.causes or ():
        if not out_of_service(cause):
            yield "", cause
            continue
        findings = list(result.findings())
        named = {position: servers_named(findings[position], result) for position in cause.findings}
        for host in cause.hosts:
            own = [server for server in cause.servers if split_server(server)[0] == host]
            others = set(cause.servers).difference(own)
            positions = [n for n, servers in named.items() if not servers or not others.issuperset(servers)]
            yield host, structs.replace(cause, servers=own, findings=positions)


class FixKey(Struct, frozen=True, order=True, array_like=True, gc=False):
    """What the domains of one entry have in common."""

    cause: str
    operator: str
    party: Party
    server: str  # the name of a server that is out of service, or ""
    advice: bool

    @classmethod
    def of(cls, cause: Cause, server: str, catalogue: Catalogue) -> "FixKey":
        kind = catalogue.kinds.get(cause.id)
        return cls(cause.id, cause.operator, cause.party, server, bool(kind and kind.advice))

    @property
    def id(self) -> str:
        """The same in every run."""
        if not self.server:
            return f"{self.cause}@{self.operator}"
        return f"{'lame' if self.cause == LAME_SERVER else self.cause}:{self.server}@{self.operator}"


def fix_id(cause: Cause, server: str = "") -> str:
    """The id of its entry in the fix list, which is the same in every run. `server` is out of service."""
    if not server:
        return f"{cause.id}@{cause.operator}"
    return f"{'lame' if cause.id == LAME_SERVER else cause.id}:{server}@{cause.operator}"


def weight(cause_id: str, advice: bool, level: Level) -> int:
    return weights(cause_id, advice)[_SEVERITY[level]]


def current_id(id: str, catalogue: Catalogue) -> str:
    """The id of an entry that was named for a tag, which has a kind of cause by now."""
    cause_id, _, operator = id.rpartition("@")
    testcase, _, tag = cause_id.rpartition(".")
    info = catalogue.tag(testcase, tag)
    return f"{info.cause.id}@{operator}" if info and info.cause else id


def weights(cause_id: str, advice: bool) -> tuple[int, ...]:
    """Each level weighs ten times the one below. An outage counts one level up, and mere advice nothing."""
    return (10, 100, 1000, 1000) if cause_id in SERVER_OUTAGES else (0 if advice else 1, 10, 100, 1000)


def score(cause_id: str, advice: bool, counts: Mapping[Level, int]) -> int:
    return sum(count * weights(cause_id, advice)[_SEVERITY[level]] for level, count in counts.items())


class Entry(Struct, array_like=True, gc=False):
    """As it is stored. It has several keys if the outages of several servers turned out to be one fault."""

    keys: list[FixKey]
    first_seen: int
    levels: dict[Level, bytes]

    def domains(self) -> dict[Level, BitMap]:
        """By the worst level that the cause gives them."""
        return {level: BitMap.deserialize(data) for level, data in self.levels.items()}

    def among(self, positions: BitMap) -> "Entry":
        """With those of its domains alone."""
        kept = {level: found & positions for level, found in self.domains().items()}
        levels = {level: found.serialize() for level, found in kept.items() if found}
        return Entry(self.keys, self.first_seen, levels)


class Ranking:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        # There may be more keys than domains, so each is kept small: position * 4 + severity.
        self._hits: defaultdict[FixKey, array[int]] = defaultdict(functools.partial(array, "I"))
        self._addresses: defaultdict[FixKey, set[str]] = defaultdict(set)

    def add(self, position: int, result: Result) -> None:
        for host, cause in by_server(result):
            key = FixKey.of(cause, host, self._catalogue)
            self._hits[key].append(position * 4 + _SEVERITY[cause.level])
            if host:
                self._addresses[key].update([split_server(server)[1] or host for server in cause.servers])

    def keys(self) -> Iterable[FixKey]:
        return self._hits.keys()

    def entries(self, first_seen: Mapping[FixKey, int], run: int) -> Iterator[Entry]:
        """In the order of rank. This uses up the ranking."""
        aliases = self._merge_outages()

        def order(key: FixKey) -> tuple[int, int]:
            hits, weight = self._hits[key], weights(key.cause, key.advice)
            return -sum([weight[hit & 3] for hit in hits]), -len(hits)

        for key in sorted(sorted(self._hits), key=order):
            levels = _by_level(self._hits.pop(key))
            keys = [key, *aliases.get(key, ())]
            yield Entry(keys, min([first_seen.get(each, run) for each in keys]), levels)

    def _merge_outages(self) -> dict[FixKey, list[FixKey]]:
        """Other names for one address are one fault, and so are an operator's servers that fail alike."""
        aliases: defaultdict[FixKey, list[FixKey]] = defaultdict(list)
        owners: dict[object, FixKey] = {}
        for key in sorted(sorted(self._addresses), key=lambda key: -len(self._hits[key])):
            alike = key.operator, self._hits[key].tobytes()
            marks = [(key.cause, mark) for mark in (alike, *sorted(self._addresses[key]))]
            owner = next((owners[mark] for mark in marks if mark in owners), key)
            for mark in marks:
                owners.setdefault(mark, owner)
            if owner != key:
                aliases[owner].append(key)
                self._hits[owner] += self._hits.pop(key)
        for owner in aliases:  # a domain that was hit twice counts once, at the worse level
            self._hits[owner] = array("I", {hit >> 2: hit for hit in sorted(self._hits[owner])}.values())
        return aliases


def _by_level(hits: Iterable[int]) -> dict[Level, bytes]:
    positions: tuple[list[int], ...] = [], [], [], []
    for hit in hits:
        positions[hit & 3].append(hit >> 2)
    return {LEVELS[n]: BitMap(positions[n]).serialize() for n in (3, 2, 1, 0) if positions[n]}
