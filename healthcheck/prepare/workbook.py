"""The rows of an xlsx workbook."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import openpyxl

from healthcheck.errors import BadInput
from healthcheck.prepare.layout import Row, holds_domains, look_ahead
from healthcheck.prepare.source import Source

MAX_ROWS = 1_048_576  # the format's own limit; past it, a row number alone could keep us busy for hours
MAX_COLUMNS = 1000


def workbook_rows(source: Source, wanted: str | None) -> Iterator[Row]:
    """Those of the wanted sheet, or of the only visible one that holds domains."""
    with _readable(source):
        sheets = openpyxl.load_workbook(source.file, read_only=True, data_only=True).worksheets
    if wanted is None:
        choice = [
            sheet
            for sheet in sheets
            if sheet.sheet_state == "visible"
            and holds_domains(look_ahead(_rows(source, sheet), Row.has_content))
        ]
        problem = "has domains on several sheets" if choice else "has no sheet that starts with domains"
    else:
        choice = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        problem = f"has no sheet {wanted!r}"
    if len(choice) != 1:
        titles = ", ".join(sheet.title for sheet in choice or sheets)
        raise BadInput(f"{source.name} {problem}. Pick one with --sheet: {titles}")
    return _rows(source, choice[0])


def _rows(source: Source, sheet: Any) -> Iterator[Row]:
    with _readable(source):
        sheet.reset_dimensions()  # some programs state too small a size, which would hide rows
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_ROWS:
                raise ValueError(f"a sheet has more than {MAX_ROWS:,} rows")
            if any(values[MAX_COLUMNS:]):
                raise ValueError(f"row {number} has more than {MAX_COLUMNS:,} columns")
            if number % 1000 == 0:
                source.show_progress()
            yield Row(number, [_text(value) for value in values[:MAX_COLUMNS]])


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


@contextmanager
def _readable(source: Source) -> Iterator[None]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    try:
        yield
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise BadInput(f"{source.name} cannot be read as an xlsx workbook: {error}") from None
