"""dnssec20 and dnssec23: denials that may be validly signed, and still deny what exists."""

from itertools import permutations
from typing import Any, NamedTuple
from zlib import crc32

from healthcheck.engine.checks.causes.dnssec import BROKEN_DENIAL, FALSE_DENIAL
from healthcheck.engine.checks.dnssec.common import dig
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.dns.facts.common_lookups import ask_apex
from healthcheck.engine.dns.facts.dnssec.published import denials_in
from healthcheck.engine.dns.facts.dnssec.replies import Pair, is_signed, nsec_and_nsec3param
from healthcheck.engine.dns.facts.servers import soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.denial import (
    has_type,
    is_for_apex,
    is_minimal,
    nsec3_covers,
    nsec_covers,
    owner_hash,
)
from healthcheck.engine.dns.wire.proof import MOST_DENIALS
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import (
    AAAA,
    MX,
    NSEC,
    NSEC3,
    NSEC3PARAM,
    TXT,
    A,
    Nsec,
    Nsec3,
    Nsec3Param,
    RType,
)
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN, Reply
from healthcheck.names import MAX_NAME, child_of, is_within

ABSENT_LABEL = "no-such-name-healthcheck"


class DS20(Tags, prefix="DS20_", cause=FALSE_DENIAL):
    BITMAP_OK = info("The apex's type list has each of A, AAAA, MX and TXT that exists.")
    NSEC_BITMAP_MISMATCHES_RRTYPE = error(
        "The apex has {rrtype} records, which its NSEC record denies at {ns_list}.",
        title="The NSEC record denies a type that exists",
    )
    NSEC3_BITMAP_MISMATCHES_RRTYPE = error(
        "The apex has {rrtype} records, which its NSEC3 record denies at {ns_list}.",
        title="The NSEC3 record denies a type that exists",
    )


class Omission(NamedTuple):
    server: Server
    rtype: RType[Any]
    denial: Nsec | Nsec3


async def omitted_types(zone: Zone) -> list[Omission]:
    """The common types that a server has at the apex, and leaves out of the type list there."""
    listings = [
        (pair.servers, record)
        for pair in await zone.get(nsec_and_nsec3param)
        for record in denials_in(pair)[:1]
        if pair.keys.serving and not is_minimal(record) and is_for_apex(record, zone.name)
    ]
    if not listings:
        raise Inapplicable
    omissions = []
    for rtype in A, AAAA, MX, TXT:
        denying = {
            s: record for servers, record in listings if not has_type(record.bitmap, rtype) for s in servers
        }
        for server, reply in (await ask_apex(zone, denying, rtype)).items() if denying else ():
            if reply.authoritative and reply.answer.of(rtype, zone.name):
                omissions.append(Omission(server, rtype, denying[server]))
    return omissions


@check(
    "dnssec20",
    DS20,
    area="dnssec",
    version=1,
    needs=[omitted_types],
    when=is_signed,
    cites="RFC 4034 §4.1.2, RFC 8198 §5",
    reproduce=dig("NSEC"),
)
def bitmap_is_true(omissions: list[Omission]) -> Observations:
    """The apex's NSEC or NSEC3 record lists each of A, AAAA, MX and TXT that exists."""
    for server, rtype, denial in omissions:
        tag = (
            DS20.NSEC3_BITMAP_MISMATCHES_RRTYPE
            if denial.type == NSEC3
            else DS20.NSEC_BITMAP_MISMATCHES_RRTYPE
        )
        yield tag.at(server, rrtype=rtype.name)
    if not omissions:
        yield DS20.BITMAP_OK()


class DS23(Tags, prefix="DS23_", cause=FALSE_DENIAL):
    DENIAL_PROOF_CONSISTENT = info("The records that deny a name agree with each other at {ns_list}.")
    NO_DENIAL_PROOF = error(
        "The answer for a name that does not exist has no NSEC or NSEC3 record at {ns_list}.",
        title="A name is denied without NSEC or NSEC3 records",
        cause=BROKEN_DENIAL,
    )
    NSEC3_MIXED_PARAMETERS = error(
        "The NSEC3 records in one answer have different salts or iterations at {ns_list}.",
        title="One denial mixes NSEC3 parameters",
        cause=BROKEN_DENIAL,
    )
    NSEC3_CHAIN_NOT_PUBLISHED = warning(
        "No NSEC3PARAM record has the parameters of the NSEC3 records at {ns_list}.",
        title="NSEC3PARAM does not match the NSEC3 records",
        cause=BROKEN_DENIAL,
    )
    NSEC3_DUPLICATE_NEXT = error(
        "The NSEC3 records {owner} and {covered} have the same successor at {ns_list}.",
        title="Two NSEC3 records have the same successor",
    )
    NSEC3_RANGES_OVERLAP = error(
        "The NSEC3 record {owner} denies {covered}, which the same answer shows to exist, at {ns_list}.",
        title="An NSEC3 record denies the name of another",
    )
    NSEC_RANGES_OVERLAP = error(
        "The NSEC record of {owner} denies {covered}, which the same answer shows to exist, at {ns_list}.",
        title="An NSEC record denies the name of another",
    )


async def name_denials(zone: Zone) -> Replies:
    """The replies about a name that does not exist, from one signing server for each version of the zone."""
    name, soas = child_of(zone.name, ABSENT_LABEL), await zone.get(soa_records)
    by_serial: dict[int, list[Server]] = {}
    for server in sorted(
        s for pair in await zone.get(nsec_and_nsec3param) for s in pair.servers if s in soas
    ):
        by_serial.setdefault(soas[server].serial, []).append(server)
    if len(name) > MAX_NAME or not by_serial:
        raise Inapplicable
    turn = crc32(name.encode())  # spreads a provider's domains over its addresses
    return await zone.ask([alike[turn % len(alike)] for alike in by_serial.values()], A, name, edns=DNSSEC)


@check(
    "dnssec23",
    DS23,
    area="dnssec",
    version=1,
    needs=[name_denials, nsec_and_nsec3param],
    when=is_signed,
    cites="RFC 4034 §4.1.1, RFC 5155 §7.2, §7.3",
    reproduce=f"dig @{{address}} {ABSENT_LABEL}.{{domain}} A +norecurse +dnssec",
)
def denials_agree(replies: Replies, pairs: list[Pair]) -> Observations:
    """The NSEC or NSEC3 records that deny a name belong to one chain, and do not deny each other."""
    usable = {s: reply for s, reply in replies.items() if reply.aa and reply.rcode in (NOERROR, NXDOMAIN)}
    if not usable:
        raise Inapplicable
    for pair in pairs:
        for server in usable.keys() & pair.servers:
            faults = list(_faults(server, usable[server], pair))
            yield from faults or [DS23.DENIAL_PROOF_CONSISTENT.at(server)]


def _faults(server: Server, reply: Reply, pair: Pair) -> Observations:
    zone = pair.keys.ring.zone
    nsecs = [record for record in reply.authority.of(NSEC)[:MOST_DENIALS] if is_within(record.name, zone)]
    nsec3s = {hashed: r for r in reply.authority.of(NSEC3)[:MOST_DENIALS] if (hashed := owner_hash(r, zone))}
    if not (nsecs or nsec3s or reply.answer):  # an on-line signer signs a wildcard's answer as the name's own
        yield DS23.NO_DENIAL_PROOF.at(server)
    for one, other in permutations(nsecs, 2):
        if nsec_covers(one, other.name):
            yield DS23.NSEC_RANGES_OVERLAP.at(server, owner=one.name, covered=other.name)
    chains = set(map(_chain_of, nsec3s.values()))
    if len(chains) > 1:
        yield DS23.NSEC3_MIXED_PARAMETERS.at(server)
        return
    if (published := set(map(_chain_of, pair.second.answer.of(NSEC3PARAM, zone)))) and chains - published:
        yield DS23.NSEC3_CHAIN_NOT_PUBLISHED.at(server)
    for (_, record), (hashed, covered) in permutations(nsec3s.items(), 2):
        if nsec3_covers(record, zone, hashed):
            tag = (
                DS23.NSEC3_DUPLICATE_NEXT
                if record.next_hash == covered.next_hash
                else DS23.NSEC3_RANGES_OVERLAP
            )
            yield tag.at(server, owner=record.name, covered=covered.name)


def _chain_of(record: Nsec3Param) -> tuple[int, int, bytes]:
    return record.algorithm, record.iterations, record.salt
