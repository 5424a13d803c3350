"""One domain: what was found, what to do about it, and its history."""

from msgspec import json

from healthcheck.dashboard.refusal import NotExamined, Refusal
from healthcheck.dashboard.routing import Data, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import info
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Finding
from healthcheck.model.impact import Impact
from healthcheck.model.result import Result
from healthcheck.names import normalise
from healthcheck.report.coverage import Scope
from healthcheck.report.fixes import title_of
from healthcheck.report.history import history, verdict_of
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.ranking import FixKey, out_of_service
from healthcheck.report.render.words import ROLES, gaps

routes = Routes()


@routes.page("/domain", "domain")
async def domain(
    visit: Visit, name: Text, run: int | None = None, offset: Offset = 0, limit: Limit = 20
) -> Data:
    """In the newest run that has it, unless another is named."""
    store, catalogue, name = visit.store, visit.catalogue, normalise(name)
    runs = {each.testrun: each for each in await visit.runs()}
    steps = (await history(store, catalogue, name, runs.values()))[::-1]
    shown = next((runs[step.run] for step in steps if run in (None, step.run)), None)
    if shown is None or (result := await store.results.get(shown.testrun, name)) is None:
        for domainset in await visit.set_names() if run is None else ():
            if await store.sets.labels(domainset, [name]):
                raise NotExamined(name, domainset)
        raise Refusal(404, f"no {'' if run is None else 'such '}run that you may see has a result for {name}")
    if not visit.visitor.sees_all:
        result = store.results.decode(without_optout_reasons(json.encode(result)))
    findings = sorted(result.findings(), key=lambda finding: -finding.level.rank)
    return {
        "domain": name,
        "run": info(shown),
        "verdict": verdict_of(result, Scope(shown, catalogue)),
        "impact": result.impact or Impact(),
        "labels": (await store.sets.labels(shown.domainset, [name])).get(name, {}),
        "findings": [_explained(catalogue, finding, result) for finding in findings],
        "causes": _causes(catalogue, findings, result),
        "intermittent": [
            {"testcase": case, "tag": tag, "title": catalogue.title(case, tag)}
            for case, tags in result.intermittent.items()
            for tag in tags
        ],
        "not_measured": [{"what": what, "why": why} for what, why in gaps(result, catalogue)],
        "history": page_of(steps, offset, limit),
        "result": result,
    }


def _causes(catalogue: Catalogue, findings: list[Finding], result: Result) -> list[Data]:
    """Each has the id of its entry in the fix list, and the positions of its findings among those given."""
    stored = list(result.findings())
    position = {id(finding): number for number, finding in enumerate(findings)}
    return [
        {
            "id": FixKey.of(cause, next(iter(out_of_service(cause)), ""), catalogue).id,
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
            "findings": [position[id(finding)] for finding in cause.among(stored)],
        }
        for cause in result.causes or ()
    ]


def _explained(catalogue: Catalogue, finding: Finding, result: Result) -> Data:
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
