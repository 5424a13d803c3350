"""A contacts file: in each row, a recipient's name and its mail address."""

from collections.abc import Iterator
from pathlib import Path

from healthcheck.config.importers import Input
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.rows import rows_of
from healthcheck.importers.source import open_source


def read_contacts(path: Path, limits: Input) -> Iterator[tuple[int, list[str], str]]:
    """Each row that has an address: its line, its other cells, and the address as it is written."""
    with open_source(str(path), limits, ProgressReporter()) as source:
        if source.archive and source.is_workbook:
            from healthcheck.importers.workbook import workbook_rows

            rows = workbook_rows(source, source.archive, None)
        else:
            rows = rows_of(source.lines())
        for row in filter(lambda row: row.has_content(), rows):
            cells = [text for cell in row.cells if (text := " ".join(cell.split()))]
            if addresses := [cell for cell in cells if "@" in cell]:
                yield row.line, [cell for cell in cells if "@" not in cell], addresses[0]
