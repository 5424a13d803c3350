"""How `check` shows one result, and the list of test cases."""

import shutil
from collections.abc import Collection

import click

from healthcheck.cli.output import Output
from healthcheck.cli.terminal import LEVEL_COLOURS
from healthcheck.model.catalogue import CaseInfo, Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.report.render.lines import WIDTH, Line, wrapped
from healthcheck.report.render.result import ResultText
from healthcheck.services.policies import Decision

DECISIONS = {
    True: ("Accepted", "good"),
    False: ("Rejected", "error"),
    None: ("Neither accepted nor rejected", "warning"),
}


def show(
    result: Result,
    catalogue: Catalogue,
    cases: Collection[str],
    lowest: Level,
    by_name: bool = False,
    verbose: bool = False,
) -> None:
    """`cases` are those that were to run, and `by_name` says that the user chose them."""
    Output().lines(ResultText(result, catalogue, cases, lowest, by_name, _width()).lines(verbose))


def show_decision(decision: Decision) -> None:
    word, style = DECISIONS[decision.accepted]
    reasons = [line for reason in decision.reasons for line in wrapped(reason.message, "  - ", "", _width())]
    Output().lines([Line(), Line(f"{word} by the policy {decision.policy}.", style), *reasons])


def _width() -> int:
    return max(60, min(shutil.get_terminal_size().columns, WIDTH))


def case_list(cases: dict[str, CaseInfo]) -> str:
    lines = []
    for case_id, case in cases.items():
        lines.append(f"{click.style(case_id, bold=True)}  {case.summary} ({case.cites})")
        for name, tag in case.tags.items():
            lines.append(f"    {click.style(f'{tag.level:<8}', fg=LEVEL_COLOURS[tag.level])} {name}")
    return "\n".join(lines)
