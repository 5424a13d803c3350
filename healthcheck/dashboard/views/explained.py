"""One result in words, for the page of a stored result and for a check on demand."""

from collections.abc import Callable, Collection
from typing import TypedDict

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Cause, Party
from healthcheck.model.finding import Finding, Level
from healthcheck.model.impact import Impact
from healthcheck.model.result import SECTIONS, Result
from healthcheck.report.fixes import title_of
from healthcheck.report.ranking import out_of_service
from healthcheck.report.render.words import ROLES, gaps, not_examined


class ExplainedFinding(TypedDict):
    level: Level
    testcase: str
    tag: str
    message: str
    remedy: str
    party: Party | None
    cites: str
    reproduce: str


class ExplainedCause(TypedDict):
    """`findings` are positions in the findings that come with it."""

    id: str
    cause: str
    level: Level
    title: str
    consequence: str
    party: Party
    operator: str
    role: str
    servers: list[str]
    remedy: str
    reproduce: str
    findings: list[int]


class Intermittent(TypedDict):
    testcase: str
    tag: str
    title: str


class NotMeasured(TypedDict):
    what: str
    why: str


class Explained(TypedDict):
    domain: str
    impact: Impact
    findings: list[ExplainedFinding]
    causes: list[ExplainedCause]
    intermittent: list[Intermittent]
    not_measured: list[NotMeasured]
    not_examined: list[str]
    result: Result


def explain(
    result: Result,
    catalogue: Catalogue,
    id_of: Callable[[Cause], str],
    collectors: Collection[str] | None = None,
) -> Explained:
    """`collectors` are those of its run. Without one, the result shows which were tried."""
    stored = list(result.findings())
    order = sorted(range(len(stored)), key=lambda position: -stored[position].level.rank)
    moved = {old: new for new, old in enumerate(order)}
    return {
        "domain": result.domain,
        "impact": result.impact or Impact(),
        "findings": [_finding(catalogue, stored[position], result) for position in order],
        "causes": [
            {
                "id": id_of(cause),
                "cause": cause.id,
                "level": cause.level,
                "title": title_of(catalogue, cause.id, out_of_service(cause)),
                "consequence": catalogue.kind(cause.id).consequence,
                "party": cause.party,
                "operator": cause.operator,
                "role": ROLES[cause.party],
                "servers": cause.hosts,
                "remedy": catalogue.remedy(cause, result),
                "reproduce": catalogue.command(cause, result),
                "findings": [moved[position] for position in cause.findings],
            }
            for cause in result.causes or ()
        ],
        "intermittent": [
            {"testcase": case, "tag": tag, "title": catalogue.title(case, tag)}
            for case, tags in result.intermittent.items()
            for tag in tags
        ],
        "not_measured": [{"what": what, "why": why} for what, why in gaps(result, catalogue)],
        "not_examined": not_examined(_tried(result) if collectors is None else collectors),
        "result": result,
    }


def _tried(result: Result) -> set[str]:
    ran = {name for name, sections in SECTIONS.items() if getattr(result, sections[0]) is not None}
    return ran.union(*result.unmeasured.values())


def _finding(catalogue: Catalogue, finding: Finding, result: Result) -> ExplainedFinding:
    case, tag = catalogue.cases.get(finding.testcase), catalogue.tag(finding.testcase, finding.tag)
    return {
        "level": finding.level,
        "testcase": finding.testcase,
        "tag": finding.tag,
        "message": catalogue.sentence(finding),
        "remedy": (tag.remedy or (tag.cause.remedy if tag.cause else "")) if tag else "",
        "party": tag.party if tag else None,
        "cites": case.cites if case else "",
        "reproduce": catalogue.finding_command(finding, result),
    }
