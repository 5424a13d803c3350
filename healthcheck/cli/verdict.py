"""How `check` shows one result, and the list of test cases."""

from collections import Counter
from itertools import groupby

import click

from healthcheck.cli.terminal import LEVEL_COLOURS, printable
from healthcheck.model.catalogue import CaseInfo, Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.result import Result

MOST_NAMED = 6
INDENT = " " * 27


def show(result: Result, catalogue: Catalogue, lowest: Level, by_name: bool) -> None:
    """Cases that were asked for `by_name` must not seem to have passed when they do not apply."""
    click.secho(printable(result.domain), bold=True)
    if result.dns and result.dns.status == "not-a-zone":
        click.echo(printable(f"This is not a zone, but a name in the zone {result.dns.parent}."))
    for area, in_area in groupby(result.findings(), lambda finding: catalogue.cases[finding.testcase].area):
        click.secho(f"\n{'DNSSEC' if area == 'dnssec' else area.capitalize()}", bold=True)
        remedies = groupby(
            in_area, lambda finding: catalogue.cases[finding.testcase].tags[finding.tag].remedy
        )
        for remedy, findings in remedies:
            for finding in findings:
                sentence = printable(catalogue.sentence(finding))
                click.echo(f"  {_coloured(finding.level)} {finding.testcase:<15} {sentence}")
            if remedy:
                click.secho(f"{INDENT}{remedy}", dim=True)
    _show_gaps(result)
    if result.intermittent:
        click.secho("\nCame and went between looks", bold=True)
    for case, tags in result.intermittent.items():
        click.echo(f"  {case}: {', '.join(tags)}")
    if by_name and result.inapplicable:
        click.secho("\nNot applicable", bold=True)
        click.echo(f"  {', '.join(result.inapplicable)}")
    counts = Counter(finding.level for finding in result.findings())
    totals = [f"{counts[level]} {level.lower()}" for level in reversed(Level) if counts[level]]
    click.echo("\n" + (", ".join(totals) or f"Nothing found at {lowest} or above."))


def case_list(cases: dict[str, CaseInfo]) -> str:
    lines = []
    for case_id, case in cases.items():
        lines.append(f"{click.style(case_id, bold=True)}  {case.summary} ({case.cites})")
        lines += [f"    {_coloured(tag.level)} {name}" for name, tag in case.tags.items()]
    return "\n".join(lines)


def _coloured(level: Level) -> str:
    return click.style(f"{level:<8}", fg=LEVEL_COLOURS[level])


def _show_gaps(result: Result) -> None:
    lines = [f"partial: {result.partial}"] if result.partial else []
    for reason, names in result.unmeasured.items():
        lines.append(
            f"{', '.join(names) if len(names) <= MOST_NAMED else f'{len(names)} test cases'}: {reason}"
        )
    lines += [f"some servers: {reason}" for reason in result.skipped if reason not in result.unmeasured]
    if lines:
        click.secho("\nNot measured", bold=True)
    for line in lines:
        click.echo(f"  {printable(line)}")
