"""A list of domains that was pasted or uploaded. One bad line refuses it all."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.cells import domain_in, split_entries
from healthcheck.importers.lists import LineCounts, ListFormat, Member, members_of
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.source import OptionNeeded, Source

MAX_DOMAINS, MAX_MEGABYTES, MAX_FAULTS = 10_000, 20, 20
_CELLS = re.compile(r"^[^/?#]*[,;|]\S")  # in a URL, these may be part of the path


def read_list(
    limits: Input, pasted: list[str] | str, file: bytes, column: str, sheet: str, encoding: str
) -> dict[str, dict[str, str]]:
    """Each domain once, with the labels of its first row."""
    faults: list[str] = []
    members: dict[str, dict[str, str]] = {}
    limits = replace(
        limits,
        max_megabytes=min(limits.max_megabytes, MAX_MEGABYTES),
        max_workbook_megabytes=min(limits.max_workbook_megabytes, MAX_MEGABYTES),
    )

    def reject(fault: str) -> None:
        faults.append(fault)
        if len(faults) == MAX_FAULTS:
            raise BadInput("the rest was not read")

    def imported(name: str, data: bytes, encoding: str) -> Iterator[Member]:
        form = ListFormat(column or None, sheet or None, encoding)
        return members_of(
            Source(name, io.BytesIO(data), limits), form, LineCounts(), ProgressReporter(reject)
        )

    def listed(items: list[str], unit: str) -> Iterator[Member]:
        for number, item in enumerate(items, 1):
            try:
                yield from _bare_names(item)
            except BadInput as cause:
                reject(f"{unit} {number}: rejected {item[:80]!r}: {cause}")

    def each_member() -> Iterator[Member]:
        if file:
            yield from imported("the file", file, encoding)
        if isinstance(pasted, list):
            yield from listed(pasted, "line")
            return
        if not pasted.strip():
            return
        entries = split_entries(pasted)
        if not column and not _is_table(pasted) and all("." in entry for entry in entries):
            with suppress(BadInput):
                yield from _bare_names(pasted)
                return
            if len(pasted.strip().splitlines()) == 1:
                yield from listed(entries, "name")
                return
        yield from imported("the text", pasted.encode(errors="replace"), "utf-8")

    try:
        for domain, labels in each_member():
            members.setdefault(domain, labels)
            if len(members) > MAX_DOMAINS:
                raise BadInput(
                    f"give at most {MAX_DOMAINS:,} domains; `healthcheck set add` takes any number"
                )
    except OptionNeeded as error:
        faults.append(error.message(f"the field “{error.option}”"))
    except BadInput as error:
        faults.append(str(error))
    if faults:
        raise BadInput("\n".join(["nothing is changed", *faults]))
    if not members:
        raise BadInput("give at least one domain")
    return members


def _is_table(text: str) -> bool:
    """A spreadsheet's columns come with tabs, or with a separator on every line and no space after it."""
    lines = [line for line in text.splitlines() if line.strip()]
    return "\t" in text or (len(lines) > 1 and all(_CELLS.search(line) for line in lines))


def _bare_names(text: str) -> list[Member]:
    """Text of nothing but names is a list and not a table, however many stand on a line."""
    return [(domain_in(entry), {}) for entry in split_entries(text)]
