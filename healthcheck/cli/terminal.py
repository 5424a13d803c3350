"""Writing to a terminal, where nothing that a server or a file supplied may act as a control code."""

import re
import sys
from contextlib import suppress

import click

from healthcheck.errors import BadInput
from healthcheck.report.render.escaping import printable

__all__ = ["LEVEL_COLOURS", "confirm", "printable", "say", "without_passwords"]

LEVEL_COLOURS = {
    "DEBUG": "bright_black",
    "INFO": "green",
    "NOTICE": "cyan",
    "WARNING": "yellow",
    "ERROR": "red",
    "CRITICAL": "magenta",
}


def say(message: str) -> None:
    """Progress and advice go to standard error, so that standard output holds only data."""
    with suppress(OSError):  # the work goes on when nobody reads this
        click.echo("\n".join(map(printable, without_passwords(message).split("\n"))), err=True)


def without_passwords(text: str) -> str:
    """A URL in the wrong place on the command line gets quoted, as a file's name or a stray argument."""
    for argument in sys.argv:
        if credentials := re.search(r"://([^:/]*:.+@)", argument):
            text = text.replace(credentials[1], "")
    return text


def confirm(question: str) -> None:
    try:
        click.confirm(printable(question), abort=True, err=True)
    except click.Abort:
        raise BadInput("nothing is changed; --yes goes ahead without asking") from None
