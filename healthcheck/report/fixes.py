"""An entry of the fix list, in words. Its evidence comes from one of its domains."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Party
from healthcheck.model.finding import Level
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.report.ranking import LEVELS, by_server, fix_id
from healthcheck.report.render.words import some_of


class Evidence(Struct):
    level: Level
    testcase: str
    tag: str
    message: str


class Fix(Struct):
    id: str
    cause: str
    rank: int
    title: str
    consequence: str
    operator: str
    party: Party
    level: Level  # the worst that it gives any domain
    levels: dict[Level, int]
    count: int  # of domains
    score: int
    servers: list[str]  # that are out of service, or else that have the fault in the example
    example: str  # the domain that the evidence and the command are about
    evidence: list[Evidence]
    reproduce: str
    remedy: str
    cites: str
    first_seen: int


def title_of(catalogue: Catalogue, cause_id: str, servers: Sequence[str] = ()) -> str:
    title, names = catalogue.kind(cause_id).title, some_of(servers)
    return f"{title}: {names}" if names else title


class Entry(NamedTuple):
    """A row of the ranking."""

    rank: int
    id: str
    cause: str
    operator: str
    score: int
    counts: list[int]  # of domains, at each of the LEVELS
    example: str
    first_seen: int
    ids: list[str] | None  # of the outages that are this one fault
    servers: list[str] | None  # that are out of service


def describe(catalogue: Catalogue, entry: Entry, example: Result) -> Fix:
    kind, ids = catalogue.kind(entry.cause), entry.ids or [entry.id]
    counts = {level: n for level, n in zip(LEVELS[::-1], entry.counts[::-1], strict=True) if n}
    of_kind = list(by_server(example, entry.cause))
    # An older result's causes are worked out anew, and a newer Public Suffix List may name another operator.
    cause = next((each for host, each in of_kind if fix_id(each, host) in ids), of_kind[0][1])
    findings = cause.among(list(example.findings()))
    out_of_service = entry.servers or []
    case = catalogue.cases.get(findings[0].testcase)
    return Fix(
        id=entry.id,
        cause=entry.cause,
        rank=entry.rank,
        title=title_of(
            catalogue, entry.cause, [s for s in out_of_service if operator_of(s) == entry.operator]
        ),
        consequence=kind.consequence,
        operator=entry.operator,
        party=cause.party,
        level=next(iter(counts)),
        levels=counts,
        count=sum(counts.values()),
        score=entry.score,
        servers=out_of_service or cause.hosts,
        example=example.domain,
        evidence=[Evidence(f.level, f.testcase, f.tag, catalogue.sentence(f)) for f in findings],
        reproduce=catalogue.command(cause, example),
        remedy=catalogue.remedy(cause, example),
        cites=case.cites if case else "",
        first_seen=entry.first_seen,
    )
