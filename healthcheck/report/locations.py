"""Where the servers that a report names are, as the result of one of their domains tells."""

from collections.abc import Iterable

from healthcheck.model.result import Result
from healthcheck.report.index import SERVER_FIGURES, Index
from healthcheck.report.summary import Location, Row, Summary
from healthcheck.store import Store
from healthcheck.store.repositories.imported import AsData


def _rows(summaries: Iterable[Summary], *figures: str) -> list[Row]:
    return [row for summary in summaries for name in figures for row in summary.figures[name].rows]


def location_in(result: Result, server: str) -> Location:
    """`server` is a name, an address, or an AS as in "AS64500"."""
    for place in result.geoip or ():
        if server in (place.name, place.address):
            return Location(place.asn or (), place.asname or "", place.country or place.code or "")
    if server.startswith("AS"):
        asn = (int(server[2:]),)
        names = (place.asname for place in result.geoip or () if place.asn == asn)
        return Location(asn, next(names, None) or "")
    for nameserver in result.dns.nameservers if result.dns else ():
        if server in (nameserver.name, nameserver.address):
            return Location(nameserver.asn or ())
    return Location()


async def locate(store: Store, run: int, index: Index, summaries: list[Summary]) -> None:
    rows = _rows(summaries, *SERVER_FIGURES, "sole-as")
    groups = await index.groups.get({row.key for row in rows})
    examples = dict(
        zip(groups, await index.names.at([found.min() for found in groups.values()]), strict=True)
    )
    results = await store.results.get_many(run, set(examples.values()))
    for row in rows:
        if result := results.get(examples[row.key]):
            row.location = location_in(result, row.value)


async def name_systems(store: Store, locations: list[Location]) -> None:
    """From today's table, which may be newer than the run."""
    names = await AsData(store).names({location.asn[0] for location in locations if location.asn})
    for location in locations:
        if location.asn:
            location.asname = names.get(location.asn[0], location.asname)


async def annotate(store: Store, summaries: list[Summary]) -> None:
    located = [(row, row.location) for row in _rows(summaries, *SERVER_FIGURES, "sole-as") if row.location]
    await name_systems(store, [location for _, location in located])
    for row, location in located:
        row.note = str(location).removeprefix(row.value).strip()
