"""Two runs side by side."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable

from msgspec import Struct

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import RANK, Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.changes import Comparison, Kind, Problem
from healthcheck.report.fixes import title_of
from healthcheck.report.questions import worst_of
from healthcheck.report.reading import each_result, require_results
from healthcheck.store import Store

HEADINGS = {
    Kind.NEW: "New problems",
    Kind.FIXED: "Fixed",
    Kind.PERSISTING: "Persisting",
    Kind.UNMEASURED: "Not measured in the later run",
    Kind.FIRST_MEASURED: "Not measured in the earlier run",
    Kind.RULES: "Changed because the rules did",
    Kind.JOINED: "Joined the set",
    Kind.LEFT: "Left the set",
}
_WHOLE_DOMAIN = Problem("", "")


class Group(Struct):
    """The domains that one change befell. It has no level if it is about domains, and not their problems."""

    cause: str
    title: str
    level: Level | None  # the worst
    levels: dict[Level, int]
    tags: list[str]
    count: int
    domains: list[str]


class Diff(Struct):
    before: int
    after: int
    compared: int  # domains with a result in both runs
    domains: dict[Kind, int]
    changes: dict[Kind, list[Group]]
    worst_new_finding: Level | None

    def has_new(self, level: Level) -> bool:
        """By the findings' levels, like the exit status of `check`, so that advice counts too."""
        return self.worst_new_finding is not None and self.worst_new_finding.rank >= level.rank


async def previous(store: Store, run: Run) -> Run:
    for other in reversed(await store.runs.all()):
        if other.testrun < run.testrun and (other.domainset, other.state) == (run.domainset, "finished"):
            return other
    raise BadInput(f"set {run.domainset!r} has no finished run before run {run.testrun}")


async def _pairs(
    store: Store, before: Run, after: Run
) -> AsyncIterator[tuple[str, Result | None, Result | None]]:
    olds, news = each_result(store, before), each_result(store, after)
    old, new = await anext(olds, None), await anext(news, None)
    while domains := [result.domain for result in (old, new) if result]:
        domain = min(domains)
        pair = [result if result and result.domain == domain else None for result in (old, new)]
        yield domain, pair[0], pair[1]
        if pair[0]:
            old = await anext(olds, None)
        if pair[1]:
            new = await anext(news, None)


async def diff(
    store: Store, catalogue: Catalogue, before: Run, after: Run, progress: Callable[[int], object] = int
) -> Diff:
    require_results(before)
    require_results(after)
    comparison, compared = Comparison(catalogue, before, after), 0
    # An unfinished run that lacks a domain may only not have reached it.
    joined = Kind.JOINED if before.state == "finished" else Kind.FIRST_MEASURED
    left = Kind.LEFT if after.state == "finished" else Kind.UNMEASURED
    domains: defaultdict[tuple[Kind, Problem, Level | None], list[str]] = defaultdict(list)
    tags: defaultdict[tuple[Kind, Problem], set[str]] = defaultdict(set)
    new_levels = set()
    async for domain, old, new in _pairs(store, before, after):
        if old and new:
            compared += 1
            for change in comparison.changes(old, new):
                domains[change.kind, change.problem, change.level].append(domain)
                tags[change.kind, change.problem].update([finding.tag for finding in change.findings])
                if change.kind is Kind.NEW:
                    new_levels.add(worst_of(change.findings))
        else:
            domains[joined if new else left, _WHOLE_DOMAIN, None].append(domain)
        if new:
            progress(1)

    groups: dict[Kind, dict[Problem, Group]] = {kind: {} for kind in Kind}
    for (kind, problem, level), names in domains.items():
        title = title_of(catalogue, problem.cause, [problem.server]) if level else "A result in one run only"
        group = groups[kind].setdefault(
            problem, Group(problem.cause, title, level, {}, sorted(tags[kind, problem]), 0, [])
        )
        if level:
            counts = {**group.levels, level: len(names)}
            group.levels = {each: counts[each] for each in reversed(Level) if each in counts}
            group.level = next(iter(group.levels))
        group.domains = sorted(group.domains + names)
        group.count = len(group.domains)
    changes = {kind: sorted(found.values(), key=_worst_first) for kind, found in groups.items()}
    totals = {kind: len(set().union(*(group.domains for group in changes[kind]))) for kind in Kind}
    return Diff(
        before.testrun,
        after.testrun,
        compared,
        totals,
        changes,
        max(new_levels, key=RANK.__getitem__, default=None),
    )


def _worst_first(group: Group) -> tuple[int, int, str]:
    return -RANK[group.level or Level.NOTICE], -group.count, group.title
