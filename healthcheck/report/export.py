"""A run's results as they are stored, or as a table of findings."""

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass

from healthcheck.model.finding import Level
from healthcheck.model.run import Run
from healthcheck.report.coverage import Gap
from healthcheck.report.labels import label_names
from healthcheck.report.render.escaping import csv_of
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of, among, joined
from healthcheck.report.tables.copies import reader_of
from healthcheck.report.tables.csv_lines import csv_from, line_of
from healthcheck.store import Store

SPAN = 20_000  # domains whose rows are sorted at a time
COLUMNS = {
    "domain": "domain",
    "testrun": "testrun::VARCHAR",
    "outcome": "outcome",
    "worst_level": "upper(ltrim(coalesce(worst_level, 'unmeasured'), '~'))",
    **{name: name for name in ("level", "testcase", "tag", "servers")},
    "message": "coalesce(message, remark)",
    **{
        f"impact_{each}": f"replace(impact_{each}, '{Gap.INAPPLICABLE}', 'none')"
        for each in ("dns", "mail", "web")
    },
    "cause": "cause",
}
_PLAIN = "testrun", "outcome", "worst_level", "level", "impact_dns", "impact_mail", "impact_web"


@dataclass(frozen=True)
class Filter:
    """All that is given must hold. Of several tags or servers, any one will do."""

    level: Level | None = None
    tags: Collection[str] = ()
    servers: Collection[str] = ()
    labelled: Sql = EVERY

    @property
    def findings(self) -> Sql:
        level = Sql("severity(level) >= ?", self.level.rank) if self.level else EVERY
        return all_of(level, among("tag", self.tags) if self.tags else EVERY)

    @property
    def domains(self) -> Sql:
        conditions = [self.labelled]
        if self.level or self.tags:
            conditions.append(Sql("domain IN (SELECT domain FROM findings WHERE ?)", self.findings))
        if self.servers:
            used = among("name", self.servers), among("address", self.servers)
            conditions.append(Sql("domain IN (SELECT domain FROM servers WHERE ? OR ?)", *used))
        return all_of(*conditions)


async def matching(store: Store, run: Run, tables: Tables, wanted: Filter) -> AsyncIterator[list[bytes]]:
    """Pages of documents."""
    query = "SELECT domain FROM domains WHERE ? ORDER BY domain"
    async for rows in tables.pages(query, wanted.domains, size=1000):
        bodies = (await reader_of(store, tables, run.testrun, [domain for (domain,) in rows]))()
        yield [bodies[domain] for (domain,) in rows]


async def table(tables: Tables, wanted: Filter) -> AsyncIterator[bytes]:
    """CSV, the heading first: a row for each finding, and one for a domain that has none."""
    labels = await label_names(tables)
    yield csv_of([(*COLUMNS, *(f"label {name}" if name in COLUMNS else name for name in labels))])
    values = [*map(Sql, COLUMNS.values()), *(Sql("labels[?]", name) for name in labels)]
    cells = joined(", ", [Sql(f"coalesce(?, '') AS c{n}", value) for n, value in enumerate(values)])
    line = line_of(
        [f"c{n}" for n in range(len(values))], [f"c{list(COLUMNS).index(each)}" for each in _PLAIN]
    )
    async for rows in tables.pages(
        "SELECT domain FROM domains WHERE ? ORDER BY 1", wanted.domains, size=SPAN
    ):
        span = Sql("domain BETWEEN ? AND ?", rows[0][0], rows[-1][0])
        chosen = EVERY if wanted.domains is EVERY else among("domain", [domain for (domain,) in rows])
        async for lines in tables.pages(
            """SELECT ? FROM (
                SELECT ?, position FROM (FROM domains WHERE ?)
                LEFT JOIN (SELECT * EXCLUDE (testrun) FROM findings WHERE ?) USING (domain)
            ) ORDER BY c0, position""",
            *(line, cells, all_of(span, chosen), all_of(span, wanted.findings)),
        ):
            yield csv_from(lines)
