"""Which causes a command is about, as conditions on the tables `causes` and `ledger` alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from healthcheck.errors import BadInput
from healthcheck.model.finding import Level
from healthcheck.model.followup import Waiver
from healthcheck.report.labels import labelled, of_domains
from healthcheck.report.tables.connection import Sql, Tables, all_of, among, joined, relation


@dataclass(frozen=True)
class Selection:
    level: Level | None = None  # or worse
    tags: Sequence[str] = ()  # of findings, or the ids of causes
    operators: Sequence[str] = ()
    labels: Sequence[tuple[str, str]] = ()
    domains: Sequence[str] = ()
    recipient: str | None = None  # who was told of it
    seen_in: int = 1  # of the last runs that measured it

    async def condition(self, tables: Tables) -> Sql:
        """All but `seen_in`."""
        conditions = []
        if self.labels:
            if "domains" not in tables.files:
                raise BadInput("the set's latest run is archived, so it has no labels to choose by")
            conditions.append(of_domains(await labelled(tables, self.labels)))
        if self.recipient:
            told = Sql("SELECT (domain, cause) FROM told WHERE lower(recipient) = lower(?)", self.recipient)
            conditions.append(Sql("(domain, cause) IN (?)", told))
        if self.level:
            conditions.append(Sql("severity(level) >= ?", self.level.rank))
        if self.tags:
            tags = list(self.tags)
            conditions.append(Sql("list_has_any(tags, ?) OR list_contains(?, cause)", tags, tags))
        if self.operators:
            conditions.append(among("operator", self.operators))
        if self.domains:
            conditions.append(among("domain", self.domains))
        return all_of(*conditions)

    async def lasting(self, ledger: Tables) -> Sql:
        """The condition of `seen_in`, which then needs no `ledger`."""
        query = """SELECT cause, string_agg(domain, ' ') FROM ledger
            WHERE seen_in >= ? AND fixed IS NULL GROUP BY cause"""
        found = relation(await ledger.rows(query, self.seen_in), cause="VARCHAR", domains="VARCHAR")
        return Sql("(cause, domain) IN (SELECT cause, unnest(string_split(domains, ' ')) FROM ?)", found)


def waived(waivers: Sequence[Waiver]) -> Sql:
    """Whether one of the waivers covers a row."""
    conditions = [Sql("false")]
    for kind in "domain", "operator":
        own = [waiver for waiver in waivers if waiver.kind == kind]
        if whole := [waiver.target for waiver in own if not waiver.cause]:
            conditions.append(among(kind, whole))
        if single := [f"{waiver.target} {waiver.cause}" for waiver in own if waiver.cause]:
            conditions.append(among(f"{kind} || ' ' || cause", single))
    return Sql("(?)", joined(" OR ", conditions))
