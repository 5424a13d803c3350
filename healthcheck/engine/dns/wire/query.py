"""Questions, and the packets that carry them."""

import os
import struct
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from healthcheck.engine.dns.wire.labels import encode_name
from healthcheck.engine.dns.wire.records import IN, OPT

DO, UNASSIGNED_FLAG = 0x8000, 0x0080
NSID, COOKIE, UNASSIGNED_OPTION = 3, 10, 137
CLIENT_COOKIE = os.urandom(8)
PLAIN_UDP_SIZE = 512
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

    def option(self, code: int) -> list[bytes]:
        """The data of each option with this code."""
        found, options, at = [], self.options, 0
        while at + 4 <= len(options):
            start, end = at + 4, at + 4 + int.from_bytes(options[at + 2 : at + 4])
            if int.from_bytes(options[at : at + 2]) == code:
                found.append(options[start:end])
            at = end
        return found


def with_option(code: int, data: bytes = b"") -> Edns:
    return Edns(options=code.to_bytes(2) + len(data).to_bytes(2) + data)


EDNS0 = Edns()
WITH_FLAG, WITH_OPTION = Edns(flags=UNASSIGNED_FLAG), with_option(UNASSIGNED_OPTION)
WITH_COOKIE, WITH_NSID = with_option(COOKIE, CLIENT_COOKIE), with_option(NSID)
DNSSEC = Edns(size=1232, flags=DO)


class Question(Struct, frozen=True, gc=False):
    name: str  # sent in the case given
    type: int
    edns: Edns | None = None
    tcp: bool = False
    recurse: bool = False
    rclass: int = IN
    keep_truncated: bool = False  # in place of asking again over TCP
    tentative: bool = False  # another question follows if this fails, so it is soon given up


def encode(question: Question) -> tuple[bytes, bytes]:
    """The packet without its id, and its question section."""
    header, type_and_class, opt = _around_the_name(
        question.type, question.rclass, question.edns, question.recurse
    )
    section = encode_name(question.name) + type_and_class
    return header + section + opt, section


@lru_cache(256)
def _around_the_name(rtype: int, rclass: int, edns: Edns | None, recurse: bool) -> tuple[bytes, bytes, bytes]:
    header = _FLAGS_AND_COUNTS.pack(_RD * recurse, 1, 0, 0, edns is not None)
    opt = _OPT_RECORD.pack(OPT, *edns[:3], len(edns.options)) + edns.options if edns else b""
    return header, _TYPE_AND_CLASS.pack(rtype, rclass), opt
