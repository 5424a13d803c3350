"""What one signed reply says about another question."""

from contextlib import suppress

from msgspec.structs import replace

from healthcheck.engine.dns.wire.denial import nsec3_hash, owner_hash
from healthcheck.engine.dns.wire.keyring import Keyring
from healthcheck.engine.dns.wire.proof import Bogus, Proven, prove
from healthcheck.engine.dns.wire.records import AXFR, DS, NSEC, NSEC3, RRSIG, Malformed
from healthcheck.engine.dns.wire.reply import Reply, Section
from healthcheck.errors import NotMeasured


def ds_reply_in(referral: Reply, name: str) -> Reply | None:
    """The reply to a query for DS, from a referral that has the signed DS records or a signed denial."""
    authority = referral.authority
    if not (referral.edns and referral.edns.do) or Malformed in map(type, authority):
        return None
    signatures = authority.of(RRSIG)
    denials = [*authority.of(NSEC), *authority.of(NSEC3)]
    signed = {signature.covers for signature in signatures}
    if (records := authority.of(DS, name)) and DS in signed:
        answer, authority = Section(records + signatures), Section()
    elif not records and denials and denials[0].type in signed:
        answer, authority = Section(), Section([*denials, *signatures])
    else:
        return None
    return replace(
        referral, aa=True, authoritative=True, answer=answer, authority=authority, additional=Section()
    )


def proven_types(ring: Keyring, denial: Reply) -> bytes:
    """The type bitmap of the apex in a reply without an answer. It is empty unless the reply validates."""
    apex, authority = ring.zone, denial.authority
    with suppress(Bogus, NotMeasured):
        if prove(ring, denial, apex, AXFR) is Proven.ABSENCE:  # no bitmap lists that type
            for nsec in authority.of(NSEC, apex):
                return nsec.bitmap
            match authority.of(NSEC3):
                case [nsec3] if owner_hash(nsec3, apex) == nsec3_hash(apex, nsec3):
                    return nsec3.bitmap
    return b""
