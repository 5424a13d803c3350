"""Keeps what a server or a file supplied from acting as a control code or a formula."""

import csv
import functools
import io
import re
from collections.abc import Iterable

# A spreadsheet runs a cell that starts so. In some locales it also ends a cell at each semicolon.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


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
