"""A run's domains by the labels that they have in its set today, and the figures of each group."""

from array import array
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping

from pyroaring import BitMap

from healthcheck.errors import BadInput
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.index import FIX_KEYS
from healthcheck.report.locations import annotate, locate
from healthcheck.report.run_report import RunReport
from healthcheck.report.summary import Counts, Summary, summarise
from healthcheck.store import Store

NO_VALUE, OTHERS = "(none)", "(all others)"
Wanted = Collection[tuple[str, str]]  # labels with their values; of several for one label, any will do


async def label_names(store: Store, domainset: str) -> list[str]:
    names: dict[str, str] = {}
    async for members in store.sets.members(domainset):
        for member in members:
            names.update(member.labels)
    return list(names)


async def _values(store: Store, domainset: str, label: str) -> AsyncIterator[dict[str, str]]:
    """Pages of domains with their values of the label, whose name may be in any case."""
    found = False
    async for members in store.sets.members(domainset):
        page = {
            member.domain: value
            for member in members
            for name, value in member.labels.items()
            if name.casefold() == label.casefold()
        }
        found |= bool(page)
        yield page
    if not found:
        known = ", ".join(await label_names(store, domainset)) or "none"
        raise BadInput(f"no domain of set {domainset!r} has the label {label!r}; its labels are: {known}")


async def labelled(store: Store, domainset: str, wanted: Wanted) -> set[str]:
    values = defaultdict(set)
    for label, value in wanted:
        values[label.casefold()].add(value.casefold())
    matches = [
        {
            domain
            async for page in _values(store, domainset, label)
            for domain, value in page.items()
            if value.casefold() in accepted
        }
        for label, accepted in values.items()
    ]
    return set.intersection(*matches)


async def positions_of(report: RunReport, domains: Collection[str]) -> BitMap:
    positions = BitMap()
    async for first, names in report.index.names.chunks():
        positions.update([position for position, name in enumerate(names, first) if name in domains])
    return positions


async def groups_by(report: RunReport, label: str, among: BitMap | None = None) -> dict[str, BitMap]:
    """The largest group first."""
    pages = _values(report.store, report.run.domainset, label)
    values = {domain: value async for page in pages for domain, value in page.items()}
    groups: defaultdict[str, BitMap] = defaultdict(BitMap)
    async for first, names in report.index.names.chunks():
        for position, name in enumerate(names, first):
            if among is None or position in among:
                groups[values.get(name, NO_VALUE)].add(position)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def largest(groups: Mapping[str, BitMap], most: int) -> dict[str, BitMap]:
    kept, rest = list(groups.items())[:most], list(groups.values())[most:]
    return dict([*kept, (OTHERS, BitMap().union(*rest))] if rest else kept)


async def summaries_of(report: RunReport, groups: Iterable[BitMap]) -> list[Summary]:
    """The figures of each of the groups, which must not overlap."""
    sizes, group_at = [], array("i", [-1]) * report.summary.domains
    for number, positions in enumerate(groups):
        sizes.append(len(positions))
        for position in positions:
            group_at[position] = number
    counts = [Counts() for _ in sizes]
    async for key, positions in report.index.groups.items():
        if not key.startswith(FIX_KEYS):
            for number, count in Counter(map(group_at.__getitem__, positions)).items():
                if number >= 0:
                    counts[number].put(key, count)
    summaries = [summarise(*group, QUESTIONS, report.catalogue) for group in zip(sizes, counts, strict=True)]
    await locate(report.store, report.run.testrun, report.index, summaries)
    await annotate(report.store, summaries)
    return summaries
