"""The fix list: each cause with its domains, those that heal the most first."""

import functools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from pyroaring import BitMap

from healthcheck.model.finding import Level
from healthcheck.report.causes import LAME, PRIVATE_NETWORK, Cause, Causes
from healthcheck.report.questions import Domain, worst_of

LEVELS = (Level.NOTICE, Level.WARNING, Level.ERROR, Level.CRITICAL)
_SEVERITY = {level: severity for severity, level in enumerate(LEVELS)}


@functools.cache
def _weights(kind: str) -> tuple[int, ...]:
    """Each level weighs ten times the one below. A lame server is an outage, and counts one level up."""
    return {PRIVATE_NETWORK: (0, 0, 0, 0), LAME: (10, 100, 1000, 1000)}.get(kind, (1, 10, 100, 1000))


def score(kind: str, counts: Mapping[Level, int]) -> int:
    return sum(count * _weights(kind)[_SEVERITY[level]] for level, count in counts.items())


class Entry(Struct, array_like=True, gc=False):
    """As it is stored. It has several causes if several lame servers turned out to be one fault."""

    causes: list[Cause]
    first_seen: int
    levels: dict[Level, bytes]

    def domains(self) -> dict[Level, BitMap]:
        """By the worst level that the cause gives them."""
        return {level: BitMap.deserialize(data) for level, data in self.levels.items()}

    def among(self, positions: BitMap) -> "Entry":
        """With those of its domains alone."""
        kept = {level: found & positions for level, found in self.domains().items()}
        levels = {level: found.serialize() for level, found in kept.items() if found}
        return Entry(self.causes, self.first_seen, levels)


class Ranking:
    def __init__(self, causes: Causes) -> None:
        self._causes = causes
        # There may be more causes than domains, so each is kept small: position * 4 + severity.
        self._hits: defaultdict[Cause, array[int]] = defaultdict(functools.partial(array, "I"))
        self._lame_addresses: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, position: int, domain: Domain) -> None:
        lame = self._causes.lame_servers(domain.result, domain.problems)
        for name, address in lame:
            self._lame_addresses[name].add(address or name)
        for cause, findings in self._causes.of(domain.result, domain.problems, lame).items():
            self._hits[cause].append(position * 4 + _SEVERITY[worst_of(findings)])

    def causes(self) -> Iterable[Cause]:
        return self._hits.keys()

    def entries(self, first_seen: Mapping[Cause, int], run: int) -> Iterator[Entry]:
        """In the order of rank. This uses up the ranking."""
        aliases = self._merge_lame()

        def order(cause: Cause) -> int:
            weights = _weights(cause.kind)
            return -sum([weights[hit & 3] for hit in self._hits[cause]])

        for cause in sorted(sorted(self._hits), key=order):
            levels = _by_level(self._hits.pop(cause))
            causes = [cause, *aliases.get(cause, ())]
            yield Entry(causes, min([first_seen.get(each, run) for each in causes]), levels)

    def _merge_lame(self) -> dict[Cause, list[Cause]]:
        """Other names for a lame address are one fault, and so are an operator's servers that fail alike."""
        aliases: defaultdict[Cause, list[Cause]] = defaultdict(list)
        owners: dict[object, Cause] = {}
        lame = sorted(cause for cause in self._hits if cause.kind == LAME)
        for cause in sorted(lame, key=lambda cause: -len(self._hits[cause])):
            marks = [
                (cause.operator, self._hits[cause].tobytes()),
                *sorted(self._lame_addresses[cause.server]),
            ]
            owner = next((owners[mark] for mark in marks if mark in owners), cause)
            for mark in marks:
                owners.setdefault(mark, owner)
            if owner != cause:
                aliases[owner].append(cause)
                self._hits[owner] += self._hits.pop(cause)
        for owner in aliases:  # a domain that was hit twice counts once, at the worse level
            self._hits[owner] = array("I", {hit >> 2: hit for hit in sorted(self._hits[owner])}.values())
        return aliases


def _by_level(hits: Iterable[int]) -> dict[Level, bytes]:
    positions: tuple[list[int], ...] = [], [], [], []
    for hit in hits:
        positions[hit & 3].append(hit >> 2)
    return {LEVELS[n]: BitMap(positions[n]).serialize() for n in (3, 2, 1, 0) if positions[n]}
