"""Denial of existence by NSEC and NSEC3 records (RFC 4034 §4, RFC 5155)."""

import re
from hashlib import sha1

from healthcheck.engine.dns.wire.labels import encode_name, label_bytes
from healthcheck.engine.dns.wire.records import Nsec, Nsec3
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import child_of, labels_of, parent_of

SHA1, OPT_OUT = 1, 0x01
MOST_ITERATIONS = 500  # resolvers give up sooner (RFC 9276, appendix A)
_HASHED_OWNER = re.compile(r"[0-9a-v]{32}(?=\.|$)")


def has_type(bitmap: bytes, rtype: int) -> bool:
    window, byte, at = rtype >> 8, (rtype & 0xFF) >> 3, 0
    while at + 1 < len(bitmap) and bitmap[at] < window:
        at += 2 + bitmap[at + 1]
    if at + 2 + byte >= len(bitmap) or bitmap[at] != window or byte >= bitmap[at + 1]:
        return False
    return bool(bitmap[at + 2 + byte] & 0x80 >> (rtype & 7))


def nsec3_hash(name: str, like: Nsec3) -> bytes:
    if like.algorithm != SHA1:
        raise NotMeasured(DnsReason.UNKNOWN_HASH)
    if like.iterations > MOST_ITERATIONS:
        raise NotMeasured(DnsReason.MANY_ITERATIONS(most=MOST_ITERATIONS))
    digest = encode_name(name)
    for _ in range(like.iterations + 1):
        digest = sha1(digest + like.salt).digest()
    return digest


def owner_hash(record: Nsec3, zone: str) -> bytes | None:
    """The hash in an NSEC3 record's owner; None unless that is a hash directly below the zone."""
    label = _HASHED_OWNER.match(record.name)
    return int(label[0], 32).to_bytes(20) if label and parent_of(record.name) == zone else None


def is_minimal(record: Nsec | Nsec3) -> bool:
    """Whether an on-line signer made it for one question, with whichever types suit that (RFC 4470, 9824)."""
    return isinstance(record, Nsec) and record.next_name == child_of(record.name, "\\000")


def is_for_apex(record: Nsec | Nsec3, zone: str) -> bool:
    if isinstance(record, Nsec3):
        return owner_hash(record, zone) == nsec3_hash(zone, record)
    return record.name == zone


def nsec3_covers(record: Nsec3, zone: str, hashed: bytes) -> bool:
    start = owner_hash(record, zone)
    return start is not None and _between([start], [hashed], [record.next_hash])


def nsec_covers(record: Nsec, name: str) -> bool:
    """Whether the name falls in the record's gap. It may still have names below it."""
    return _between(*map(_canonical_order, (record.name, name, record.next_name)))


def _canonical_order(name: str) -> list[bytes]:
    return [label_bytes(label) for label in reversed(labels_of(name))]


def _between(start: list[bytes], inside: list[bytes], end: list[bytes]) -> bool:
    """The last record of a chain leads back to the first."""
    return start < inside < end if start < end else inside > start or inside < end
