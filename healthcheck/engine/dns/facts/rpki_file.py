"""The validated prefixes in the JSON of rpki-client or Routinator, and route origin validation (RFC 6811)."""

import os
import struct
from bisect import bisect_left
from datetime import datetime
from functools import lru_cache
from ipaddress import ip_network
from pathlib import Path
from socket import AF_INET, AF_INET6, inet_pton
from time import time

import msgspec

from healthcheck.config.rpki import Rpki
from healthcheck.errors import NotMeasured
from healthcheck.model.routes import RouteReason, Validity

# A row is a prefix (IPv6 or not, length, address), then the longest length and the AS that it allows.
_PREFIX, _ROW = struct.Struct("!?B16s"), struct.Struct("!?B16sBI")


class _Roa(msgspec.Struct, rename="camel", gc=False):
    prefix: str
    asn: int | str  # Routinator writes "AS64496"
    max_length: int | None = None


class _Metadata(msgspec.Struct):
    buildtime: datetime | None = None  # rpki-client
    generated: float | None = None  # Routinator


class _Export(msgspec.Struct):
    roas: list[_Roa]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class ValidatedPrefixes:
    """Sorted rows in one string of bytes, which takes a tenth of the memory that objects would."""

    def __init__(self, file: str) -> None:
        export = msgspec.json.decode(Path(file).read_text("utf-8-sig"), type=_Export)
        if not export.roas:
            raise ValueError("it holds no prefixes")
        built = export.metadata.buildtime
        self.made = built.timestamp() if built else export.metadata.generated or os.path.getmtime(file)
        self.count = len(export.roas)
        self._rows = bytearray()
        for row in sorted(map(_row, export.roas)):
            self._rows += row
        self._covering = lru_cache(20_000)(self._find_covering)

    def validity(self, prefix: str, asn: int) -> Validity:
        """Of a route as BGP has it."""
        length, covering = int(prefix.partition("/")[2]), self._covering(prefix)
        if any(asn == allowed != 0 and length <= longest for longest, allowed in covering):
            return "valid"
        return "invalid" if covering else "unknown"

    def origin_validity(self, address: str, block: str, asn: int) -> Validity:
        """Of the route to an address in a block of one AS, where the length of the route is not known."""
        if any(asn == allowed != 0 for _, allowed in self._covering(address)):
            return "valid"
        return self.validity(block, asn)

    def _find_covering(self, prefix: str) -> list[tuple[int, int]]:
        """The longest length and the AS of each row that covers the prefix."""
        network, found = ip_network(prefix), []
        number, bits = int(network.network_address), network.max_prefixlen
        for length in range(network.prefixlen + 1):
            start = number >> (bits - length) << (bits - length)
            key = _PREFIX.pack(network.version == 6, length, start.to_bytes(bits // 8))
            index = bisect_left(range(self.count), key, key=self._at)
            while (row := self._at(index)).startswith(key):
                found.append(_ROW.unpack(row)[3:])
                index += 1
        return found

    def _at(self, index: int) -> bytes:
        return bytes(self._rows[index * _ROW.size : (index + 1) * _ROW.size])


def _row(roa: _Roa) -> bytes:
    address, _, length = roa.prefix.partition("/")
    ipv6 = ":" in address
    asn = roa.asn if isinstance(roa.asn, int) else int(roa.asn.removeprefix("AS"))
    packed = inet_pton(AF_INET6 if ipv6 else AF_INET, address)
    return _ROW.pack(ipv6, int(length), packed, roa.max_length or int(length), asn)


def current_prefixes(settings: Rpki) -> ValidatedPrefixes:
    """The file is read again only once it has changed. Raises NotMeasured if it is unreadable or stale."""
    try:
        prefixes = _read(settings.file, os.stat(settings.file or "").st_mtime_ns)
    except OSError:
        prefixes = None
    if prefixes is None:
        raise NotMeasured(RouteReason.UNREADABLE)
    if time() - prefixes.made > settings.max_age:
        raise NotMeasured(RouteReason.STALE)
    return prefixes


@lru_cache(maxsize=1)
def _read(file: str, _modified: int) -> ValidatedPrefixes | None:
    try:
        return ValidatedPrefixes(file)
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError, struct.error):
        return None
