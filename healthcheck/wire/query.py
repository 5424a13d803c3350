"""Questions, and the packets that carry them."""

import struct
from typing import NamedTuple

from healthcheck.wire.labels import encode_name
from healthcheck.wire.records import IN, OPT

DO = 0x8000
_RD = 0x0100
_FLAGS_AND_COUNTS = struct.Struct("!5H")
_TYPE_AND_CLASS = struct.Struct("!HH")
_OPT_RECORD = struct.Struct("!xHHxBHH")


class Edns(NamedTuple):
    size: int = 512
    version: int = 0
    flags: int = 0
    options: bytes = b""  # as on the wire

    @property
    def do(self) -> bool:
        return bool(self.flags & DO)


EDNS0 = Edns()
DNSSEC = Edns(size=1232, flags=DO)


class Question(NamedTuple):
    name: str  # sent in the case given
    type: int
    edns: Edns | None = None
    tcp: bool = False
    recurse: bool = False
    rclass: int = IN
    keep_truncated: bool = False  # in place of asking again over TCP


def encode(question: Question) -> tuple[bytes, bytes]:
    """The packet without its id, and its question section."""
    name, rtype, edns, _, recurse, rclass, _ = question
    section = encode_name(name) + _TYPE_AND_CLASS.pack(rtype, rclass)
    packet = _FLAGS_AND_COUNTS.pack(_RD * recurse, 1, 0, 0, edns is not None) + section
    if edns is not None:
        packet += _OPT_RECORD.pack(OPT, edns.size, edns.version, edns.flags, len(edns.options)) + edns.options
    return packet, section
