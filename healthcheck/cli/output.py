"""Standard output, in each of the reports' formats."""

import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import click

from healthcheck.cli.terminal import LEVEL_COLOURS
from healthcheck.names import with_unicode
from healthcheck.report.render.escaping import csv_of, printable

_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    **{level.lower(): {"fg": colour} for level, colour in LEVEL_COLOURS.items()},
}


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
        """For people, so with names in Unicode too, except in a command that they may copy."""
        lines = ((text if style == "command" else with_unicode(text), style) for text, style in lines)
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
