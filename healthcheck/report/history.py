"""One domain across runs."""

import functools
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.changes import Change, Comparison, Kind, Problem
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
    events: list[Event]  # since each problem was last measured; at the first step, all are first measured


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
    steps, memory = [], _Memory(catalogue, kept)
    for result in await store.results.history(domain, kept):
        run = kept[result.testrun]
        servers = defaultdict(list)
        for change in memory.changes(result):
            servers[change.kind, change.level, change.problem.cause].append(change.problem.server)
        events = [
            Event(kind, level, title_of(catalogue, cause, names), cause)
            for (kind, level, cause), names in servers.items()
        ]
        events.sort(key=lambda event: (list(Kind).index(event.kind), -event.level.rank))
        steps.append(
            Step(run.testrun, run.domainset, result.finish, verdict_of(result, Scope(run, catalogue)), events)
        )
    return steps


class _Memory:
    """Compares each problem with the last result that could tell of it."""

    def __init__(self, catalogue: Catalogue, runs: dict[int, Run]) -> None:
        self._catalogue, self._runs = catalogue, runs
        self._earlier: list[Result] = []
        self._in_doubt: dict[Problem, int] = {}  # the position of the result that last had it

    def changes(self, result: Result) -> list[Change]:
        """Call it with the oldest result first."""

        @functools.cache
        def since(position: int) -> dict[Problem, Change]:
            return self._between(self._earlier[position], result)

        last = len(self._earlier) - 1
        if last < 0:
            found = self._between(Result(result.domain, result.testrun, 0, 0), result)
        else:
            found = dict(since(last))
        for problem, change in found.items():
            if change.kind is Kind.FIRST_MEASURED:
                older = (since(position)[problem] for position in reversed(range(last)))
                found[problem] = next((each for each in older if each.kind is not change.kind), change)
        for problem, position in self._in_doubt.items():
            if problem not in found:
                found[problem] = since(position)[problem]
        if result.failed is None:
            self._in_doubt = {
                problem: self._in_doubt.get(problem, last)
                for problem, change in found.items()
                if change.kind is Kind.UNMEASURED
            }
            self._earlier.append(result)
        return list(found.values())

    def _between(self, before: Result, after: Result) -> dict[Problem, Change]:
        comparison = Comparison(self._catalogue, self._runs[before.testrun], self._runs[after.testrun])
        return {change.problem: change for change in comparison.changes(before, after)}
