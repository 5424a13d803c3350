"""What the reporting commands share: their options, and how they write each format."""

import csv
import functools
import io
import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from healthcheck.cli.terminal import LEVEL_COLOURS, printable

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.report.reports import Reports
    from healthcheck.store import Store

LEVELS = click.Choice(["NOTICE", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False)
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    **{level.lower(): {"fg": colour} for level, colour in LEVEL_COLOURS.items()},
}
# A spreadsheet runs a cell that starts so. In some locales it also ends a cell at each semicolon.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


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


def reports_of(store: "Store", settings: "Settings") -> "Reports":
    from healthcheck.cli.progress import progress
    from healthcheck.engine import gather
    from healthcheck.report.reports import Reports

    return Reports(
        store, gather.catalogue(settings), lambda run: progress(f"Summarising run {run.testrun}", run.total)
    )


def server_named(text: str) -> str:
    """A server's name or address, in the form that results have."""
    from ipaddress import ip_address

    from healthcheck.names import normalise

    try:
        return str(ip_address(text.strip()))
    except ValueError:
        return normalise(text)


class Output:
    """Standard output, or a file."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file = file or sys.stdout.buffer
        self._terminal = self._file.isatty()

    def write(self, data: bytes) -> None:
        if self._terminal:
            data = "\n".join(map(printable, data.decode().replace("\r\n", "\n").split("\n"))).encode()
        self._file.write(data)
        self._file.flush()

    def lines(self, lines: Iterable[tuple[str, str]]) -> None:
        if not self._terminal:
            self.write("".join([printable(text) + "\n" for text, _ in lines]).encode())
            return
        for text, style in lines:
            click.secho(printable(text), **_STYLES.get(style, {}))

    def json(self, value: object) -> None:
        from msgspec import json

        self.write(json.format(json.encode(value)) + b"\n")

    def rows(self, rows: Iterable[Iterable[object]]) -> None:
        self.write(csv_of(rows))


def csv_of(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


@functools.lru_cache(maxsize=4096, typed=True)
def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return text if text[:1].isalnum() and ";" not in text else _FORMULA.sub(r"\1'", text)
