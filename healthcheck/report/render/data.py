"""Reports for programs and spreadsheets."""

from collections.abc import AsyncIterator, Iterator, Sequence

from msgspec import json, structs

from healthcheck.model.run import Run
from healthcheck.report.diff import Diff
from healthcheck.report.fixes import Fix
from healthcheck.report.group_diff import GroupedDiff
from healthcheck.report.history import Step
from healthcheck.report.league import League
from healthcheck.report.render.words import caveat, moment
from healthcheck.report.summary import Summary

Rows = Iterator[Sequence[object]]
FIX_COLUMNS = (
    "rank", "id", "title", "operator", "party", "level", "domains", "score", "first_seen", "example",
    "evidence", "reproduce", "remedy", "domain", "cause",
)  # fmt: skip


def about(run: Run, whole: Summary) -> dict[str, object]:
    return {
        "testrun": run.testrun,
        "domainset": run.domainset,
        "state": run.state,
        "queued_at": run.queued_at,
        "finished_at": run.finished_at,
        "rule_version": run.rule_version,
        "total": run.total or whole.domains,
        "results": whole.domains,
        "caveat": caveat(run, whole) or None,
    }


def report(run: Run, whole: Summary, summary: Summary, league: League | None = None) -> dict[str, object]:
    found = {"run": about(run, whole), **structs.asdict(summary)}
    if league:
        table = structs.asdict(league)
        found |= {"by": table.pop("by"), "groups": table.pop("groups"), "league": table}
    return found


def report_rows(run: Run, summary: Summary, league: League | None = None) -> Rows:
    """A figure without answers still has a row, which says how many were not measured."""
    yield "testrun", "state", "group", "figure", "value", "count", "percent", "base", "unmeasured", "note"
    for group, part in [("", summary), *(league.groups.items() if league else ())]:
        for figure in part.figures.values():
            start = run.testrun, run.state, group, figure.id
            for row in figure.rows:
                share = round(row.percent, 3) if row.base else None
                yield *start, row.value, row.count, share, row.base, row.unmeasured, row.note
            if not figure.rows:
                yield *start, "", 0, None, figure.base, figure.unmeasured, ""
    for each in league.standings if league else ():
        start, unscored = (run.testrun, run.state, each.group, "league"), each.domains - each.scored
        for name in "rank", "domains", "score", "change", "previous_rank":
            note = each.grade if name == "score" else ""
            yield *start, name, getattr(each, name), None, each.scored, unscored, note


async def fixes(
    run: Run, whole: Summary, total: int, entries: AsyncIterator[tuple[Fix, list[str]]], waived: int = 0
) -> AsyncIterator[bytes]:
    """One JSON object in parts, with an entry on each line."""
    yield b'{"run":%b,"total":%d,"waived":%d,"fixes":[' % (json.encode(about(run, whole)), total, waived)
    separator = b"\n"
    async for fix, domains in entries:
        yield separator + json.encode({**structs.asdict(fix), "domains": domains})
        separator = b",\n"
    yield b"\n]}\n"


def fix_rows(fix: Fix, domains: list[str]) -> Rows:
    """A row for each domain, because a spreadsheet's cell cannot hold a long list."""
    start = (
        fix.rank,
        fix.id,
        fix.title,
        fix.operator,
        fix.party,
        fix.level,
        fix.count,
        fix.score,
        fix.first_seen,
    )
    details = fix.example, fix.evidence[0].message, fix.reproduce, fix.remedy
    for domain in domains:
        yield *start, *details, domain, fix.cause
        details = "", "", "", ""


def diff_rows(diff: Diff) -> Rows:
    yield "change", "level", "problem", "tags", "domains", "domain", "cause"
    for kind, groups in diff.changes.items():
        for group in groups:
            for domain in group.domains or [""]:
                yield kind, group.level, group.title, " ".join(group.tags), group.count, domain, group.cause


def group_diff_rows(diff: GroupedDiff) -> Rows:
    yield "group", "change", "problem", "domains", "domain", "cause"
    for each in diff.groups:
        for kind, changes in each.changes.items():
            for change in changes:
                for domain in change.domains:
                    yield each.group, kind, change.title, len(change.domains), domain, change.cause


def history_rows(domain: str, steps: list[Step]) -> Rows:
    yield "domain", "testrun", "set", "time", "outcome", "worst_level", "change", "level", "problem", "cause"
    for step in steps:
        start = domain, step.run, step.set, moment(step.time), step.verdict.outcome, step.verdict.level
        for event in [structs.astuple(event) for event in step.events] or [("", "", "", "")]:
            yield *start, *event
