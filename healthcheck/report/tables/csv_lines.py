"""CSV lines made in SQL, which is many times quicker than `csv_of` and gives the same."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from healthcheck.report.render.escaping import csv_of
from healthcheck.report.tables.connection import Sql

# It finds at least all that `csv_of` would escape: what is not printable, and the start of a formula.
_NEEDS_ESCAPING = r'[^\pL\pM\pN\pP\pS ]|(^|;)[ "]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]'
_QUOTED = """if(contains({0}, ',') OR contains({0}, '"'), '"' || replace({0}, '"', '""') || '"', {0})"""


def line_of(columns: Iterable[str], plain: Collection[str] = ()) -> Sql:
    """Two values: the line if it needs no more than quotes, as nearly all do, and otherwise its cells.

    The `plain` columns hold only numbers or our own codes, so they are not searched.
    """
    cells = {column: f"coalesce({column}::VARCHAR, '')" for column in columns}
    listed = ", ".join(cells.values())
    searched = ", ".join(cell for column, cell in cells.items() if column not in plain)
    quoted = ", ".join(cell if column in plain else _QUOTED.format(cell) for column, cell in cells.items())
    return Sql(
        f"if(regexp_matches(concat_ws(';', {searched}), ?), NULL, concat_ws(',', {quoted})) AS line, "
        f"if(line IS NULL, [{listed}], NULL) AS cells",
        _NEEDS_ESCAPING,
    )


def csv_from(rows: Iterable[Sequence[Any]]) -> bytes:
    """Of rows that end with the values of `line_of`."""
    return "\r\n".join([*[row[-2] or csv_of([row[-1]]).decode()[:-2] for row in rows], ""]).encode()
