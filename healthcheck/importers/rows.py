"""Lines of text as rows of cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from healthcheck.importers.cells import is_domain
from healthcheck.importers.layout import Row, is_comment, is_domain_heading, look_ahead

ONE_COLUMN, SPACES = "\x1f", " "
SEPARATORS = ("\t", ";", ",", "|")
_ANY_SEPARATOR = re.compile(f"[{''.join(SEPARATORS)}]")
MAX_LINES_IN_A_ROW = 50

Line = tuple[int, str]


def rows_of(lines: Iterable[str]) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    start = look_ahead(numbered, lambda line: bool(line[1].strip()) and not is_comment(line[1]))
    if start and (stated := re.fullmatch(r'"?sep=([^"\w])"?[,;\t]*', start[0][1].strip(" "), re.IGNORECASE)):
        return _split(chain([(1, "")], start[1:], numbered), stated[1])
    sample = [line for line in start if line[1].strip() and not is_comment(line[1])]
    separator = _separator(sample)
    return _split(chain(start, numbered), separator, each_its_own=separator == ONE_COLUMN)


def _own_separator(text: str) -> str:
    """In a list of one column, a few rows may go on with a description. Further domains are not that."""
    found = _ANY_SEPARATOR.search(text.strip())
    if not found or is_domain(text):
        return ONE_COLUMN
    further = (cell.strip(' "') for cell in text.strip().split(found[0])[1:])
    return ONE_COLUMN if any(map(is_domain, further)) else found[0]


def _separator(sample: list[Line]) -> str:
    """The one that lays the most names bare, and then gives the most rows of one width."""

    def merit(separator: str) -> tuple[float, int]:
        rows = [row.cells for row in _split(iter(sample), separator)]
        widths = [len(cells) for cells in rows if len(cells) > 1]
        is_table = 2 * len(widths) >= len(rows) or any(
            is_domain_heading(cell) for cells in rows if len(cells) > 1 for cell in cells
        )
        if separator != ONE_COLUMN and not is_table:
            return 0, 0
        names = sum(any(map(is_domain, cells)) for cells in rows)
        if separator == SPACES:  # spaces are common within cells, so they must do far better
            return names / 2, -1
        return names, max(map(widths.count, set(widths)), default=0)

    return max((ONE_COLUMN, *SEPARATORS, SPACES), key=merit)


def _split(lines: Iterator[Line], separator: str, each_its_own: bool = False) -> Iterator[Row]:
    ahead: deque[Line] = deque()
    while line := (ahead.popleft() if ahead else next(lines, None)):
        number, text = line
        if each_its_own:
            separator = _own_separator(text)
        if '"' not in text or is_comment(text):
            yield Row(number, text.split(None if separator == SPACES else separator))
            continue
        try:
            cells = next(csv.reader([text + "\n"], delimiter=separator, skipinitialspace=True))
            if cells[-1].endswith("\n"):
                ahead.extend(islice(lines, MAX_LINES_IN_A_ROW - len(ahead)))
                cells = _continued(text, ahead, separator)
        except csv.Error:
            yield Row(number, [text], "a quotation mark is not closed")
        else:
            yield Row(number, cells)


def _continued(text: str, ahead: deque[Line], separator: str) -> list[str]:
    """A row whose quoted cell runs over several lines. Strict, so that a stray quote swallows no names."""
    lines = (line + "\n" for _, line in chain([(0, text)], ahead))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    cells = next(reader)
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return cells
