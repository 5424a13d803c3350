"""What changed from one run to another."""

from typing import Annotated

from msgspec import Meta, structs

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import RUN, Limit, Offset, Routes, Text
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import (
    Heading,
    Labels,
    Listed,
    groupings,
    heading,
    label_pairs,
    previous_of,
    with_verdicts,
)
from healthcheck.report.changes import Kind
from healthcheck.report.diff import Changes, Diff, compare
from healthcheck.report.fixes import title_of
from healthcheck.report.group_diff import GroupChanges, GroupedDiff, diff_of
from healthcheck.report.run_report import Page, RunReport
from healthcheck.report.tables.connection import EVERY, Sql

Since = Annotated[str, Meta(pattern="^(previous|[0-9]{1,18})$")]

routes = Routes()


class DiffPage(Heading):
    """`diff` is as in `healthcheck diff --format json`, whose `groups` stand beside it."""

    earlier: Heading
    others: list[int]  # the set's runs that it can be compared with
    labels: list[str]
    groupings: list[str]  # what `by` may name
    diff: Diff
    groups: list[GroupChanges] | None


class ChangedPage(Heading):
    earlier: Heading
    kind: Kind
    title: str
    domains: Page[Listed]


async def both_runs(visit: Visit, run: str, since: str) -> tuple[RunReport, RunReport]:
    later = await visit.report(run)
    if since != "previous":
        return await visit.report(since), later
    if (earlier := previous_of(later.run, await visit.runs(later.run.domainset))) is None:
        raise missing("earlier run of the set")
    return await visit.site.summaries.open(earlier), later


async def compared(
    visit: Visit, earlier: RunReport, later: RunReport, hurried: bool = False
) -> tuple[Changes, Diff]:
    """The diff is of all domains, and does not list those of persisting problems."""

    async def work() -> tuple[Changes, Diff]:
        changes = await compare(visit.store, visit.catalogue, earlier.run, later.run)
        return changes, await changes.diff(list_persisting=False)

    return await visit.site.comparisons.get(later, (earlier.run.testrun, earlier.built), work, hurried)


@routes.page(f"{RUN}/diff", "changes")
async def diff(
    visit: Visit,
    run: str,
    since: Since = "previous",
    by: Text = "",
    label: Labels = [],  # noqa: B006
    all: bool = False,
) -> DiffPage:
    """What has changed `since` another run. `all` lists the domains of persisting problems too."""
    earlier, later = await both_runs(visit, run, since)
    changes, found = await compared(visit, earlier, later)
    if by or label or all:
        found = await visit.site.comparisons.get(
            later,
            (earlier.run.testrun, earlier.built, by, all, *label),
            lambda: diff_of(changes, visit.catalogue, by, label_pairs(label), list_persisting=all),
        )
    runs = await visit.runs(later.run.domainset)
    return {
        **heading(later),
        "earlier": heading(earlier),
        "others": [each.testrun for each in runs if each.testrun < later.run.testrun and each.has_results],
        "labels": label,
        "groupings": await groupings(visit, later),
        "diff": Diff(*structs.astuple(found)[: len(Diff.__struct_fields__)]),
        "groups": found.groups if isinstance(found, GroupedDiff) else None,
    }


@routes.page(f"{RUN}/diff/domains", "changed")
async def changed(
    visit: Visit,
    run: str,
    since: Since = "previous",
    kind: Kind = Kind.NEW,
    cause: Text = "",
    server: Text = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> ChangedPage:
    """The domains with one `kind` of change: of any problem, or of one `cause` at one `server`."""
    earlier, later = await both_runs(visit, run, since)
    changes, _ = await compared(visit, earlier, later)
    own = Sql("cause = ? AND server = ?", cause, server) if cause else EVERY
    chosen = Sql("SELECT DISTINCT domain FROM ? WHERE kind = ? AND ?", changes.rows, kind.value, own)
    total = await changes.tables.value("SELECT count(*) FROM (?)", chosen)
    rows = await changes.tables.rows("? ORDER BY domain LIMIT ? OFFSET ?", chosen, limit, offset)
    having_all = earlier if kind in (Kind.LEFT, Kind.UNMEASURED) else later
    return {
        **heading(later),
        "earlier": heading(earlier),
        "kind": kind,
        "title": title_of(visit.catalogue, cause, [server] if server else []) if cause and total else "",
        "domains": await with_verdicts(having_all, Page(total, offset, [domain for (domain,) in rows])),
    }
