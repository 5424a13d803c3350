"""The chain of trust, from the root's anchor down to the keys of the zone that holds a name (RFC 4035 §5)."""

from enum import IntEnum
from typing import Any, NamedTuple

from healthcheck import doubt
from healthcheck.doubt import Doubt
from healthcheck.engine.dns.facts.dnssec.anchor import trust_anchor
from healthcheck.engine.dns.facts.dnssec.replies import DsReply, ds_replies, ds_set, keys, own_verifier
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.resolve.resolver import (
    FAILURE_TTL,
    LONGEST_TTL,
    MOST_ADDRESSES,
    Failure,
    Link,
    Lookup,
    is_usable,
)
from healthcheck.engine.dns.wire.dnssec import Verdict, rrset, seconds_between
from healthcheck.engine.dns.wire.keyring import Keyring, signs_zones, usable_ds
from healthcheck.engine.dns.wire.proof import Bogus, Proven, prove
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import DNSKEY, DS, RRSIG, Dnskey, Ds, RType
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN, Reply
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT, is_within, parent_of


class Security(IntEnum):
    """The DNSSEC status of some data. That of several links is their maximum."""

    SECURE = 0
    INSECURE = 1
    BOGUS = 2


class Trust(NamedTuple):
    """How far the chain reaches: to the keys of `zone`, or to where it ends or breaks."""

    security: Security
    zone: str
    keys: tuple[Dnskey, ...] = ()
    anchored: bool = True  # if not, it starts at the keys that the root itself shows

    async def ring(self, zone: Zone) -> Keyring:
        rings = await zone.get(_rings)
        if (ring := rings.get(self)) is None:
            ring = rings[self] = Keyring(self.zone, self.keys, await zone.get(own_verifier))
        return ring


async def _rings(zone: Zone) -> dict[Trust, Keyring]:
    """The rings that have been made for this domain."""
    return {}


class Entry(NamedTuple):
    """The chain's entry into the domain, by its parent. SECURE has the DS records that they follow."""

    security: Security
    zone: str  # where the chain ends or breaks
    records: list[Ds] = []
    anchored: bool = True


class DsProof(NamedTuple):
    sent: DsReply
    fault: Bogus | None


async def trust_at(zone: Zone, name: str) -> Trust:
    """The trust in the zone that holds the name. Raises NotMeasured if we cannot tell."""
    if zone.name == ROOT or not is_within(name, zone.name):
        return await zone.share(_descend, name)
    return await zone.get(own_trust) if name == zone.name else (await _descend(zone, name))[0]


async def parent_trust(zone: Zone) -> Trust | None:
    """The trust in the parent zone; None if no parent is asked."""
    above = (await zone.get(parent)).zone
    return None if above is None or zone.proposal.ds else await trust_at(zone, above)


async def ds_proofs(zone: Zone) -> list[DsProof]:
    """The proof of the DS records, or of their absence, in each reply of a parent that the chain reaches."""
    trust, above = await zone.get(parent_trust), await zone.get(ds_set)
    if trust is None or trust.security is not Security.SECURE:
        return []
    above.require_answer()
    ring, proofs = await trust.ring(zone), []
    for sent in above.replies:
        found = _ds_proofs(ring, [sent], zone.name)
        if sent in above.referred and found[0].fault:  # only the reply to a query for DS gives a finding
            asked = zone.ask(sent.servers, DS, edns=DNSSEC)
            found = _ds_proofs(ring, ds_replies(await asked, zone.name), zone.name)
        proofs += found
    if any(proof.fault for proof in proofs):
        _require_sound_root(trust)
        doubt.note(*[Doubt.UPSTREAM for proof in proofs if proof.fault])
    return proofs


def _ds_proofs(ring: Keyring, replies: list[DsReply], name: str) -> list[DsProof]:
    proofs = []
    for each in replies:
        if each.reply.aa and each.reply.rcode in (NOERROR, NXDOMAIN):
            try:
                # A proof of ABSENCE denies the very delegation that the parent makes.
                fault = Bogus() if prove(ring, each.reply, name, DS) is Proven.ABSENCE else None
            except Bogus as error:
                fault = error.with_traceback(None)
            proofs.append(DsProof(each, fault))
    return proofs


async def entry(zone: Zone) -> Entry:
    """The chain's entry into the domain. If it does not reach the parent, it starts at the domain's DS."""
    above = await zone.get(ds_set)
    above.require_answer()
    if above.root and not above.given:
        return _entry(ROOT, list(trust_anchor(zone.network.settings.dns.trust_anchor)), anchored=True)
    try:
        trust, proofs = await zone.get(parent_trust), await zone.get(ds_proofs)
    except NotMeasured:
        return _entry(zone.name, above.records, anchored=False)
    if trust is None:
        return _entry(zone.name, above.records, anchored=True)
    if trust.security is Security.BOGUS:
        doubt.note(Doubt.UPSTREAM)
    if trust.security is not Security.SECURE:
        return Entry(trust.security, trust.zone, anchored=trust.anchored)
    if not proofs:
        doubt.note(Doubt.UPSTREAM)
        raise NotMeasured(DnsReason.NO_CHAIN)
    if proven := [proof.sent for proof in proofs if not proof.fault]:
        return _entry(zone.name, [ds for each in proven for ds in each.records], trust.anchored)
    return Entry(Security.BOGUS, trust.zone, anchored=trust.anchored)


def _entry(name: str, records: list[Ds], anchored: bool) -> Entry:
    usable = usable_ds({ds.rdata: ds for ds in records}.values())
    return Entry(Security.SECURE if usable else Security.INSECURE, name, usable, anchored)


async def own_trust(zone: Zone) -> Trust:
    """From the replies that the test cases judge, so it costs no query of its own."""
    if not ((await zone.get(parent)).servers or zone.proposal.hosts or zone.proposal.ds):
        return (await _descend(zone, zone.name))[0]  # the root, or a name inside another zone
    start = await zone.get(entry)
    if start.security is not Security.SECURE:
        return Trust(start.security, start.zone, anchored=start.anchored)
    found = await zone.get(keys)
    verdicts = [(each.ring.validate_keys(each.rrset, start.records), each) for each in found.holders]
    trusted = {
        key: None for verdict, each in verdicts if verdict is Verdict.VALID for _, key in each.ring.keys
    }
    if not trusted:
        for verdict, _ in verdicts:
            verdict.require_measured()
        found.require_answer()
        return Trust(Security.BOGUS, zone.name, anchored=start.anchored)
    return Trust(Security.SECURE, zone.name, tuple(filter(signs_zones, trusted)), start.anchored)


async def other_replies(zone: Zone, link: Link, rtype: RType[Any]) -> list[Reply]:
    """The replies of all servers of the link's zone. Resolvers try them when the first reply is bogus."""
    servers = [Server("", address) for address in link.addresses[:MOST_ADDRESSES]]
    replies = dict.fromkeys((await zone.ask(servers, rtype, link.name, edns=DNSSEC)).values())
    asked = Lookup(link.name, rtype)
    return [r for r in replies if is_usable(asked, link.zone, r) and not r.referral(link.name, link.zone)]


async def _descend(zone: Zone, name: str) -> tuple[Trust, float]:
    """The trust at a name, found one label down from the name above, as Unbound goes."""
    if name == ROOT:
        return await _root_trust(zone)
    above = await trust_at(zone, parent_of(name))
    if above.security is not Security.SECURE:
        return above, FAILURE_TTL
    broken = above._replace(security=Security.BOGUS, keys=())
    if not (link := await _fetch(zone, name, DS)):
        raise NotMeasured(DnsReason.NO_CHAIN)  # resolvers may still learn the DS from a referral
    ring, reply = await above.ring(zone), link.reply
    if not (proof := _delegation_proof(ring, reply, name)):
        for reply in await other_replies(zone, link, DS):
            if proof := _delegation_proof(ring, reply, name):
                break
        else:
            _require_sound_root(above)
            return broken, FAILURE_TTL
    seconds, records = _lifetime(reply, ring), reply.answer.of(DS, name)
    if proof is not Proven.UNSIGNED and not records:
        return above, seconds
    if not (records := usable_ds(records)):
        return Trust(Security.INSECURE, name, anchored=above.anchored), seconds
    if link := await _fetch(zone, name, DNSKEY):
        found = await _keys_in(zone, name, link.reply, records)
        for reply in () if found else await other_replies(zone, link, DNSKEY):
            found = found or await _keys_in(zone, name, reply, records)
        if found:
            trust = Trust(Security.SECURE, name, found, above.anchored)
            return trust, min(seconds, _lifetime(link.reply, ring))
    return broken._replace(zone=name), FAILURE_TTL


async def _root_trust(zone: Zone) -> tuple[Trust, float]:
    if not (link := await _fetch(zone, ROOT, DNSKEY)):
        raise NotMeasured(DnsReason.BOGUS_ROOT)
    shown = link.reply.answer.of(DNSKEY, ROOT)
    ring, signed = Keyring(ROOT, shown, await zone.get(own_verifier)), rrset(link.reply.answer, DNSKEY, ROOT)
    anchored = ring.validate_keys(signed, trust_anchor(zone.network.settings.dns.trust_anchor)).holds()
    if not anchored and not ring.validate(signed).holds():
        raise NotMeasured(DnsReason.BOGUS_ROOT)
    return Trust(Security.SECURE, ROOT, tuple(filter(signs_zones, shown)), anchored), _lifetime(
        link.reply, ring
    )


def _require_sound_root(trust: Trust) -> None:
    if trust.zone == ROOT:
        raise NotMeasured(DnsReason.BOGUS_ROOT)


async def _fetch(zone: Zone, name: str, rtype: RType[Any]) -> Link | None:
    """A usable reply from the zone's servers; None if every server refuses."""
    answer = await lookup(zone, name, rtype, dnssec=True)
    if answer.links[0].reply.received:
        return answer.links[0]
    if answer.failure is Failure.SILENT:
        raise NotMeasured(DnsReason.NO_CHAIN)
    return None


def _delegation_proof(ring: Keyring, reply: Reply, name: str) -> Proven | None:
    try:
        return prove(ring, reply, name, DS)
    except Bogus:
        return None


async def _keys_in(zone: Zone, name: str, reply: Reply, records: list[Ds]) -> tuple[Dnskey, ...]:
    """The reply's keys, if a DS leads to them."""
    shown = reply.answer.of(DNSKEY, name)
    ring = Keyring(name, shown, await zone.get(own_verifier))
    valid = ring.validate_keys(rrset(reply.answer, DNSKEY, name), records).holds()
    return tuple(filter(signs_zones, shown)) if valid else ()


def _lifetime(reply: Reply, ring: Keyring) -> float:
    records = reply.answer or reply.authority
    left = [seconds_between(ring.verifier.now, r.expiration) for r in records.of(RRSIG)]
    return min(LONGEST_TTL, max(left, default=0), *(record.ttl for record in records))
