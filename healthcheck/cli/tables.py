"""Plain listings on standard output."""

import time
from collections.abc import Sequence

import click

from healthcheck.cli.terminal import printable
from healthcheck.names import with_unicode


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In aligned columns, and never cut short."""
    cells = [[printable(with_unicode(str(cell))) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def print_json(value: object) -> None:
    from msgspec import json

    click.echo(json.format(json.encode(value)))


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds))


def expiry(expires: float | None) -> str:
    if expires is None:
        return "never"
    return utc(expires) + (" (expired)" if expires <= time.time() else "")
