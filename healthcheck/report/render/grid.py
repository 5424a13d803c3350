"""Rows and columns as aligned text, CSV and JSON."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from msgspec import json

from healthcheck.names import with_unicode
from healthcheck.report.render.escaping import printable
from healthcheck.report.render.lines import Line

Rows = Sequence[Sequence[object]]
WIDEST = 60  # a longer cell runs on, so that it does not pad every other row

_encode = json.Encoder(decimal_format="number").encode


def plain(value: object) -> object:
    """A value that fits one cell: lists, maps and truth values become JSON."""
    return _encode(value).decode() if isinstance(value, list | tuple | dict | bool) else value


def aligned(headings: Sequence[str], rows: Rows, right: Sequence[bool]) -> Iterator[Line]:
    cells = [
        [printable("" if cell is None else with_unicode(str(plain(cell)))) for cell in row]
        for row in (headings, *rows)
    ]
    widths = [min(WIDEST, max(map(len, column))) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (
            cell.rjust(width) if is_right else cell.ljust(width)
            for cell, width, is_right in zip(row, widths, right, strict=True)
        )
        yield Line("  ".join(padded).rstrip(), "" if number else "heading")


def numeric(columns: Sequence[str], rows: Rows) -> list[bool]:
    return [any(type(row[n]) in (int, float, Decimal) for row in rows) for n in range(len(columns))]


def json_objects(columns: Sequence[str], rows: Rows) -> bytes:
    """An object on each line, with commas between. A name that recurs gets its column's number."""
    names = [f"{name}_{n + 1}" if name in columns[:n] else name for n, name in enumerate(columns)]
    return b",\n".join([_encode(dict(zip(names, row, strict=True))) for row in rows])
