"""Lists of domains as people have them: `FILE|DOMAIN...` in, names and labels out."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.cells import COMMENT, domain_in, is_domain
from healthcheck.importers.layout import Layout, Row, holds_domains, is_comment, layout_of, look_ahead
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.rows import rows_of
from healthcheck.importers.source import STDIN, OptionNeeded, Source, open_source
from healthcheck.importers.spool import Spool

Member = tuple[str, dict[str, str]]
_FILE_ENDING = re.compile(
    r"\.(?:txt|text|csv|tsv|tab|xlsx?|ods|gz|zip|bz2|xz|lst|list|dat|zone|db|jsonl?|ya?ml|log|out)$", re.I
)


@dataclass(frozen=True)
class ListFormat:
    """What settles a file that is ambiguous."""

    column: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"


@dataclass
class LineCounts:
    """Every row is one of: a name, rejected, or skipped (empty, a comment, a title or the header)."""

    names: int = 0
    rejected: int = 0
    skipped: int = 0

    @property
    def rows(self) -> int:
        return self.names + self.rejected + self.skipped


@contextmanager
def read_lists(
    arguments: Sequence[str], limits: Input, form: ListFormat, reporter: ProgressReporter
) -> Iterator[tuple[Spool, LineCounts]]:
    """Read all of them to the end. The spool holds each domain once, with the labels of its first row."""
    files = [argument for argument in arguments if _is_file(argument)]
    given = [_domain_argument(argument) for argument in arguments if not _is_file(argument)]
    tally = LineCounts(names=len(given))
    if given:
        reporter.say(f"Taken as domains, not files: {', '.join(given[:5])}{', ...' * (len(given) > 5)}")
    with Spool() as spool:
        for path in files:
            with open_source(path, limits, reporter) as source:
                spool.add(members_of(source, form, tally, reporter))
        spool.add((domain, {}) for domain in given)
        yield spool, tally


def members_of(
    source: Source, form: ListFormat, tally: LineCounts, reporter: ProgressReporter
) -> Iterator[Member]:
    if source.archive and source.is_workbook:
        from healthcheck.importers.workbook import workbook_rows

        rows = workbook_rows(source, source.archive, form.sheet)
    else:
        rows = rows_of(source.lines(form.encoding))
    start = look_ahead(rows, Row.has_content)
    if not holds_domains(start) and any("\0" in cell for row in start for cell in row.cells):
        raise OptionNeeded(
            "encoding",
            lambda option: f"{source.name} holds NUL characters. If it is text, set {option} to utf-16le",
        )
    layout = layout_of(start, source.name, form.column)
    names_before = tally.names
    for row in chain(start, rows):
        if row.line <= layout.header_line or not (row.has_content() or _may_be_data(row, layout)):
            tally.skipped += 1
            continue
        try:
            member = _member(row, layout)
        except BadInput as cause:
            tally.rejected += 1
            text = row.cell(0 if row.fault else layout.column).strip()
            reporter.say(f"{source.name}, line {row.line}: rejected {text[:80]!r}: {cause}")
        else:
            tally.names += 1
            if form.column is None and (stray := _stray_domain(row, layout)):
                reporter.say(f"{source.name}, line {row.line}: {stray[:80]!r} is taken only as a label")
            yield member
    if tally.names == names_before:
        raise BadInput(f"{source.name} holds no domain names")


def _may_be_data(comment: Row, layout: Layout) -> bool:
    """`#1,a.example` may be a row that was commented out, or one that starts with a #."""
    return layout.column > 0 and is_domain(comment.cell(layout.column))


def _stray_domain(row: Row, layout: Layout) -> str | None:
    """A second domain in the row, with no heading to say that it is only a label."""
    for column in range(len(layout.headings), len(row.cells)):
        if column != layout.column and is_domain(row.cells[column]):
            return row.cells[column].strip()
    return None


def _member(row: Row, layout: Layout) -> Member:
    if row.fault:
        raise BadInput(row.fault)
    if is_comment(row.cells[0]):
        raise BadInput("its row starts with #, which marks a comment")
    cells, cell = row.cells, row.cell(layout.column)
    domain = domain_in(cell)
    if len(cells) == 1:
        return domain, {}
    if "#" in cell and COMMENT.search(cell) and not layout.header_line:
        cells = cells[: layout.column]
    return domain, {
        layout.heading(column): value
        for column, text in enumerate(cells)
        if column != layout.column and (value := " ".join(text.replace("\0", " ").split()))
    }


def _is_file(argument: str) -> bool:
    return argument == STDIN or (os.path.exists(argument) and not os.path.isdir(argument))


def _domain_argument(argument: str) -> str:
    """A mistyped file name is often a valid domain name too, and must not be crawled as one."""
    missing = f"{argument} is a folder" if os.path.isdir(argument) else f"there is no file {argument}"
    try:
        domain = domain_in(argument)
    except BadInput as cause:
        raise BadInput(f"{missing}, and it is no domain name: {cause}") from None
    if "://" in argument or argument.endswith("."):
        return domain
    # Only names of about the same length: a.example.txt may well lie beside a crawl of a.example.
    neighbours = [name for name in os.listdir() if abs(len(name) - len(argument)) < 2 and _is_file(name)]
    close = get_close_matches(argument, neighbours, n=1, cutoff=0.85)
    if close or "/" in argument or _FILE_ENDING.search(argument):
        hint = "".join(f" (did you mean {name}?)" for name in close)
        raise BadInput(f"{missing}{hint}. If you mean the domain, write it with a final dot: {domain}.")
    return domain
