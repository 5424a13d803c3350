"""Where the servers and networks that a report names are."""

from collections.abc import Collection, Iterable

from healthcheck.report.figures.servers import SERVER_FIGURES
from healthcheck.report.summary import Location, Row, Summary
from healthcheck.report.tables.connection import Tables, among
from healthcheck.store import Store
from healthcheck.store.repositories.imported import AsData

_LOCATED = (*SERVER_FIGURES, "sole-as", "web-operator")


def _rows(summaries: Iterable[Summary]) -> list[Row]:
    return [
        row for each in summaries for id in _LOCATED if id in each.figures for row in each.figures[id].rows
    ]


async def locations(tables: Tables, servers: Collection[str]) -> dict[str, Location]:
    """Each is a name, an address, or an AS as in "AS64500". The fullest of what is known of it stands."""
    systems = [server[2:] for server in servers if server.startswith("AS")]
    rows = await tables.rows(
        """SELECT * FROM (
            SELECT name AS server, asn[1] AS first, asname, country, min(asn)
                FROM servers WHERE ? GROUP BY ALL
            UNION ALL SELECT address, asn[1], asname, country, min(asn) FROM servers WHERE ? GROUP BY ALL
            UNION ALL SELECT 'AS' || first, first, asname, NULL, [first]
                FROM (SELECT DISTINCT asn[1] AS first, asname FROM servers) WHERE ?
        ) ORDER BY first IS NOT NULL, asname IS NOT NULL, country IS NOT NULL, first DESC, country DESC""",
        among("name", servers),
        among("address", servers),
        among("first::VARCHAR", systems),
    )
    return {
        server: Location(tuple(asn or ()), asname or "", country or "")
        for server, _, asname, country, asn in rows
    }


async def locate(tables: Tables, summaries: Iterable[Summary]) -> None:
    rows = _rows(summaries)
    found = await locations(tables, {row.value for row in rows}) if rows else {}
    for row in rows:
        row.location = found.get(row.value, Location())


async def name_systems(store: Store, located: list[Location]) -> None:
    """From today's table, which may be newer than the run."""
    names = await AsData(store).names({location.asn[0] for location in located if location.asn})
    for location in located:
        if location.asn:
            location.asname = names.get(location.asn[0], location.asname)


async def annotate(store: Store, summaries: Iterable[Summary]) -> None:
    located = [(row, row.location) for row in _rows(summaries) if row.location]
    await name_systems(store, [location for _, location in located])
    for row, location in located:
        row.note = str(location).removeprefix(row.value).strip()
