"""A run's results as they are stored, or as a table of findings."""

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Finding, Level
from healthcheck.model.impact import Impact
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.coverage import Scope
from healthcheck.report.history import verdict_of
from healthcheck.report.labels import label_names
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.ranking import servers_named
from healthcheck.report.reading import batches
from healthcheck.store import Store

COLUMNS = (
    *("domain", "testrun", "outcome", "worst_level", "level", "testcase", "tag", "servers", "message"),
    *("impact_dns", "impact_mail", "impact_web", "cause"),
)
Row = tuple[str, ...]


@dataclass(frozen=True)
class Filter:
    """All that is given must hold. Of several tags or servers, any one will do."""

    level: Level | None = None
    tags: Collection[str] = ()
    servers: Collection[str] = ()
    domains: Collection[str] | None = None

    def __bool__(self) -> bool:
        return bool(self.level or self.tags or self.servers) or self.domains is not None

    def findings(self, result: Result) -> list[Finding]:
        return [
            finding
            for finding in result.findings()
            if (self.level is None or finding.level.rank >= self.level.rank)
            and (not self.tags or finding.tag in self.tags)
        ]

    def admits(self, result: Result) -> bool:
        return (
            (self.domains is None or result.domain in self.domains)
            and (not self.servers or not _servers_used(result).isdisjoint(self.servers))
            and (not (self.level or self.tags) or bool(self.findings(result)))
        )


def _servers_used(result: Result) -> set[str | None]:
    visits = (result.webinfo.http, result.webinfo.https) if result.webinfo else ()
    pairs = [
        *((server.name, server.address) for server in (result.dns.nameservers if result.dns else ())),
        *((server.name, server.ip) for server in result.mailservers or ()),
        *((place.name, place.address) for place in result.geoip or ()),
        *((None, visit.ip) for visit in visits if visit),
    ]
    return {name for pair in pairs for name in pair}


async def matching(store: Store, run: Run, wanted: Filter) -> AsyncIterator[list[tuple[bytes, str]]]:
    """Pages of documents, each with its domain."""
    async for bodies in batches(store, run):
        yield [
            (body, result.domain) for body in bodies if wanted.admits(result := store.results.decode(body))
        ]


async def table(store: Store, run: Run, catalogue: Catalogue, wanted: Filter) -> AsyncIterator[list[Row]]:
    """Pages of rows, the heading first: a row for each finding, and one for a domain that has none."""
    scope, labels = Scope(run, catalogue), await label_names(store, run.domainset)
    headings = (f"label {name}" if name in COLUMNS else name for name in labels)
    yield [(*COLUMNS, *headings)]
    members = (member async for page in store.sets.members(run.domainset) for member in page)
    member = await anext(members, None) if labels else None
    async for bodies in batches(store, run):
        rows = []
        for result in filter(wanted.admits, map(store.results.decode, map(without_optout_reasons, bodies))):
            while member and member.domain < result.domain:  # both come in the order of their domains
                member = await anext(members, None)
            values = member.labels if member and member.domain == result.domain else {}
            rows += _rows(result, scope, wanted, [values.get(name, "") for name in labels])
        yield rows


def _rows(result: Result, scope: Scope, wanted: Filter, labels: list[str]) -> list[Row]:
    verdict, impact = verdict_of(result, scope), result.impact or Impact()
    start = result.domain, str(result.testrun), verdict.outcome, verdict.level
    states = impact.dns or "", impact.mail or "", impact.web or ""
    findings = list(result.findings())
    causes = {id(f): cause.id for cause in reversed(result.causes or ()) for f in cause.among(findings)}
    rows = []
    for f in wanted.findings(result):
        details = f.level, f.testcase, f.tag, " ".join(servers_named(f, result)), scope.catalogue.sentence(f)
        rows.append((*start, *details, *states, causes.get(id(f), ""), *labels))
    why_none = result.in_words(result.failed or result.excluded or result.partial or "")
    return rows or [(*start, "", "", "", "", why_none, *states, "", *labels)]
