"""An entry of the fix list, in words. Its evidence comes from one of its domains."""

from collections.abc import Sequence

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Party
from healthcheck.model.finding import RANK, Level
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.report.ranking import Entry, FixKey, by_server, score
from healthcheck.report.render.words import ROLES, some_of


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

    @property
    def role(self) -> str:
        return ROLES[self.party]


def title_of(catalogue: Catalogue, cause_id: str, servers: Sequence[str] = ()) -> str:
    title, names = catalogue.kind(cause_id).title, some_of(servers)
    return f"{title}: {names}" if names else title


def describe(catalogue: Catalogue, entry: Entry, rank: int, counts: dict[Level, int], example: Result) -> Fix:
    key, kind = entry.keys[0], catalogue.kind(entry.keys[0].cause)
    of_kind = [pair for pair in by_server(example) if pair[1].id == key.cause]
    # An older result's causes are worked out anew, and a newer Public Suffix List may name another operator.
    cause = next(
        (each for host, each in of_kind if FixKey.of(each, host, catalogue) in entry.keys), of_kind[0][1]
    )
    findings = cause.among(list(example.findings()))
    out_of_service = [each.server for each in entry.keys if each.server]
    case = catalogue.cases.get(findings[0].testcase)
    return Fix(
        id=key.id,
        cause=key.cause,
        rank=rank,
        title=title_of(catalogue, key.cause, [s for s in out_of_service if operator_of(s) == key.operator]),
        consequence=kind.consequence,
        operator=key.operator,
        party=key.party,
        level=max(counts, key=RANK.__getitem__),
        levels=counts,
        count=sum(counts.values()),
        score=score(key.cause, key.advice, counts),
        servers=out_of_service or cause.hosts,
        example=example.domain,
        evidence=[Evidence(f.level, f.testcase, f.tag, catalogue.sentence(f)) for f in findings],
        reproduce=catalogue.command(cause, example),
        remedy=catalogue.remedy(cause, example),
        cites=case.cites if case else "",
        first_seen=entry.first_seen,
    )
