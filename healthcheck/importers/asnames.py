"""The table of AS names, from RIPE's asn.txt or its aut-num objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.layout import look_ahead
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.source import Source, open_source
from healthcheck.importers.spool import Spool
from healthcheck.importers.truncation import MID_LINE, refuse_if_cut
from healthcheck.store import Store
from healthcheck.store.repositories.imported import AsData
from healthcheck.store.repositories.snapshot import Changes, Pair

MAX_ASN, MAX_TEXT = 2**32 - 1, 1000
_LISTED = re.compile(r"(?:AS)?([0-9]{1,10})(?:\s+(.*))?")
_COUNTRY = re.compile(r",\s?(?:[A-Z]{2})?$")
_HANDLE_AND_HOLDER = re.compile(r"(\S+) - (.*)|([A-Z0-9]+[_-][\w-]*) (.*)")

Entry = tuple[int, str, str]  # number, name, description


async def update(
    store: Store,
    limits: Input,
    place: str,
    reporter: ProgressReporter,
    encoding: str = "utf-8",
    force: bool = False,
) -> tuple[int, Changes]:
    """`place` is a file or a URL. Returns the new table's size, and how it differs from the last."""
    table, changes = AsData(store), Changes()
    with Spool() as spool:
        if place.lower().startswith(("http://", "https://")):
            from healthcheck.importers.download import downloaded

            async with downloaded(place, limits, reporter) as source:
                size = spool.add(documents_in(source, encoding, reporter))
        else:
            with open_source(place, limits, reporter) as source:
                size = spool.add(documents_in(source, encoding, reporter))
        if not (source.is_gzip or force):
            known = ([number for number, _ in rows] async for rows in table.pages())
            await refuse_if_cut(
                source.name, spool, known, limits, MID_LINE if source.ends_mid_line else None, int
            )
        with reporter.progress("Storing AS names", size, "names") as advance:

            def count(pairs: list[Pair]) -> None:
                changes.count(pairs)
                advance(sum(new is not None for _, _, new in pairs))

            await table.replace(spool, count)
    return size, changes


def documents_in(
    source: Source, encoding: str, reporter: ProgressReporter
) -> Iterator[tuple[str, dict[str, Any]]]:
    # The registries' texts come in several encodings, and one odd letter must not cost the whole table.
    lines = source.lines(encoding, errors="replace")
    start = look_ahead(lines, _has_content)
    content = list(filter(_has_content, start))
    if any(line.lower().startswith("aut-num:") for line in content):
        entries = _aut_nums(chain(start, lines))
    elif 2 * sum(bool(_LISTED.fullmatch(line.strip())) for line in content) > len(content):
        entries = _listed(chain(start, lines), source.name, reporter)
    else:
        entries = iter(())
    count = garbled = 0
    for number, name, description in entries:
        if number <= MAX_ASN:
            count += 1
            garbled += "\ufffd" in name + description
            yield str(number), {"asn": number, "asname": name[:MAX_TEXT], "descr": description[:MAX_TEXT]}
    if not count:
        raise BadInput(f"{source.name} is neither an asn.txt nor a file of aut-num objects")
    if garbled:
        reporter.say(
            f"{source.name}: {garbled:,} of the names are not {encoding} text, and lost some letters. "
            "If the file is Latin-1, repeat with --encoding latin1"
        )


def _has_content(line: str) -> bool:
    return bool(line.strip()) and line[0] not in "#%"


def _listed(lines: Iterable[str], where: str, reporter: ProgressReporter) -> Iterator[Entry]:
    """Lines such as `1 LVLT-1 - Level 3 Parent, LLC, US`."""
    for number, line in enumerate(lines, 1):
        if entry := _LISTED.fullmatch(line.strip()):
            text = _COUNTRY.sub("", entry[2] or "").strip()
            parts = _HANDLE_AND_HOLDER.fullmatch(text)
            name, holder = (parts[1] or parts[3], parts[2] or parts[4] or "") if parts else (text, "")
            yield int(entry[1]), name, holder.strip()
        elif _has_content(line):
            reporter.say(
                f"{where}, line {number}: rejected {line[:80]!r}: it does not start with an AS number"
            )


def _aut_nums(lines: Iterable[str]) -> Iterator[Entry]:
    """RPSL (RFC 2622 §2): an empty line ends an object, and a space, tab or plus continues a value."""
    values: dict[str, str] = {}
    key = ""
    for line in chain(lines, [""]):
        if not line:
            if number := re.fullmatch(r"AS([0-9]{1,10})", values.get("aut-num", "").strip(), re.IGNORECASE):
                yield int(number[1]), values.get("as-name", "").strip(), values.get("descr", "").strip()
            values, key = {}, ""
        elif line[0] not in "#%":
            if line[0] in " \t+":
                joint, value = " ", line[1:]
            else:
                key, _, value = line.partition(":")
                joint, key = "\n", key.lower()
            if key in ("aut-num", "as-name", "descr"):
                values[key] = (values.get(key, "") + joint + value.partition("#")[0].strip())[:MAX_TEXT]
