"""What changed from one run to another."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from healthcheck.dashboard.refusal import Refusal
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
from healthcheck.report.labels import labelled
from healthcheck.report.league import grouping
from healthcheck.report.run_report import Page, RunReport, page_of_domains
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of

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
    labels: list[str]
    kind: Kind
    title: str
    domains: Page[Listed]


class Changed(Struct):
    """The domains with one `kind` of change: of any problem, or of one `cause` at one `server`.

    With `by`, they are those of one `group`, and a cause is at any server.
    """

    since: Since = "previous"
    kind: Kind = Kind.NEW
    cause: Text = ""
    server: Text = ""
    label: Labels = []
    by: Text = ""
    group: Text = ""

    def run_with_all(self, earlier: RunReport, later: RunReport) -> RunReport:
        return earlier if self.kind in (Kind.LEFT, Kind.UNMEASURED) else later

    async def rows(self, changes: Changes) -> Sql:
        """As in the diff, a domain has the labels of the later run, unless it has left."""
        tables, later = changes.tables, changes.after.testrun
        conditions = [Sql("kind = ?", self.kind.value)]
        if self.cause:
            conditions += [Sql("cause = ?", self.cause), EVERY if self.by else Sql("server = ?", self.server)]
        own = await labelled(tables, label_pairs(self.label))
        if self.by:
            own = all_of(own, Sql("? = ?", (await grouping(tables, self.by)).value, self.group))
        if own is not EVERY:
            run = Sql("testrun = ?", later)
            if self.kind in (Kind.LEFT, Kind.UNMEASURED):
                run = Sql("? OR domain NOT IN (SELECT domain FROM domains WHERE ?)", run, run)
            conditions.append(Sql("domain IN (SELECT domain FROM domains WHERE ?)", all_of(own, run)))
        return Sql("SELECT DISTINCT domain FROM ? WHERE ?", changes.rows, all_of(*conditions))


async def both_runs(visit: Visit, run: str, since: str) -> tuple[RunReport, RunReport]:
    later = await visit.report(run)
    if since != "previous":
        return await visit.report(since), later
    if (earlier := previous_of(later.run, await visit.runs(later.run.domainset))) is None:
        raise Refusal(404, f"run {later.run.testrun} has no earlier run to be compared with")
    return await visit.site.summaries.open(earlier), later


async def compared(visit: Visit, earlier: RunReport, later: RunReport) -> tuple[Changes, Diff]:
    """The diff is of all domains, and does not list those of persisting problems."""

    async def work() -> tuple[Changes, Diff]:
        before, after = earlier.tables.files, later.tables.files
        files = {name: list(dict.fromkeys(before[name] + after[name])) for name in ("domains", "causes")}
        tables = Tables(files, owner=(earlier, later))
        changes = await compare(visit.store, visit.catalogue, earlier.run, later.run, tables=tables)
        return changes, await changes.diff(list_persisting=False)

    return await visit.site.comparisons.get(later, (earlier.run.testrun, earlier.built), work, slow=True)


async def diff_between(
    visit: Visit, earlier: RunReport, later: RunReport, by: str, labels: list[str], all: bool
) -> Diff:
    changes, whole = await compared(visit, earlier, later)
    if not (by or labels or all):
        return whole
    return await (visit.site.comparisons if all else visit.site.counts).get(
        later,
        ("diff", earlier.run.testrun, earlier.built, by, all, *labels),
        lambda: diff_of(changes, visit.catalogue, by, label_pairs(labels), list_persisting=all),
    )


@routes.page(f"{RUN}/diff", "changes")
async def changes_page(
    visit: Visit,
    run: str,
    since: Since = "previous",
    by: Text = "",
    label: Labels = [],  # noqa: B006
    all: bool = False,
) -> DiffPage:
    """What has changed `since` another run. `all` lists the domains of persisting problems too."""
    earlier, later = await both_runs(visit, run, since)
    found = await diff_between(visit, earlier, later, by, label, all)
    runs = await visit.runs(later.run.domainset)
    return {
        **heading(later),
        "earlier": heading(earlier),
        "others": [each.testrun for each in runs if each.testrun < later.run.testrun and each.has_results],
        "labels": label,
        "groupings": await groupings(later),
        "diff": Diff(*structs.astuple(found)[: len(Diff.__struct_fields__)]),
        "groups": found.groups if isinstance(found, GroupedDiff) else None,
    }


@routes.page(f"{RUN}/diff/domains", "changed")
async def changed(
    visit: Visit, run: str, which: Changed, offset: Offset = 0, limit: Limit = 50
) -> ChangedPage:
    """The domains with one `kind` of change."""
    earlier, later = await both_runs(visit, run, which.since)
    changes, _ = await compared(visit, earlier, later)
    page = await page_of_domains(changes.tables, await which.rows(changes), offset, limit)
    servers = [which.server] if which.server else []
    return {
        **heading(later),
        "earlier": heading(earlier),
        "labels": which.label,
        "kind": which.kind,
        "title": title_of(visit.catalogue, which.cause, servers) if which.cause and page.total else "",
        "domains": await with_verdicts(which.run_with_all(earlier, later), page),
    }
