"""The reader of replies. It keeps what a strict parser would reject, since a checker must judge that too."""

import struct
from functools import lru_cache
from typing import Any

from msgspec import Struct

from healthcheck.engine.dns.wire.labels import HEADER_SIZE, POINTER, KnownNames, read_name
from healthcheck.engine.dns.wire.query import Edns
from healthcheck.engine.dns.wire.rdata import BAD_DATA, READERS, opaque
from healthcheck.engine.dns.wire.records import NS, OPT, SOA, Malformed, R, Record, Rrsig, RType
from healthcheck.names import is_within

NOERROR, FORMERR, SERVFAIL, NXDOMAIN, NOTIMP, REFUSED, NOTAUTH, BADVERS = 0, 1, 2, 3, 4, 5, 9, 16
_RCODE_NAMES = dict(
    enumerate(
        "NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED YXDOMAIN YXRRSET NXRRSET NOTAUTH NOTZONE".split()
    )
) | {BADVERS: "BADVERS", 23: "BADCOOKIE"}

_QR, _OPCODE, _AA, _TC, _RA = 0x8000, 0x7800, 0x0400, 0x0200, 0x0080
_HEADER = struct.Struct("!2x5H").unpack_from
_RECORD_HEAD = struct.Struct("!HHIH").unpack_from


class Section(list[Record]):
    __slots__ = ()

    def of(self, rtype: RType[R], name: str | None = None) -> list[R]:
        """The well-formed records of a type, with any owner or with this one."""
        found: list[Any] = []
        for record in self:
            if (
                record.type == rtype
                and (name is None or record.name == name)
                and type(record) is not Malformed
            ):
                found.append(record)
        return found

    def signatures(self, covered: int, name: str | None = None) -> list[Rrsig]:
        found = []
        for record in self:
            if type(record) is Rrsig and record.covers == covered and (name is None or record.name == name):
                found.append(record)
        return found


class Reply(Struct, frozen=True, eq=False, gc=False):
    """Equal packets give one Reply, so it can stand for all the servers that sent it."""

    received: bool
    rcode: int  # with its extended bits
    aa: bool
    tc: bool
    ra: bool
    authoritative: bool  # NOERROR with AA
    question: bytes  # the section as it was echoed, in the server's case
    answer: Section
    authority: Section
    additional: Section  # without OPT
    edns: Edns | None
    size: int

    @property
    def rcode_name(self) -> str:
        return _RCODE_NAMES.get(self.rcode, str(self.rcode))

    def answers_to(self, section: bytes) -> bool:
        """Whether it echoes this question section. Errors and truncated replies need not echo any."""
        echo = self.question
        if echo == section:
            return True
        if not echo:
            return self.rcode != NOERROR or self.tc
        return echo[-4:] == section[-4:] and echo.lower() == section.lower()

    def referral(self, name: str, zone: str) -> str | None:
        """The child of the zone that this refers the name to, if it does. Old servers set AA even so."""
        if self.rcode == NOERROR and not self.answer and not (self.aa and self.authority.of(SOA)):
            for record in self.authority.of(NS):
                if record.name != zone and is_within(name, record.name) and is_within(record.name, zone):
                    return record.name
        return None


_EMPTY = Section()
SILENCE = Reply(False, -1, False, False, False, False, b"", _EMPTY, _EMPTY, _EMPTY, None, 0)


def read_reply(packet: bytes) -> Reply | None:
    """The packet's reply; None if it is no response, or its records cannot be told apart. Never raises."""
    try:
        return _read(packet)
    except BAD_DATA:
        return None


@lru_cache(4096)
def _names_in(question: bytes) -> tuple[int, KnownNames]:
    known: KnownNames = {}
    return read_name(bytes(HEADER_SIZE) + question, HEADER_SIZE, known)[1], known


@lru_cache(64)
def _edns(size: int, ttl: int, options: bytes) -> Edns:
    return Edns(size, ttl >> 16 & 0xFF, ttl & 0xFFFF, options)


def _read_question(packet: bytes) -> tuple[int, KnownNames]:
    """Where it ends, and its names. Most replies about a domain begin with the same one."""
    try:
        end, known = _names_in(packet[HEADER_SIZE : packet.index(0, HEADER_SIZE) + 1])
    except IndexError:  # a label holds a zero byte
        end, known = _names_in(packet[HEADER_SIZE : HEADER_SIZE + 255])
    return end + 4, known.copy()


def _read(packet: bytes) -> Reply | None:
    flags, questions, answers, authorities, additionals = _HEADER(packet)
    if flags & (_QR | _OPCODE) != _QR or questions > 1:
        return None
    known: KnownNames = {}
    size, rcode, edns, truncated = len(packet), flags & 0xF, None, bool(flags & _TC)
    at = HEADER_SIZE
    if questions and size > HEADER_SIZE:  # some servers send back a bare header with the query's counts
        at, known = _read_question(packet)
    question = packet[HEADER_SIZE:at]
    answer, authority, additional = (
        Section() if answers else _EMPTY,
        Section() if authorities else _EMPTY,
        Section() if additionals else _EMPTY,
    )
    try:
        for section, count in (answer, answers), (authority, authorities), (additional, additionals):
            while count and size > HEADER_SIZE:
                count -= 1
                if packet[at] == POINTER and (name := known.get(packet[at + 1])):
                    at += 2  # as read_name would, for the many owners that point to the question
                else:
                    name, at = read_name(packet, at, known)
                rtype, rclass, ttl, length = _RECORD_HEAD(packet, at)
                start, at = at + 10, at + 10 + length
                if at > size:
                    raise IndexError
                if rtype == OPT and section is additional:
                    edns = _edns(rclass, ttl, packet[start:at])
                    rcode |= ttl >> 24 << 4
                    continue
                head = name, rtype, rclass, ttl
                try:
                    section.append(READERS.get(rtype, opaque)(head, packet, start, at, known))
                except BAD_DATA:
                    section.append(Malformed(*head, packet[start:at]))
    except BAD_DATA:
        if not truncated:  # a truncated reply may be cut anywhere
            raise
    aa, ra = bool(flags & _AA), bool(flags & _RA)
    authoritative = aa and rcode == NOERROR
    return Reply(
        True, rcode, aa, truncated, ra, authoritative, question, answer, authority, additional, edns, size
    )
