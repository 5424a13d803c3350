"""Whether a certificate chain matches a mail server's TLSA records (RFC 7672 §3.1)."""

from datetime import UTC, datetime
from hashlib import sha256, sha512
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

from healthcheck.engine.collect.certificates import UNREADABLE, load_root
from healthcheck.engine.collect.handshake import MOST_CERTIFICATES, Chain

TRUST_ANCHOR, END_ENTITY = 2, 3  # the only usages for SMTP
WHOLE_CERTIFICATE, PUBLIC_KEY = 0, 1
EXACT, SHA256, SHA512 = 0, 1, 2
DIGESTS = {SHA256: sha256, SHA512: sha512}
VERSION_TAG = 0xA0
FIELDS_BEFORE_KEY = 5  # serial number, signature algorithm, issuer, validity and subject


class Tlsa(NamedTuple):
    usage: int
    selector: int
    matching: int
    data: bytes


def usable(rdatas: list[bytes]) -> frozenset[Tlsa]:
    """The records that senders use: for each usage and selector, the strongest digest (RFC 7671 §9)."""
    records = [Tlsa(rdata[0], rdata[1], rdata[2], rdata[3:]) for rdata in rdatas if len(rdata) > 3]
    records = [
        record
        for record in records
        if record.usage in (TRUST_ANCHOR, END_ENTITY)
        and record.selector in (WHOLE_CERTIFICATE, PUBLIC_KEY)
        and (
            record.matching == EXACT
            or (record.matching in DIGESTS and len(record.data) == DIGESTS[record.matching]().digest_size)
        )
    ]
    kinds = {record[:3] for record in records}
    return frozenset(r for r in records if r.matching != SHA256 or (r.usage, r.selector, SHA512) not in kinds)


def _records_for(certificate: bytes, usage: int) -> set[Tlsa]:
    """Every record of that usage that the certificate would match."""
    found = set()
    for selector, data in (WHOLE_CERTIFICATE, certificate), (PUBLIC_KEY, _public_key(certificate)):
        found.add(Tlsa(usage, selector, EXACT, data))
        found.update(Tlsa(usage, selector, kind, digest(data).digest()) for kind, digest in DIGESTS.items())
    return found


def authenticates(records: frozenset[Tlsa], chain: Chain, name_matches: bool) -> bool | None:
    """Whether the records vouch for the chain, if we can tell. Names and dates count only for usage 2."""
    if records & _records_for(chain[0], END_ENTITY):
        return True
    anchors = {record for record in records if record.usage == TRUST_ANCHOR}
    if not anchors or not name_matches:
        return False
    try:
        if _leads_to(anchors, chain):
            return True
    except (*UNREADABLE, UnsupportedAlgorithm):
        return None
    # A bare key may have signed the top of the chain, which we do not test.
    return None if any(anchor[1:3] == (PUBLIC_KEY, EXACT) for anchor in anchors) else False


def _leads_to(anchors: set[Tlsa], chain: Chain) -> bool:
    published = sorted(anchor.data for anchor in anchors if anchor[1:3] == (WHOLE_CERTIFICATE, EXACT))
    unused = {
        der: load_root(der)
        if anchors & _records_for(der, TRUST_ANCHOR)
        else x509.load_der_x509_certificate(der)
        for der in [*chain[1:], *published[:MOST_CERTIFICATES]]
    }
    reached, now = [x509.load_der_x509_certificate(chain[0])], datetime.now(UTC)
    for certificate in reached:
        if certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc:
            for der in [der for der, issuer in unused.items() if _issued(issuer, certificate)]:
                if anchors & _records_for(der, TRUST_ANCHOR):
                    return True
                reached.append(unused.pop(der))
    return False


def _issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    constraints = [e.value for e in issuer.extensions if isinstance(e.value, x509.BasicConstraints)]
    is_authority = constraints[0].ca if constraints else issuer.issuer == issuer.subject
    if not is_authority or issuer.subject != certificate.issuer:
        return False
    try:
        certificate.verify_directly_issued_by(issuer)
    except InvalidSignature:
        return False
    return True


def _public_key(certificate: bytes) -> bytes:
    """SubjectPublicKeyInfo as it was sent. `cryptography` would encode it anew, and not always alike."""
    at = _element(certificate, _element(certificate, 0)[0])[0]
    for _ in range(FIELDS_BEFORE_KEY + (certificate[at] == VERSION_TAG)):
        at = _element(certificate, at)[1]
    return certificate[at : _element(certificate, at)[1]]


def _element(der: bytes, at: int) -> tuple[int, int]:
    """Where the content of the DER element at an offset starts and ends."""
    start, length = at + 2, int.from_bytes(der[at + 1 : at + 2])
    if length >= 0x80:
        start += length - 0x80
        length = int.from_bytes(der[at + 2 : start])
    return start, start + length
