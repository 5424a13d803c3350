"""Two runs side by side for some of their domains, and who fixed what."""

from collections import defaultdict

from msgspec import Struct, structs

from healthcheck.model.catalogue import Catalogue
from healthcheck.report.changes import Kind
from healthcheck.report.diff import Changes, Diff
from healthcheck.report.labels import Wanted, labelled
from healthcheck.report.league import grouping
from healthcheck.report.tables.connection import EVERY, Sql, all_of


class CauseChange(Struct):
    cause: str
    title: str
    domains: list[str]


class GroupChanges(Struct):
    group: str
    compared: int  # domains with a result in both runs
    domains: dict[Kind, int]  # how many had a problem fixed, and how many have a new one
    changes: dict[Kind, list[CauseChange]]


class GroupedDiff(Diff):
    by: str
    groups: list[GroupChanges]  # those with a fixed or a new problem; who fixed most comes first


async def diff_of(
    changes: Changes,
    catalogue: Catalogue,
    by: str | None = None,
    wanted: Wanted = (),
    list_persisting: bool = True,
) -> Diff:
    """With `by`, a GroupedDiff. A domain has the labels of the later run, unless it has left."""
    later = changes.after.testrun
    newest = Sql("testrun = ? OR domain NOT IN (SELECT domain FROM domains WHERE testrun = ?)", later, later)
    where = await labelled(changes.tables, wanted)
    found = await changes.diff(all_of(where, newest) if wanted else EVERY, list_persisting)
    if not by:
        return found
    value = (await grouping(changes.tables, by)).value
    members = Sql("(SELECT domain, ? AS name FROM domains WHERE testrun = ? AND ?)", value, later, where)
    return GroupedDiff(**structs.asdict(found), by=by, groups=await _groups(changes, catalogue, members))


async def _groups(changes: Changes, catalogue: Catalogue, members: Sql) -> list[GroupChanges]:
    rows, kinds = changes.tables.rows, (Kind.FIXED, Kind.NEW)
    in_both = (
        "SELECT name, count(*) FROM ? SEMI JOIN (FROM domains WHERE testrun = ?) USING (domain) GROUP BY 1"
    )
    compared: dict[str, int] = dict(await rows(in_both, members, changes.before.testrun))
    found: defaultdict[str, dict[Kind, list[CauseChange]]] = defaultdict(lambda: {kind: [] for kind in kinds})
    for name, kind, cause, domains in await rows(
        "SELECT name, kind, cause, list(DISTINCT domain) AS domains FROM ? JOIN ? USING (domain) "
        "WHERE kind IN (?, ?) GROUP BY ALL ORDER BY len(domains) DESC, cause",
        *(changes.rows, members, *map(str, kinds)),
    ):
        found[name][Kind(kind)].append(CauseChange(cause, catalogue.kind(cause).title, sorted(domains)))
    groups = [
        GroupChanges(name, compared[name], {kind: _distinct(each[kind]) for kind in kinds}, each)
        for name, each in found.items()
    ]
    return sorted(groups, key=lambda each: (-each.domains[Kind.FIXED], each.domains[Kind.NEW], each.group))


def _distinct(changes: list[CauseChange]) -> int:
    return len({domain for change in changes for domain in change.domains})
