"""The options that the reporting commands share."""

from collections.abc import Callable
from typing import Any

import click

LEVELS = click.Choice(["NOTICE", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False)


def format_option(*formats: str) -> Callable[[Any], Any]:
    choice = click.Choice(formats or ("text", "json", "csv", "html"), case_sensitive=False)
    return click.option("--format", "form", type=choice, default=choice.choices[0], show_default=True)


def _label_pairs(
    _context: click.Context, _option: click.Parameter, given: list[str]
) -> list[tuple[str, str]]:
    if any("=" not in text for text in given):
        raise click.BadParameter("write it as NAME=VALUE, such as registrar=Example")
    return [(name.strip(), value.strip()) for name, _, value in (text.partition("=") for text in given)]


label_option = click.option(
    "--label",
    "labels",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_label_pairs,
    help="Only domains with this label. Repeats.",
)


def labels_in_words(labels: list[tuple[str, str]]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in labels)


def by_option(gives: str) -> Callable[[Any], Any]:
    help = f"{gives}, by a label or by dns-operator, mail-operator or web-operator."
    return click.option("--by", metavar="LABEL", help=help)
