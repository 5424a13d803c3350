"""The reader of a zone transfer. It steps over the data of most records, and dnspython checks the TSIG."""

import socket
import struct
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.tsig
from dns.rdatatype import NS, SOA, TSIG, TXT

from healthcheck.engine.dns.wire.labels import HEADER_SIZE, KnownNames, read_name
from healthcheck.engine.dns.wire.rdata import BAD_DATA
from healthcheck.errors import Unavailable
from healthcheck.importers.masterfile import Record
from healthcheck.importers.progress import Advance

_HEADER = struct.Struct("!6H").unpack_from
_RECORD_HEAD = struct.Struct("!HH4xH").unpack_from


class _Message(NamedTuple):
    size: int  # in records
    records: list[Record]  # the NS, SOA and TXT records among them
    soa_positions: list[int]
    tsig: tuple[int, Any] | None  # its offset and its data


def transfer(
    zone: str, address: str, port: int, key: dns.tsig.Key | None, timeout: float, advance: Advance
) -> Iterator[Record]:
    """The NS, SOA and TXT records. Trust none until the end: a later signature may vouch for them."""
    query = dns.message.make_query(zone, "AXFR")
    if key:
        query.use_tsig(key)
    with socket.create_connection((address, port), timeout) as server, server.makefile("rb") as stream:
        server.sendall(query.to_wire(prepend_length=True))
        soas: list[Record] = []
        for number, message in enumerate(_verified(stream, query, key)):
            if number == 0 and (0 not in message.soa_positions or message.records[0].owner != zone):
                raise Unavailable("the transfer does not start with the zone's SOA record")
            soas += [record for record in message.records if record.type == "SOA"]
            is_last = len(soas) > 1
            if key and not message.tsig and (number == 0 or is_last):
                raise Unavailable("the transfer lacks a TSIG signature")
            if is_last and (soas[1:] != soas[:1] or message.soa_positions[-1] != message.size - 1):
                raise Unavailable("the transfer does not end with the SOA record that it started with")
            advance(message.size)
            yield from message.records
            if is_last:
                return


def _verified(stream: BinaryIO, query: dns.message.Message, key: dns.tsig.Key | None) -> Iterator[_Message]:
    """Each signature covers all the messages since the one before (RFC 8945 §5.3.1)."""
    digest = None
    while True:
        packet = _read(stream, int.from_bytes(_read(stream, 2)))
        try:
            message = _skim(packet)
        except BAD_DATA:
            raise Unavailable("a message is malformed") from None
        id, flags, *_ = _HEADER(packet)
        if id != query.id or not flags & dns.flags.QR:
            raise Unavailable("a message does not answer our query")
        if key and message.tsig:
            at, tsig = message.tsig
            signer, now = dns.name.from_wire(packet, at)[0], int(time.time())
            digest = dns.tsig.validate(packet, key, signer, tsig, now, query.mac, at, digest, multi=True)  # type: ignore[no-untyped-call]
        elif digest:
            digest.update(packet)
        if rcode := dns.rcode.from_flags(flags, 0):
            raise Unavailable(f"the server answered {rcode.name}; check the zone's name and TSIG key")
        yield message


def _read(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data


def _skim(packet: bytes) -> _Message:
    _, _, questions, answers, authorities, additionals = _HEADER(packet)
    known: KnownNames = {}
    at, records, soa_positions, tsig = HEADER_SIZE, [], [], None
    for _ in range(questions):
        at = read_name(packet, at, known)[1] + 4
    for position in range(answers):
        owner, at = read_name(packet, at, known)
        rtype, rclass, length = _RECORD_HEAD(packet, at)
        at += 10 + length
        if rtype == NS:
            records.append(Record(owner, "NS", read_name(packet, at - length, known)[0]))
        elif rtype in (SOA, TXT):
            data = dns.rdata.from_wire(rclass, rtype, packet, at - length, length)
            records.append(Record(owner, data.rdtype.name, str(data)))
            if rtype == SOA:
                soa_positions.append(position)
    for _ in range(authorities + additionals):  # only the last may be a TSIG
        start, at = at, read_name(packet, at, known)[1]
        rtype, rclass, length = _RECORD_HEAD(packet, at)
        at += 10 + length
        tsig = (
            (start, dns.rdata.from_wire(rclass, rtype, packet, at - length, length))
            if rtype == TSIG
            else None
        )
    if at != len(packet):
        raise ValueError("the records do not end with the message")
    return _Message(answers, records, soa_positions, tsig)
