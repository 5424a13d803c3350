"""Where a table keeps its header and its domains, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from healthcheck.errors import BadInput
from healthcheck.importers.cells import is_domain
from healthcheck.importers.source import OptionNeeded

SAMPLE, MAX_LOOK_AHEAD = 200, 2000
_DOMAIN_HEADING = re.compile(r"(?:domain|zone)s?(?:[ _-]?names?)?|fqdn")
_LIKELY_HEADING = re.compile(r"dom[aäeí]+i?n\w*|(?:host|web ?)?(?:name|site|host|url)s?")
_COMMENT = re.compile(r"\s*#(?!N/A|DIV/0!|NAME\?|(?:NULL|NUM|REF|VALUE)!)")  # not a spreadsheet's error

T = TypeVar("T")


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None

    def has_content(self) -> bool:
        return any(map(str.strip, self.cells)) and not is_comment(self.cells[0])

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    column: int
    header_line: int
    """0 if there is no header. What stands above it is a title."""
    headings: list[str]

    def heading(self, column: int) -> str:
        return (column < len(self.headings) and self.headings[column]) or f"column {column + 1}"


def is_comment(text: str) -> bool:
    return "#" in text and bool(_COMMENT.match(text))


def is_domain_heading(cell: str) -> bool:
    return bool(_DOMAIN_HEADING.fullmatch(_tidy(cell).lower()))


def look_ahead(items: Iterator[T], counts: Callable[[T], bool]) -> list[T]:
    """Take items until enough of those that count are among them."""
    taken, counted = [], 0
    for item in items:
        taken.append(item)
        counted += counts(item)
        if counted == SAMPLE or len(taken) == MAX_LOOK_AHEAD:
            break
    return taken


def holds_domains(rows: list[Row]) -> bool:
    return any(is_domain(cell) for row in rows if row.has_content() for cell in row.cells)


def layout_of(rows: list[Row], where: str, wanted: str | None) -> Layout:
    """`wanted` is a heading, or a column's number from 1."""
    names = Counter(
        column
        for row in rows
        if row.has_content()
        for column, cell in enumerate(row.cells)
        if is_domain(cell)
    )
    if wanted is not None:
        return _wanted_layout(rows, where, wanted, names)
    if not names:
        return _layout(rows, 0)
    layouts = [_layout(rows, column) for column in sorted(names)[:SAMPLE]]
    choice = [layout for layout in layouts if is_domain_heading(layout.heading(layout.column))] or [
        layout for layout in layouts if 4 * names[layout.column] > names.most_common(1)[0][1]
    ]
    if len(choice) != 1:
        columns = ", ".join(_describe(layout) for layout in (choice or layouts)[:10])
        raise OptionNeeded(
            "column",
            lambda option: f"{where} has domains in several columns: {columns}. Pick one with {option}",
        )
    return choice[0]


def _wanted_layout(rows: list[Row], where: str, wanted: str, names: Counter[int]) -> Layout:
    if re.fullmatch(r"[1-9][0-9]{0,5}", wanted):
        return _layout(rows, int(wanted) - 1)
    for row in rows:
        for column, cell in enumerate(row.cells):
            if _tidy(cell).casefold() == _tidy(wanted).casefold():
                return Layout(column, row.line, _headings(row))
    columns = ", ".join(_describe(_layout(rows, column)) for column in sorted(names)[:10])
    raise BadInput(f"{where} has no column {wanted!r}. Columns with domains: {columns or 'none'}")


def _layout(rows: list[Row], column: int) -> Layout:
    """The header is the row above the first domain that looks most like one."""
    best, header = (0, 0), Row(0, [])
    for row in rows:
        cell = row.cell(column)
        if not cell.strip():
            continue
        if row.has_content() and is_domain(cell):
            break
        filled = [text.strip() for text in row.cells if text.strip()]
        if is_domain_heading(cell):
            merit = 3, len(filled)
        elif row.has_content() and _LIKELY_HEADING.fullmatch(_tidy(cell).lower()):
            merit = 2, len(filled)
        elif row.has_content() and "." not in cell and len(filled) > 1:
            merit = int(not any(map(str.isdigit, filled))), len(filled)
        else:
            continue
        if merit[0] and merit > best:
            best, header = merit, row
    return Layout(column, header.line, _headings(header))


def _headings(row: Row) -> list[str]:
    """Each names one label, so a repeated one gets its column's number."""
    headings: dict[str, None] = {}
    for number, cell in enumerate(row.cells, 1):
        heading = _tidy(cell) or f"column {number}"
        while heading in headings:
            heading += f" {number}"
        headings[heading] = None
    return list(headings)


def _tidy(heading: str) -> str:
    return " ".join(heading.split()).lstrip("# ")


def _describe(layout: Layout) -> str:
    number = layout.column + 1
    return f"{number} ({layout.heading(layout.column)})" if layout.header_line else str(number)
