"""Writing to a terminal, where nothing that a server or a file supplied may act as a control code."""

import click

LEVEL_COLOURS = {
    "DEBUG": "bright_black",
    "INFO": "green",
    "NOTICE": "cyan",
    "WARNING": "yellow",
    "ERROR": "red",
    "CRITICAL": "magenta",
}


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Progress and advice go to standard error, so that standard output holds only data."""
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)
