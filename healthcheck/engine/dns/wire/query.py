"""Questions, and the packets that carry them."""

import struct
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from healthcheck.engine.dns.wire.labels import encode_name
from healthcheck.engine.dns.wire.records import IN, OPT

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


class Question(Struct, frozen=True, gc=False):
    name: str  # sent in the case given
    type: int
    edns: Edns | None = None
    tcp: bool = False
    recurse: bool = False
    rclass: int = IN
    keep_truncated: bool = False  # in place of asking again over TCP


def encode(question: Question) -> tuple[bytes, bytes]:
    """The packet without its id, and its question section."""
    header, type_and_class, opt = _around_the_name(
        question.type, question.rclass, question.edns, question.recurse
    )
    section = encode_name(question.name) + type_and_class
    return header + section + opt, section


@cache
def _around_the_name(rtype: int, rclass: int, edns: Edns | None, recurse: bool) -> tuple[bytes, bytes, bytes]:
    header = _FLAGS_AND_COUNTS.pack(_RD * recurse, 1, 0, 0, edns is not None)
    opt = _OPT_RECORD.pack(OPT, *edns[:3], len(edns.options)) + edns.options if edns else b""
    return header, _TYPE_AND_CLASS.pack(rtype, rclass), opt
