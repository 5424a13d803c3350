"""Key tags, digests and the bytes that a signature covers (RFC 4034)."""

import hashlib
import struct
from enum import IntEnum
from socket import AF_INET, AF_INET6, inet_pton
from typing import Any

from healthcheck.engine.dns.wire import records as r
from healthcheck.engine.dns.wire.labels import encode_name
from healthcheck.engine.dns.wire.rdata import RRSIG_FIELDS
from healthcheck.engine.dns.wire.reply import Section
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import child_of, labels_of, lineage

ZONE_KEY, ENTRY_POINT = 0x0100, 0x0001
PROTOCOL = 3
DELETE = 0  # the algorithm of a CDS or CDNSKEY record that asks the parent to remove the DS
RSA_MD5 = 1
RSA_ALGORITHMS = frozenset({RSA_MD5, 5, 7, 8, 10})
CURVE_BITS = {13: 256, 14: 384, 15: 256, 16: 456}  # by algorithm
SHA256_DIGEST = 2
DIGESTS = {1: hashlib.sha1, 2: hashlib.sha256, 4: hashlib.sha384}
LONGEST_DIGEST = 64  # bytes that are shown of one
MOST_EXPONENT_BITS = 64  # OpenSSL's limit for large RSA keys

_SOA_NUMBERS = struct.Struct("!5I").pack
_RECORD_HEAD = struct.Struct("!HHI").pack


class Verdict(IntEnum):
    """The verdict on a signature. One good signature is enough, so that on several is their minimum."""

    VALID = 0
    UNTRIED = 1  # past one of our own limits
    UNSUPPORTED = 2
    INVALID = 3
    EXPIRED = 4
    NOT_YET_VALID = 5
    NO_KEY = 6
    MISSING = 7

    def require_measured(self) -> None:
        if self is Verdict.UNTRIED:
            raise NotMeasured(DnsReason.TOO_COSTLY)
        if self is Verdict.UNSUPPORTED:
            raise NotMeasured(DnsReason.UNSUPPORTED)

    def holds(self) -> bool:
        self.require_measured()
        return self is Verdict.VALID


class RRset:
    __slots__ = ("by_tag", "rdatas", "signatures")

    def __init__(self, rdatas: frozenset[bytes], signatures: list[r.Rrsig]) -> None:
        self.rdatas = rdatas  # in canonical form
        self.signatures = signatures
        self.by_tag: dict[int, list[r.Rrsig]] = {}
        for signature in signatures:
            self.by_tag.setdefault(signature.key_tag, []).append(signature)


def rrset(section: Section, rtype: int, name: str) -> RRset:
    """Malformed records are part of it, since the signer saw them too."""
    rdatas = [_canonical(record) for record in section if record.type == rtype and record.name == name]
    return RRset(frozenset(rdatas), section.signatures(rtype, name))


def _canonical(record: Any) -> bytes:
    """The reader has put names in lower case. The next name of an NSEC keeps its case (RFC 6840 §5.1)."""
    match record:
        case r.Opaque():
            return record.rdata
        case r.Soa():
            numbers = _SOA_NUMBERS(record.serial, record.refresh, record.retry, record.expire, record.minimum)
            return encode_name(record.mname) + encode_name(record.rname) + numbers
        case r.Target():
            return encode_name(record.target)
        case r.Mx():
            return record.preference.to_bytes(2) + encode_name(record.exchange)
        case r.Txt():
            return b"".join([len(string).to_bytes() + string for string in record.strings])
    return inet_pton(AF_INET if record.type == r.A else AF_INET6, record.address)


def wildcard_parent(signature: r.Rrsig) -> str | None:
    """The name whose wildcard the signed records were made from, if they were."""
    labels = labels_of(signature.name)
    if signature.labels >= len(labels) - (labels[:1] == ["*"]):
        return None
    return lineage(signature.name)[len(labels) - signature.labels]


def signed_bytes(rdatas: frozenset[bytes], s: r.Rrsig) -> bytes:
    source = wildcard_parent(s)
    owner = encode_name(child_of(source, "*") if source else s.name)
    head = owner + _RECORD_HEAD(s.covers, s.rclass, s.original_ttl)
    fields = s.covers, s.algorithm, s.labels, s.original_ttl, s.expiration, s.inception, s.key_tag
    records = [head + len(rdata).to_bytes(2) + rdata for rdata in sorted(rdatas)]
    return b"".join([RRSIG_FIELDS.pack(*fields), encode_name(s.signer), *records])


def seconds_between(earlier: int, later: int) -> int:
    """A signature's times wrap around at 32 bits (RFC 4034 §3.1.5)."""
    return (later - earlier + 2**31) % 2**32 - 2**31


def key_tag(key: r.Dnskey) -> int:
    rdata = key.rdata
    if key.algorithm == RSA_MD5:
        return int.from_bytes(rdata[-3:-1])
    total = (sum(rdata[::2]) << 8) + sum(rdata[1::2])
    return (total + (total >> 16)) & 0xFFFF


def key_digest(key: r.Dnskey, digest_type: int) -> bytes:
    return DIGESTS[digest_type](encode_name(key.name) + key.rdata).digest()


def ds_of(key: r.Dnskey) -> r.Ds:
    tag, digest = key_tag(key), key_digest(key, SHA256_DIGEST)
    rdata = tag.to_bytes(2) + bytes([key.algorithm, SHA256_DIGEST]) + digest
    return r.Ds(key.name, r.DS, key.rclass, key.ttl, rdata, tag, key.algorithm, SHA256_DIGEST, digest)


def ds_text(ds: r.Ds) -> str:
    return f"{ds.key_tag} {ds.algorithm} {ds.digest_type} {ds.digest[:LONGEST_DIGEST].hex().upper()}"


def key_bits(key: r.Dnskey) -> int | None:
    if key.algorithm in RSA_ALGORITHMS:
        return rsa_numbers(key.key)[1].bit_length()
    return CURVE_BITS.get(key.algorithm)


def rsa_numbers(key: bytes) -> tuple[int, int]:
    """The exponent and the modulus (RFC 3110 §2). What is missing from the key is 0."""
    start = 3 if key.startswith(b"\0") else 1
    end = start + int.from_bytes(key[:start])
    return int.from_bytes(key[start:end]), int.from_bytes(key[end:])
