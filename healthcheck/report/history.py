"""One domain across runs."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.changes import Comparison, Kind
from healthcheck.report.coverage import Gap, Scope
from healthcheck.report.figures.overview import QUESTIONS, outcome, worst_level
from healthcheck.report.fixes import title_of
from healthcheck.report.questions import Domain, Tone
from healthcheck.store import Store

_GAPS: dict[str, tuple[str, Tone]] = {
    Gap.UNMEASURED: ("Not measured", "neutral"),
    Gap.INAPPLICABLE: ("Not a zone", "neutral"),
}


class Verdict(Struct):
    """How the figures "worst-level" and "outcome" count a result."""

    level: str
    label: str
    tone: Tone
    outcome: str
    problems: int  # findings
    causes: int


class Event(Struct):
    kind: Kind
    level: Level
    title: str
    cause: str


class Step(Struct):
    run: int
    set: str
    time: float
    verdict: Verdict
    events: list[Event]  # since the step before; at the first, every problem is first measured


def verdict_of(result: Result, scope: Scope) -> Verdict:
    domain = Domain(result, scope)
    level = str(worst_level(domain))
    label, tone = _GAPS.get(level) or QUESTIONS["worst-level"].choices[level]
    return Verdict(
        level.lstrip("~").upper(),
        label,
        tone,
        str(outcome(domain)),
        len(domain.problems),
        len(result.causes or ()),
    )


async def history(store: Store, catalogue: Catalogue, domain: str, runs: Iterable[Run]) -> list[Step]:
    """Oldest first."""
    kept = {run.testrun: run for run in runs if run.has_results}
    steps, last = [], None
    for result in await store.results.history(domain, kept):
        run = kept[result.testrun]
        before = last or Result(domain, run.testrun, 0, 0)
        servers = defaultdict(list)
        for change in Comparison(catalogue, kept[before.testrun], run).changes(before, result):
            servers[change.kind, change.level, change.problem.cause].append(change.problem.server)
        events = [
            Event(kind, level, title_of(catalogue, cause, names), cause)
            for (kind, level, cause), names in servers.items()
        ]
        events.sort(key=lambda event: (list(Kind).index(event.kind), -event.level.rank))
        steps.append(
            Step(run.testrun, run.domainset, result.finish, verdict_of(result, Scope(run, catalogue)), events)
        )
        if result.failed is None:
            last = result
    return steps
