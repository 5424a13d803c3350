"""dnssec10: the zone's proof that a type does not exist at its apex.

A zone with NSEC has an NSEC record and denies NSEC3PARAM with it. A zone with NSEC3 does the opposite.
"""

from typing import Any, NamedTuple

from healthcheck.engine.checks.dnssec.common import (
    RESIGN,
    SERVE_SIGNED,
    SPARE_REMEDY,
    UNSUPPORTED_REMEDY,
    dig,
    each_of,
    require_keys,
    signature_faults,
    verdicts_on,
)
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import Keys, Pair, is_signed, keys, nsec_and_nsec3param
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.denial import has_type, nsec3_hash, owner_hash
from healthcheck.engine.dns.wire.dnssec import rrset
from healthcheck.engine.dns.wire.records import (
    DNSKEY,
    NS,
    NSEC,
    NSEC3,
    NSEC3PARAM,
    RRSIG,
    SOA,
    Nsec,
    Nsec3,
    RType,
)
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.engine.dns.wire.verdict import Verdict
from healthcheck.model.catalogue import Party
from healthcheck.names import child_of

UPDATE_SERVER = "Update or reconfigure the server software."
ONE_METHOD = "Sign with either NSEC or NSEC3, and serve that copy at every server."


class Query(Tags, party=Party.SERVER, remedy=UPDATE_SERVER):
    QUERY_RESPONSE_ERR = error("Silence or an error comes from {ns_list}")
    GIVES_ERR_ANSWER = error("Records of another type come from {ns_list}")


class NsecQuery(Query, prefix="DS10_NSEC_", ending=" in reply to the NSEC query."): ...


class ParamQuery(Query, prefix="DS10_NSEC3PARAM_", ending=" in reply to the NSEC3PARAM query."): ...


class Proof(Tags, remedy=RESIGN):
    NODATA_MISSING_SOA = error("At {ns_list}, no SOA comes with", UPDATE_SERVER, Party.SERVER)
    NODATA_WRONG_SOA = error("At {ns_list}, the SOA of {domain} comes with", UPDATE_SERVER, Party.SERVER)
    MISMATCHES_APEX = error("At {ns_list}, another name than the apex owns")
    ERR_TYPE_LIST = error("At {ns_list}, the wrong types are listed in")
    MISSING_SIGNATURE = error("At {ns_list}, there is no signature on")
    NO_VERIFIED_SIGNATURE = error("At {ns_list}, there is no valid signature on")
    RRSIG_NO_DNSKEY = warning("Key {keytag} is missing at {ns_list}, though it has a signature on")
    RRSIG_EXPIRED = error("At {ns_list}, key {keytag} has an expired signature on")
    RRSIG_NOT_YET_VALID = error("At {ns_list}, key {keytag} has a postdated signature on")
    RRSIG_VERIFY_ERROR = error("At {ns_list}, key {keytag} has a false signature on")
    SPARE_RRSIG = notice(
        "At {ns_list}, key {keytag} has a useless signature beside a valid one on", SPARE_REMEDY
    )


class NsecProof(Proof, prefix="DS10_NSEC_", ending=" the NSEC record."): ...


class Nsec3Proof(Proof, prefix="DS10_NSEC3_", ending=" the NSEC3 record."): ...


class DS10(Tags, prefix="DS10_", remedy=ONE_METHOD):
    HAS_NSEC = info("The zone uses NSEC at {ns_list}.")
    HAS_NSEC3 = info("The zone uses NSEC3 at {ns_list}.")
    EXPECTED_NSEC_NSEC3_MISSING = error("The zone has keys, but neither NSEC nor NSEC3, at {ns_list}.")
    INCONSISTENT_NSEC = error("Only one of two replies from {ns_list} shows the NSEC record.")
    INCONSISTENT_NSEC3 = error("Only one of NSEC3 and NSEC3PARAM comes from {ns_list}.")
    MIXED_NSEC_NSEC3 = error("The zone uses both NSEC and NSEC3 at {ns_list}.")
    INCONSISTENT_NSEC_NSEC3 = error("The zone uses NSEC at {ns_list_nsec}, but NSEC3 at {ns_list_nsec3}.")
    ERR_MULT_NSEC = error("Several NSEC records come from {ns_list}, where one is due.", RESIGN)
    ERR_MULT_NSEC3 = error("Several NSEC3 records come from {ns_list}, where one is due.", RESIGN)
    ERR_MULT_NSEC3PARAM = info("Several NSEC3PARAM records come from {ns_list}, as while the salt changes.")
    NONSTANDARD_NSEC_RESPONSE = notice(
        "{ns_list} answer the NSEC query with a denial that holds the record, as some on-line signers do.",
        "Nothing needs to be done: resolvers do not ask for NSEC records.",
        Party.SERVER,
    )
    NSEC3PARAM_MISMATCHES_APEX = error("At {ns_list}, another name than the apex owns NSEC3PARAM.", RESIGN)
    SERVER_NO_DNSSEC = error(
        "There are no keys at {ns_list}, though others have them.", SERVE_SIGNED, Party.SERVER
    )
    ZONE_NO_DNSSEC = notice("There are no keys at {ns_list}.", "Sign the zone.")
    ALGO_NOT_SUPPORTED_BY_ZM = notice(
        "Key {keytag} at {ns_list} signs with algorithm {algo_num} ({algo_mnemo}), which we cannot verify.",
        UNSUPPORTED_REMEDY,
    )

    @classmethod
    def all(cls) -> list[Tag]:
        return super().all() + NsecQuery.all() + ParamQuery.all() + NsecProof.all() + Nsec3Proof.all()


class Method(NamedTuple):
    """NSEC or NSEC3."""

    marker: RType[Any]  # the record at the apex that shows it
    marker_query: type[Query]
    several_markers: Tag
    misplaced_marker: Tag
    denial: RType[Nsec | Nsec3]
    proof: type[Proof]
    several_denials: Tag
    half_shown: Tag
    unlisted: tuple[int, int]  # types that its record for the apex may not list


WITH_NSEC = Method(
    marker=NSEC,
    marker_query=NsecQuery,
    several_markers=DS10.ERR_MULT_NSEC,
    misplaced_marker=NsecProof.MISMATCHES_APEX,
    denial=NSEC,
    proof=NsecProof,
    several_denials=DS10.ERR_MULT_NSEC,
    half_shown=DS10.INCONSISTENT_NSEC,
    unlisted=(NSEC3PARAM, NSEC3),
)
WITH_NSEC3 = Method(
    marker=NSEC3PARAM,
    marker_query=ParamQuery,
    several_markers=DS10.ERR_MULT_NSEC3PARAM,
    misplaced_marker=DS10.NSEC3PARAM_MISMATCHES_APEX,
    denial=NSEC3,
    proof=Nsec3Proof,
    several_denials=DS10.ERR_MULT_NSEC3,
    half_shown=DS10.INCONSISTENT_NSEC3,
    unlisted=(NSEC, NSEC3),
)


@check(
    "dnssec10",
    DS10,
    needs=[keys, nsec_and_nsec3param],
    when=is_signed,
    cites="RFC 4035 §3.1.3, RFC 5155 §7.2",
    reproduce=dig("NSEC") + "; " + dig("NSEC3PARAM"),
)
def denial_of_existence(found: Keys, pairs: list[Pair]) -> Observations:
    """All servers deny with NSEC, or all with NSEC3, in a record that is right and validly signed."""
    if keyless := found.keyless:
        yield (DS10.SERVER_NO_DNSSEC if found.holders else DS10.ZONE_NO_DNSSEC).among(keyless)
    else:
        require_keys(found)
    yield from _methods_in_use(pairs)
    proofs = []
    for pair in pairs:
        for method, own, other in (WITH_NSEC, pair.first, pair.second), (WITH_NSEC3, pair.second, pair.first):
            yield from _marker(method, own, pair)
            if _denials(method, other):
                proofs.append((method, other, pair))
        if _denials(WITH_NSEC, pair.first):
            yield DS10.NONSTANDARD_NSEC_RESPONSE.among(pair.servers)
            proofs.append((WITH_NSEC, pair.first, pair))
    yield from each_of(proofs, lambda proof: _proof(*proof))


def _denials(method: Method, reply: Reply) -> list[Nsec | Nsec3]:
    return reply.authority.of(method.denial) if reply.authoritative and not reply.answer else []


def _signs_of(method: Method, own: Reply, other: Reply) -> int:
    """How many of the two replies show the method."""
    marked = own.answer.of(method.marker) or (method is WITH_NSEC and _denials(method, own))
    return bool(own.authoritative and marked) + bool(_denials(method, other))


def _methods_in_use(pairs: list[Pair]) -> Observations:
    nsec: list[Server] = []
    nsec3: list[Server] = []
    mixed: list[Server] = []
    for servers, _, first, second in pairs:
        of_nsec, of_nsec3 = _signs_of(WITH_NSEC, first, second), _signs_of(WITH_NSEC3, second, first)
        if of_nsec and of_nsec3:
            mixed += servers
        elif of_nsec or of_nsec3:
            (nsec if of_nsec else nsec3).extend(servers)
            if of_nsec + of_nsec3 == 1:
                yield (WITH_NSEC if of_nsec else WITH_NSEC3).half_shown.among(servers)
        else:
            yield DS10.EXPECTED_NSEC_NSEC3_MISSING.among(servers)
    if mixed:
        yield DS10.MIXED_NSEC_NSEC3.among(mixed)
    if nsec and nsec3:
        yield DS10.INCONSISTENT_NSEC_NSEC3(ns_list_nsec=nsec, ns_list_nsec3=nsec3)
    elif (nsec or nsec3) and not mixed:
        yield (DS10.HAS_NSEC if nsec else DS10.HAS_NSEC3).among(nsec or nsec3)


def _marker(method: Method, reply: Reply, pair: Pair) -> Observations:
    if not reply.authoritative:
        yield method.marker_query.QUERY_RESPONSE_ERR.among(pair.servers)
    elif reply.answer:
        records = reply.answer.of(method.marker)
        if not records:
            yield method.marker_query.GIVES_ERR_ANSWER.among(pair.servers)
        elif len(records) > 1:
            yield method.several_markers.among(pair.servers)
        elif records[0].name != pair.keys.ring.zone:
            yield method.misplaced_marker.among(pair.servers)


def _proof(method: Method, reply: Reply, pair: Pair) -> Observations:
    zone, servers = pair.keys.ring.zone, pair.servers
    if not (soa := reply.authority.of(SOA)):
        yield method.proof.NODATA_MISSING_SOA.among(servers)
    elif soa[0].name != zone:
        yield method.proof.NODATA_WRONG_SOA.among(servers, domain=soa[0].name)
    record, *more = _denials(method, reply)
    if more:
        yield method.several_denials.among(servers)
    else:
        yield from each_of((_contents, _signatures), lambda judge: judge(method, record, reply, pair))


def _contents(method: Method, record: Nsec | Nsec3, reply: Reply, pair: Pair) -> Observations:
    zone = pair.keys.ring.zone
    if isinstance(record, Nsec3):
        for_apex = owner_hash(record, zone) == nsec3_hash(zone, record)
    else:
        for_apex = record.name == zone
    listed = [has_type(record.bitmap, rtype) for rtype in (SOA, NS, DNSKEY, RRSIG, method.marker)]
    if not for_apex:
        yield method.proof.MISMATCHES_APEX.among(pair.servers)
    elif _is_made_to_order(record, pair):
        return
    elif not all(listed) or any(has_type(record.bitmap, rtype) for rtype in method.unlisted):
        yield method.proof.ERR_TYPE_LIST.among(pair.servers)


def _is_made_to_order(record: Nsec | Nsec3, pair: Pair) -> bool:
    """An on-line signer lists whichever types suit the question (RFC 4470, RFC 9824)."""
    minimal = isinstance(record, Nsec) and record.next_name == child_of(record.name, "\\000")
    return minimal or bool(_denials(WITH_NSEC, pair.first))


def _signatures(method: Method, record: Nsec | Nsec3, reply: Reply, pair: Pair) -> Observations:
    ring, tags = pair.keys.ring, method.proof
    signed = rrset(reply.authority, method.denial, record.name)
    verdicts = verdicts_on(signed, ring)
    if not verdicts:
        yield tags.MISSING_SIGNATURE.among(pair.servers)
    elif any(verdict is not Verdict.VALID for verdict in verdicts):
        # Unlike in steps 35 and 40, a signature that we cannot verify may be the valid one.
        if min(verdicts) > Verdict.UNSUPPORTED:
            yield tags.NO_VERIFIED_SIGNATURE.among(pair.servers)
        faults = {
            Verdict.NO_KEY: tags.RRSIG_NO_DNSKEY,
            Verdict.EXPIRED: tags.RRSIG_EXPIRED,
            Verdict.NOT_YET_VALID: tags.RRSIG_NOT_YET_VALID,
            Verdict.INVALID: tags.RRSIG_VERIFY_ERROR,
            Verdict.UNSUPPORTED: DS10.ALGO_NOT_SUPPORTED_BY_ZM,
        }
        yield from signature_faults(signed, verdicts, faults, pair.servers, tags.SPARE_RRSIG)
