"""The DNSSEC records that a domain and its parent publish, read from replies that the test cases judge."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from healthcheck.engine.dns.facts.dnssec.replies import (
    Pair,
    cds_and_cdnskey,
    ds_set,
    is_signed,
    keys,
    nsec_and_nsec3param,
    soa_and_ns,
)
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.denial import OPT_OUT, is_minimal
from healthcheck.engine.dns.wire.dnssec import DIGESTS, ds_text, key_bits, key_tag, seconds_between
from healthcheck.engine.dns.wire.keyring import SUPPORTED_ALGORITHMS, Keyring
from healthcheck.engine.dns.wire.records import (
    CDNSKEY,
    CDS,
    DNSKEY,
    NS,
    NSEC,
    NSEC3,
    SOA,
    Dnskey,
    Ds,
    Nsec,
    Nsec3,
    Rrsig,
    RType,
)
from healthcheck.model.dns import Denial, Dnssec, Key, ParentDs

MOST_KEPT = 16  # records of each type
T = TypeVar("T", Ds, Dnskey)


def denials_in(pair: Pair) -> list[Nsec | Nsec3]:
    """The NSEC and NSEC3 records in the replies to NSEC and NSEC3PARAM queries."""
    first, second = pair.first, pair.second
    nsecs = second.authority.of(NSEC) or first.answer.of(NSEC) or first.authority.of(NSEC)
    return [*nsecs, *first.authority.of(NSEC3)]


class Signed(NamedTuple):
    pair: Pair
    rtype: RType[Any]
    signatures: list[Rrsig]  # at least one


async def zone_signatures(zone: Zone) -> list[Signed]:
    """The signatures on DNSKEY, SOA and NS, at each group of servers."""
    return [
        Signed(pair, rtype, signatures)
        for pair in await zone.get(soa_and_ns)
        for rtype, reply in ((DNSKEY, pair.keys.reply), (SOA, pair.first), (NS, pair.second))
        if (signatures := reply.answer.signatures(rtype, zone.name))
    ]


def last_to_expire(signatures: list[Rrsig], now: int) -> Rrsig:
    """One valid signature is enough, so the records last as long as this one."""
    return max(signatures, key=lambda signature: seconds_between(now, signature.expiration))


async def add_published(zone: Zone, dnssec: Dnssec) -> None:
    above, holders = await zone.get(ds_set), (await zone.get(keys)).holders
    rings = [group.ring for group in holders]
    dnssec.ds = [_parent_ds(ds, rings) for ds in _distinct(above.records)]
    dnssec.keys = _described(key for ring in rings for _, key in ring.keys)
    if not await zone.get(is_signed):
        return
    now, signed = rings[0].verifier.now, [each.signatures for each in await zone.get(zone_signatures)]
    left = [seconds_between(now, last_to_expire(each, now).expiration) for each in signed]
    dnssec.expires = now + min(left) if left else None
    for rtype in DNSKEY, SOA:
        if tags := {s.key_tag for each in signed for s in each if s.covers == rtype}:
            dnssec.signers[rtype.name] = sorted(tags)[:MOST_KEPT]
    kinds = {_kind_of(record) for pair in await zone.get(nsec_and_nsec3param) for record in denials_in(pair)}
    dnssec.denial = "mixed" if len(kinds) > 1 else next(iter(kinds), None)
    requests = await zone.get(cds_and_cdnskey)
    cds = _distinct(record for pair in requests for record in pair.first.answer.of(CDS, zone.name))
    dnssec.cds = [ds_text(record) for record in cds]
    dnssec.cdnskey = _described(key for pair in requests for key in pair.second.answer.of(CDNSKEY, zone.name))


def _distinct(records: Iterable[T]) -> list[T]:
    by_data = {record.rdata: record for record in records}
    return [by_data[rdata] for rdata in sorted(by_data)[:MOST_KEPT]]


def _described(records: Iterable[Dnskey]) -> list[Key]:
    return [Key(key_tag(key), key.algorithm, key.flags, key_bits(key)) for key in _distinct(records)]


def _parent_ds(ds: Ds, rings: list[Keyring]) -> ParentDs:
    kept = ParentDs(ds.key_tag, ds.algorithm, ds.digest_type, ds_text(ds).rpartition(" ")[2])
    if ds.algorithm not in SUPPORTED_ALGORITHMS or ds.digest_type not in DIGESTS:
        kept.fault = "unsupported"
    elif not any(ring.key_for(ds) for ring in rings):
        kept.fault = "wrong-digest" if any(ds.key_tag in ring.by_tag for ring in rings) else "no-key"
    return kept


def _kind_of(record: Nsec | Nsec3) -> Denial:
    if isinstance(record, Nsec3):
        return "nsec3-opt-out" if record.flags & OPT_OUT else "nsec3"
    return "compact" if is_minimal(record) else "nsec"
