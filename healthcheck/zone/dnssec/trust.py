"""Validation of ordinary lookups from the root's trust anchor, as DANE needs it (RFC 4035 §5)."""

from typing import Any

from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT, child_of, is_within, lineage
from healthcheck.resolve.resolver import Answer
from healthcheck.wire.denial import OPT_OUT, has_type, nsec3_covers, nsec_covers
from healthcheck.wire.dnssec import RRset, rrset, seconds_between, wildcard_parent
from healthcheck.wire.keyring import Keyring, Verifier, signs_zones
from healthcheck.wire.records import CNAME, DNAME, DNSKEY, DS, NS, NSEC, NSEC3, SOA, Dnskey, RType, Target
from healthcheck.wire.reply import Reply
from healthcheck.wire.verdict import Verdict
from healthcheck.zone.dnssec.anchor import trust_anchor
from healthcheck.zone.lookups import lookup
from healthcheck.zone.zone import Zone

MOST_DENIALS = 8  # that are read in one reply; a wildcard's answer needs one


async def is_secure(zone: Zone, name: str, rtype: RType[Any]) -> bool:
    """Whether `lookup(zone, name, rtype, dnssec=True)` gives records that validate, with all their aliases.

    Unsigned and bogus are both False. Raises NotMeasured if we cannot tell.
    """
    answer, verifier = await _answer(zone, name, rtype), Verifier()
    if not answer.records or not await _validates(
        zone, verifier, answer.reply, rtype, answer.records[0].name
    ):
        return False
    for alias in answer.aliases:
        reply = answer.reply
        if not reply.answer.of(CNAME, alias.name):
            reply = (await _answer(zone, alias.name, CNAME)).reply
        if not await _alias_validates(zone, verifier, reply, alias):
            return False
    return True


async def _answer(zone: Zone, name: str, rtype: RType[Any]) -> Answer[Any]:
    answer = await lookup(zone, name, rtype, dnssec=True)
    if answer.failed:
        raise NotMeasured("a lookup in the DNSSEC chain of trust failed")
    return answer


async def _alias_validates(zone: Zone, verifier: Verifier, reply: Reply, alias: Target) -> bool:
    """A CNAME that was made from a DNAME has no signature of its own."""
    for dname in reply.answer.of(DNAME):
        prefix = alias.name.removesuffix("." + dname.name)
        if prefix != alias.name and alias.target == child_of(dname.target, prefix):
            return await _validates(zone, verifier, reply, DNAME, dname.name)
    same = [record.target for record in reply.answer.of(CNAME, alias.name)] == [alias.target]
    return same and await _validates(zone, verifier, reply, CNAME, alias.name)


async def _validates(zone: Zone, verifier: Verifier, reply: Reply, rtype: int, name: str) -> bool:
    records = rrset(reply.answer, rtype, name)
    # A DS is signed above its owner, so the walk up the chain ends.
    above = lineage(name)[rtype == DS :]
    signer = next((s.signer for s in records.signatures if s.signer in above), None)
    if signer is None:
        return False
    ring = Keyring(signer, await zone.share(_trusted_keys, signer), verifier)
    best = Verdict.MISSING
    for source in {wildcard_parent(signature) for signature in records.signatures}:
        if source is None or (is_within(source, signer) and _no_closer_match(ring, reply, name, source)):
            signatures = [s for s in records.signatures if wildcard_parent(s) == source]
            best = min(best, ring.validate(RRset(records.rdatas, signatures)))
    return best.holds()


def _no_closer_match(ring: Keyring, reply: Reply, name: str, source: str) -> bool:
    """Whether the reply proves that the wildcard below `source` applies to the name (RFC 4035 §5.3.4)."""
    ancestors = lineage(name)
    closer = ancestors[ancestors.index(source) - 1]
    for nsec in reply.authority.of(NSEC)[:MOST_DENIALS]:
        is_cut = has_type(nsec.bitmap, DNAME) or (
            has_type(nsec.bitmap, NS) and not has_type(nsec.bitmap, SOA)
        )
        if nsec_covers(nsec, closer) and not (is_cut and is_within(closer, nsec.name)):
            return _is_genuine(ring, rrset(reply.authority, NSEC, nsec.name))
    for nsec3 in reply.authority.of(NSEC3)[:MOST_DENIALS]:
        if nsec3_covers(nsec3, ring.zone, closer):  # with opt-out, an unsigned zone may hide in the gap
            return not nsec3.flags & OPT_OUT and _is_genuine(ring, rrset(reply.authority, NSEC3, nsec3.name))
    return False


def _is_genuine(ring: Keyring, denial: RRset) -> bool:
    signatures = [signature for signature in denial.signatures if not wildcard_parent(signature)]
    return ring.validate(RRset(denial.rdatas, signatures)).holds()


async def _trusted_keys(root: Zone, name: str) -> tuple[list[Dnskey], float]:
    """A zone's keys if the chain of trust reaches them, or else none."""
    verifier, lifetimes = Verifier(), []
    ds_records = list(trust_anchor(root.world.settings.dns.trust_anchor))
    if name != ROOT:
        ds = await _answer(root, name, DS)
        if ds.aliases or not ds.records or not await _validates(root, verifier, ds.reply, DS, name):
            return [], ds.ttl
        ds_records, lifetimes = ds.records, [ds.ttl]
    answer = await _answer(root, name, DNSKEY)
    keys, signed = answer.reply.answer.of(DNSKEY, name), rrset(answer.reply.answer, DNSKEY, name)
    if not Keyring(name, keys, verifier).validate_keys(signed, ds_records).holds():
        if name == ROOT:
            raise NotMeasured("the root's keys do not validate with the trust anchor (dns.trust_anchor)")
        return [], min([answer.ttl, *lifetimes])
    expiry = max(seconds_between(verifier.now, signature.expiration) for signature in signed.signatures)
    return list(filter(signs_zones, keys)), min([answer.ttl, expiry, *lifetimes])
