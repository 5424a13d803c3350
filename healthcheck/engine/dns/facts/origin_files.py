"""AS numbers and prefixes from a local file."""

import gzip
import os
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial
from ipaddress import ip_address, ip_network, summarize_address_range
from typing import Any, NamedTuple

from healthcheck.engine.net.addresses import as_number, is_ipv6
from healthcheck.errors import BadInput


class Origin(NamedTuple):
    """The autonomous systems that announce an address. Without `asns`, none does."""

    asns: tuple[int, ...] = ()
    prefix: str = ""
    name: str | None = None  # of the AS, where the source has it


def open_origins(file: str) -> Callable[[str], Origin]:
    try:
        if not file.lower().endswith(".mmdb"):
            return _ranges_in(file, os.stat(file).st_mtime_ns).origin
        import maxminddb

        database = maxminddb.open_database(file)
        if "ASN" not in database.metadata().database_type.upper():
            raise ValueError("it is not an ASN database")
        return partial(_in_database, database)
    except (OSError, ValueError, EOFError, RuntimeError) as error:
        raise BadInput(f"setting asn.file: cannot read {file}: {error}") from None


def _in_database(database: Any, address: str) -> Origin:
    if is_ipv6(address) and database.metadata().ip_version == 4:
        return Origin()
    entry, length = database.get_with_prefix_len(address)
    if not entry or "autonomous_system_number" not in entry:
        return Origin()
    prefix = str(ip_network((address, length), strict=False))
    return Origin((entry["autonomous_system_number"],), prefix, entry.get("autonomous_system_organization"))


class _Ranges:
    """An iptoasn table: first address, last address, AS, country and name, between tabs."""

    def __init__(self, file: str) -> None:
        self._rows: dict[bool, list[tuple[int, int, int, str]]] = {False: [], True: []}
        names: dict[str, str] = {}
        opener = gzip.open if file.lower().endswith(".gz") else open
        with opener(file, "rt", encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    first, last, asn, _, name = line.rstrip("\n").split("\t", 4)
                    row = _number(first), _number(last), int(asn), names.setdefault(name, name)
                except (OSError, ValueError):
                    raise ValueError(f"line {number} is not a row of an iptoasn table") from None
                if row[2]:
                    self._rows[is_ipv6(first)].append(row)
        if not any(self._rows.values()):
            raise ValueError("it holds no ranges")
        for rows in self._rows.values():
            rows.sort()

    def origin(self, address: str) -> Origin:
        rows, number, wanted = self._rows[is_ipv6(address)], as_number(address), ip_address(address)
        index = bisect_right(rows, number, key=lambda row: row[0]) - 1
        if index < 0 or rows[index][1] < number:
            return Origin()
        first, last, asn, name = rows[index]
        bounds: list[Any] = [type(wanted)(first), type(wanted)(last)]
        return Origin(
            (asn,), str(next(net for net in summarize_address_range(*bounds) if wanted in net)), name
        )


@lru_cache(maxsize=1)
def _ranges_in(file: str, _modified: int) -> _Ranges:
    """A whole table takes seconds to read, and each check on demand asks for it."""
    return _Ranges(file)


def _number(address: str) -> int:
    return int(address) if address.isdigit() else as_number(address)
