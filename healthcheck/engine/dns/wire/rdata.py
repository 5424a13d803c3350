"""How each type's data is read. A reader raises one of `BAD_DATA` if the data does not fit."""

import struct
from collections.abc import Callable
from socket import AF_INET, AF_INET6, inet_ntop

from healthcheck.engine.dns.wire import records as r
from healthcheck.engine.dns.wire.labels import KnownNames, Unreadable, read_name

BAD_DATA = (ValueError, IndexError, struct.error)

Head = tuple[str, int, int, int]  # name, type, class, TTL
Reader = Callable[[Head, bytes, int, int, KnownNames], r.Record]

_SOA_NUMBERS = struct.Struct("!5I").unpack
_KEY_FIELDS = struct.Struct("!HBB").unpack_from
_HASH_FIELDS = struct.Struct("!BBH").unpack_from
RRSIG_FIELDS = struct.Struct("!HBBIIIH")


def _last_name(packet: bytes, at: int, end: int, known: KnownNames) -> str:
    name, at = read_name(packet, at, known)
    if at != end:
        raise Unreadable("the name does not end with the data")
    return name


def _counted(data: bytes, at: int) -> tuple[bytes, int]:
    end = at + 1 + data[at]
    if end > len(data):
        raise Unreadable("a string runs past the data")
    return data[at + 1 : end], end


def opaque(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    return r.Opaque(*head, packet[at:end])


def _address(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    return r.Address(*head, inet_ntop(AF_INET if head[1] == r.A else AF_INET6, packet[at:end]))


def _target(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    return r.Target(*head, _last_name(packet, at, end, known))


def _mx(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    return r.Mx(*head, packet[at] << 8 | packet[at + 1], _last_name(packet, at + 2, end, known))


def _soa(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    mname, at = read_name(packet, at, known)
    rname, at = read_name(packet, at, known)
    return r.Soa(*head, mname, rname, *_SOA_NUMBERS(packet[at:end]))


def _txt(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    rdata, at, strings = packet[at:end], 0, []
    while at < len(rdata):
        string, at = _counted(rdata, at)
        strings.append(string)
    return r.Txt(*head, tuple(strings))


def _ds(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    rdata = packet[at:end]
    key_tag, algorithm, digest_type = _KEY_FIELDS(rdata)
    return r.Ds(*head, rdata, key_tag, algorithm, digest_type, rdata[4:])


def _dnskey(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    rdata = packet[at:end]
    flags, protocol, algorithm = _KEY_FIELDS(rdata)
    return r.Dnskey(*head, rdata, flags, protocol, algorithm, rdata[4:])


def _rrsig(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    signer, after = read_name(packet, at + RRSIG_FIELDS.size, known)
    if after > end:
        raise Unreadable("the signer runs past the data")
    fields: tuple[int, int, int, int, int, int, int] = RRSIG_FIELDS.unpack_from(packet, at)
    return r.Rrsig(*head, *fields, signer, packet[after:end])


def _nsec(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    next_name, after = read_name(packet, at, known)
    if after > end:
        raise Unreadable("the next name runs past the data")
    return r.Nsec(*head, packet[at:end], next_name, packet[after:end])


def _nsec3(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    rdata = packet[at:end]
    algorithm, flags, iterations = _HASH_FIELDS(rdata)
    salt, at = _counted(rdata, 4)
    if head[1] == r.NSEC3PARAM:
        return r.Nsec3Param(*head, rdata, algorithm, flags, iterations, salt)
    next_hash, at = _counted(rdata, at)
    return r.Nsec3(*head, rdata, algorithm, flags, iterations, salt, next_hash, rdata[at:])


def _csync(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    serial, flags = struct.unpack_from("!IH", packet[at:end])
    return r.Csync(*head, packet[at:end], serial, flags)


def _zonemd(head: Head, packet: bytes, at: int, end: int, known: KnownNames) -> r.Record:
    serial, scheme, algorithm = struct.unpack_from("!IBB", packet[at:end])
    return r.Zonemd(*head, packet[at:end], serial, scheme, algorithm)


READERS: dict[int, Reader] = {
    int(rtype): reader
    for reader, rtypes in [
        (_address, (r.A, r.AAAA)),
        (_target, (r.NS, r.CNAME, r.PTR, r.DNAME)),
        (_mx, (r.MX,)),
        (_soa, (r.SOA,)),
        (_txt, (r.TXT, r.SPF)),
        (_ds, (r.DS, r.CDS)),
        (_dnskey, (r.DNSKEY, r.CDNSKEY)),
        (_rrsig, (r.RRSIG,)),
        (_nsec, (r.NSEC,)),
        (_nsec3, (r.NSEC3, r.NSEC3PARAM)),
        (_csync, (r.CSYNC,)),
        (_zonemd, (r.ZONEMD,)),
    ]
    for rtype in rtypes
}
