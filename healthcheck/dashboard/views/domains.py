"""One domain: what was found, what to do about it, and its history."""

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import Data, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.shapes import info
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Finding
from healthcheck.model.result import Result
from healthcheck.names import normalise
from healthcheck.report.coverage import Scope
from healthcheck.report.fixes import reproduce
from healthcheck.report.history import history, verdict_of

routes = Routes()


@routes.page("/domain", "domain")
async def domain(
    visit: Visit, name: Text, run: int | None = None, offset: Offset = 0, limit: Limit = 20
) -> Data:
    """In the newest run that has it, unless another is named."""
    store, catalogue, name = visit.services.store, visit.services.catalogue, normalise(name)
    runs = {each.testrun: each for each in await visit.runs()}
    steps = (await history(store, catalogue, name, runs.values()))[::-1]
    shown = next((runs[step.run] for step in steps if run in (None, step.run)), None)
    if shown is None or (result := await store.results.get(shown.testrun, name)) is None:
        raise missing("result")
    findings = sorted(result.findings(), key=lambda finding: -finding.level.rank)
    return {
        "domain": name,
        "run": info(shown),
        "verdict": verdict_of(result, Scope(shown, catalogue)),
        "labels": (await store.sets.labels(shown.domainset, [name])).get(name, {}),
        "findings": [_explained(catalogue, finding, result) for finding in findings],
        "history": page_of(steps, offset, limit),
        "result": result,
    }


def _explained(catalogue: Catalogue, finding: Finding, result: Result) -> Data:
    case, tag = catalogue.cases.get(finding.testcase), catalogue.tag(finding.testcase, finding.tag)
    return {
        "level": finding.level,
        "testcase": finding.testcase,
        "tag": finding.tag,
        "message": catalogue.sentence(finding),
        "remedy": tag.remedy if tag else "",
        "party": tag.party if tag else None,
        "cites": case.cites if case else "",
        "reproduce": reproduce(catalogue, finding, result),
    }
