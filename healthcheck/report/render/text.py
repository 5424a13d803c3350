"""Reports, fix lists, diffs and histories as plain text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from healthcheck.model.run import Run
from healthcheck.report.render.lines import Line as Line
from healthcheck.report.render.lines import wrapped
from healthcheck.report.render.words import (
    EVENTS,
    SCORE_NAMES,
    basis,
    by_level,
    caveat,
    moment,
    own_basis,
    percent,
    plural,
    run_title,
    score,
    some_of,
    who,
)
from healthcheck.report.score import grade
from healthcheck.report.summary import Figure, Summary

if TYPE_CHECKING:  # `scan` ends with these lines, and has no use for the rest
    from healthcheck.report.changes import Kind
    from healthcheck.report.diff import Diff
    from healthcheck.report.fixes import Fix
    from healthcheck.report.group_diff import GroupedDiff
    from healthcheck.report.history import Step


def heading(run: Run, summary: Summary | None = None) -> Iterator[Line]:
    size = f": {plural(summary.domains)}" if summary else ""
    yield Line(f"{run_title(run)}{size}, queued {moment(run.queued_at)}", "heading")
    if warning := caveat(run, summary):
        yield Line(warning, "warning")


def group(name: str, summary: Summary) -> Iterator[Line]:
    yield from (Line(), Line(f"===== {name}: {plural(summary.domains)} =====", "heading"))


def scores(summary: Summary) -> Iterator[Line]:
    measured = {name: mean for name, mean in summary.scores.items() if mean is not None}
    if parts := [f"{SCORE_NAMES[name]} {score(mean)} ({grade(mean)})" for name, mean in measured.items()]:
        yield from (Line(), Line(f"Mean scores, of 100: {', '.join(parts)}", "heading"))


def figures(summary: Summary, most: int) -> Iterator[Line]:
    for section, members in summary.sections().items():
        if not any(figure.base for figure in members) and members[0].unmeasured == summary.domains:
            yield from (Line(), Line(f"{section}: not measured", "heading"))
            continue
        for figure in members:
            if figure.rows or figure.id not in ("left-out", "unregistered"):
                yield from _figure(figure, most)


def _figure(figure: Figure, most: int) -> Iterator[Line]:
    yield from (Line(), Line(f"{figure.title} ({basis(figure)})", "heading"))
    rows = [row for row in figure.rows if row.count] if figure.shares else figure.rows[:most]
    width = 0 if figure.id == "causes" else min(max((len(row.label) for row in rows), default=0), 40)
    for row in rows:
        level = f"{row.tone.upper():9}" if figure.id in ("causes", "problems") else ""
        own = f"({text})" if (text := own_basis(figure, row)) else ""
        note = row.note
        if figure.id == "causes":  # whose titles need the room
            note, own = note and f"({note})", own and f"(of {row.base:,})"
        rest = "  ".join(filter(None, (f"{level}{row.label:{width}}", note, own)))
        yield Line(f"{row.count:>11,} {percent(row):>7}  {rest}".rstrip(), row.tone)
    if not figure.shares and figure.distinct > len(rows):
        yield Line(f"{'':21}and {figure.distinct - len(rows):,} more", "faint")


def _field(name: str, text: str, style: str = "") -> list[Line]:
    return wrapped(text, f"    {name:12}", style)


def _names(name: str, domains: list[str], most: int | None) -> Iterator[Line]:
    more = f" and {len(domains) - most:,} more" if most is not None and len(domains) > most else ""
    yield from _field(name, " ".join(domains[:most]) + more)


def fix(number: int, entry: "Fix", domains: list[str], most: int | None) -> Iterator[Line]:
    yield Line()
    yield Line(f"{number}. {entry.title}", entry.level.lower())
    yield from _field("Affects", f"{by_level(entry.levels)}. {entry.consequence}")
    yield from _field("Operator", who(entry.party, entry.operator, entry.servers, entry.cause))
    messages = list(dict.fromkeys(evidence.message for evidence in entry.evidence))
    yield from _field("Evidence", f"for {entry.example}:")
    for message in messages[:2]:
        yield from _field("", message)
    if entry.reproduce:
        yield Line(f"    {'Reproduce':12}{entry.reproduce}", "command")
    yield from _field("Remedy", entry.remedy)
    yield from _field("Reference", entry.cites)
    yield from _field("First seen", f"run {entry.first_seen}")
    yield from _names("Domains", domains, most)
    tags = some_of(list(dict.fromkeys(evidence.tag for evidence in entry.evidence)))
    yield from _field("Cause", f"{entry.cause}, from {tags}", "faint")


def letter(
    run: Run, recipient: str, fixes: list[tuple["Fix", list[str]]], contact: str | None
) -> Iterator[Line]:
    affected = plural(len({domain for _, domains in fixes for domain in domains}))
    yield from (Line(f"Subject: {plural(len(fixes), 'problem')} in {affected} at {recipient}"), Line())
    opening = (
        f"Hello,\n\nA health check begun on {moment(run.queued_at)} found the problems below, which you may "
        "be able to fix. The one that matters most comes first. Each has the evidence for one domain, "
        "a command that shows it, and every domain that it affects."
    )
    yield from (line for part in opening.split("\n") for line in wrapped(part) or [Line()])
    for number, (entry, domains) in enumerate(fixes, 1):
        yield from fix(number, entry, domains, None)
    if contact:
        yield from (Line(), Line(f"Questions are welcome at {contact}"))


def diff(found: "Diff", headings: dict["Kind", str], most: int | None) -> Iterator[Line]:
    yield Line(f"From run {found.before} to run {found.after}: {plural(found.compared)} in both", "heading")
    for kind, groups in found.changes.items():
        if groups or kind in ("new", "fixed"):
            yield from (Line(), Line(f"{headings[kind]}: {plural(found.domains[kind])}", "heading"))
        shown = groups if most is None or kind == "new" else groups[:10]
        for group in shown:
            if group.level:
                tone = {"new": group.level.lower(), "fixed": "good"}.get(kind, "")
                yield Line(f"  {group.title} ({by_level(group.levels)})", tone)
            if group.domains:
                yield from _names("Domains", group.domains, None if kind == "new" else most)
                yield from _field("Tags", some_of(group.tags) if most else " ".join(group.tags), "faint")
        if len(shown) < len(groups):
            yield Line(f"  and {len(groups) - len(shown):,} more", "faint")


def who_fixed_what(found: "GroupedDiff", most: int | None) -> Iterator[Line]:
    yield from (Line(), Line(f"Who fixed what, by {found.by}", "heading"))
    if not found.groups:
        yield Line("Nothing was fixed, and nothing is new.")
    for each in found.groups:
        counts = " and ".join(f"{count:,} with {kind} problems" for kind, count in each.domains.items())
        yield from (Line(), Line(f"{each.group}: of {plural(each.compared)}, {counts}", "heading"))
        for kind, changes in each.changes.items():
            for change in changes:
                title = f"  {kind.capitalize():7}{change.title} ({plural(len(change.domains))})"
                yield Line(title, "good" if kind == "fixed" else "warning")
                yield from _names("", change.domains, most)


def history(domain: str, steps: list["Step"]) -> Iterator[Line]:
    yield Line(f"{domain} in {plural(len(steps), 'run')}", "heading")
    for step in steps:
        verdict = step.verdict.label
        if step.verdict.causes:
            verdict += f", {plural(step.verdict.causes, 'thing')} to fix"
        yield Line()
        yield Line(f"Run {step.run} of set {step.set}, {moment(step.time)}: {verdict}", step.verdict.tone)
        for event in step.events:
            yield Line(
                f"  {event.level:9}{EVENTS[event.kind]}: {event.title}",
                "faint" * (event.kind == "persisting"),
            )
