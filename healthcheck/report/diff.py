"""Two runs side by side."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from itertools import chain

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
    new_levels: set[Level] = set()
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

    changes = _groups(catalogue, domains, tags)
    totals = {kind: len(set().union(*(group.domains for group in changes[kind]))) for kind in Kind}
    return Diff(
        before.testrun,
        after.testrun,
        compared,
        totals,
        changes,
        max(new_levels, key=RANK.__getitem__, default=None),
    )


def _groups(
    catalogue: Catalogue,
    domains: dict[tuple[Kind, Problem, Level | None], list[str]],
    tags: defaultdict[tuple[Kind, Problem], set[str]],
) -> dict[Kind, list[Group]]:
    levels: defaultdict[tuple[Kind, Problem], dict[Level | None, list[str]]] = defaultdict(dict)
    for (kind, problem, level), names in domains.items():
        levels[kind, problem][level] = names
    # Servers to which the same happened, for the same domains, are one change.
    alike: defaultdict[tuple[Kind, str, tuple[str, ...]], list[Problem]] = defaultdict(list)
    for (kind, problem), found in levels.items():
        alike[kind, problem.cause, tuple(sorted(chain(*found.values())))].append(problem)
    changes: dict[Kind, list[Group]] = {kind: [] for kind in Kind}
    for (kind, cause, affected), problems in alike.items():
        found = levels[kind, problems[0]]
        counts = {level: len(found[level]) for level in reversed(Level) if level in found}
        title = title_of(catalogue, cause, sorted(each.server for each in problems if each.server))
        seen = sorted(set().union(*(tags[kind, each] for each in problems)))
        worst = next(iter(counts), None)
        changes[kind].append(
            Group(
                cause,
                title if worst else "A result in one run only",
                worst,
                counts,
                seen,
                len(affected),
                list(affected),
            )
        )
    for groups in changes.values():
        groups.sort(key=_worst_first)
    return changes


def _worst_first(group: Group) -> tuple[int, int, str]:
    return -RANK[group.level or Level.NOTICE], -group.count, group.title
