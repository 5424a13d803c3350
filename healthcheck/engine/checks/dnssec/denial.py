"""dnssec10: the zone's proof that a type does not exist at its apex.

A zone with NSEC has an NSEC record and denies NSEC3PARAM with it. A zone with NSEC3 does the opposite.
"""

from typing import Any, NamedTuple

from healthcheck.engine.checks.causes.dnssec import (
    BOGUS,
    BROKEN_DENIAL,
    EARLY_SIGNATURES,
    EXPIRED_SIGNATURES,
    FALSE_SIGNATURES,
    MISSING_SIGNATURES,
    ONLINE_SIGNER,
    SPARE_SIGNATURES,
    UNSIGNED,
    UNSIGNED_SERVER,
    UNVERIFIED_ALGORITHM,
)
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.dnssec.common import (
    dig,
    each_of,
    require_keys,
    signature_faults,
    validate,
    verdicts_on,
)
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import Keys, Pair, is_signed, keys, nsec_and_nsec3param
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.denial import has_type, is_for_apex, is_minimal
from healthcheck.engine.dns.wire.dnssec import Verdict, rrset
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


class Query(Tags, cause=FAILED_QUERIES):
    QUERY_RESPONSE_ERR = error(
        "The $term query gets silence or an error from {ns_list}.", title="The $term query fails"
    )
    GIVES_ERR_ANSWER = error(
        "The $term query gets records of another type from {ns_list}.",
        title="The $term query gets records of another type",
    )


class NsecQuery(Query, prefix="DS10_NSEC_", term="NSEC"): ...


class ParamQuery(Query, prefix="DS10_NSEC3PARAM_", term="NSEC3PARAM"): ...


class Proof(Tags, cause=BROKEN_DENIAL):
    NODATA_MISSING_SOA = error(
        "At {ns_list}, no SOA comes with the $term record.", title="A denial with $term lacks the SOA record"
    )
    NODATA_WRONG_SOA = error(
        "At {ns_list}, the SOA of {domain} comes with the $term record.",
        title="A denial with $term has another zone's SOA record",
    )
    MISMATCHES_APEX = error(
        "At {ns_list}, another name than the apex owns the $term record.",
        title="The apex's $term record has the wrong owner",
    )
    ERR_TYPE_LIST = error(
        "At {ns_list}, the $term record lists the wrong types.",
        title="The apex's $term record lists the wrong types",
    )
    MISSING_SIGNATURE = error(
        "At {ns_list}, the $term record has no signature.",
        title="The $term record has no signature",
        cause=MISSING_SIGNATURES,
    )
    NO_VERIFIED_SIGNATURE = error(
        "At {ns_list}, the $term record has no valid signature.",
        title="The $term record has no valid signature",
        cause=BOGUS,
    )
    RRSIG_NO_DNSKEY = warning(
        "The $term record is signed by key {keytag}, which is missing at {ns_list}.",
        title="The $term record is signed by a missing key",
        cause=FALSE_SIGNATURES,
    )
    RRSIG_EXPIRED = error(
        "The signature of key {keytag} on the $term record has expired at {ns_list}.",
        title="The signature on the $term record has expired",
        cause=EXPIRED_SIGNATURES,
    )
    RRSIG_NOT_YET_VALID = error(
        "The signature of key {keytag} on the $term record is not yet valid at {ns_list}.",
        title="The signature on the $term record is not yet valid",
        cause=EARLY_SIGNATURES,
    )
    RRSIG_VERIFY_ERROR = error(
        "The signature of key {keytag} on the $term record is bogus at {ns_list}.",
        title="The signature on the $term record is bogus",
        cause=FALSE_SIGNATURES,
        command=validate("NSEC"),
    )
    SPARE_RRSIG = notice(
        "At {ns_list}, key {keytag} has a useless signature beside a valid one on the $term record.",
        title="The $term record has a useless signature beside a valid one",
        cause=SPARE_SIGNATURES,
    )


class NsecProof(Proof, prefix="DS10_NSEC_", term="NSEC"): ...


class Nsec3Proof(Proof, prefix="DS10_NSEC3_", term="NSEC3"): ...


class DS10(Tags, prefix="DS10_", cause=BROKEN_DENIAL):
    HAS_NSEC = info("The zone uses NSEC at {ns_list}.")
    HAS_NSEC3 = info("The zone uses NSEC3 at {ns_list}.")
    EXPECTED_NSEC_NSEC3_MISSING = error(
        "The zone has keys, but neither NSEC nor NSEC3, at {ns_list}.",
        title="The zone has neither NSEC nor NSEC3",
    )
    INCONSISTENT_NSEC = error(
        "Only one of two replies from {ns_list} shows the NSEC record.",
        title="A name server shows the NSEC record only at times",
    )
    INCONSISTENT_NSEC3 = error(
        "Only one of NSEC3 and NSEC3PARAM comes from {ns_list}.",
        title="A name server gives only one of NSEC3 and NSEC3PARAM",
    )
    MIXED_NSEC_NSEC3 = error(
        "The zone uses both NSEC and NSEC3 at {ns_list}.", title="The zone uses both NSEC and NSEC3"
    )
    INCONSISTENT_NSEC_NSEC3 = error(
        "The zone uses NSEC at {ns_list_nsec}, but NSEC3 at {ns_list_nsec3}.",
        title="Some name servers use NSEC and others NSEC3",
        cause=ZONES_DIFFER,
        command=ask_each("NSEC3PARAM"),
    )
    ERR_MULT_NSEC = error(
        "Several NSEC records come from {ns_list}, where one is due.",
        title="The apex has several NSEC records",
    )
    ERR_MULT_NSEC3 = error(
        "Several NSEC3 records come from {ns_list}, where one is due.",
        title="The apex has several NSEC3 records",
    )
    ERR_MULT_NSEC3PARAM = info("Several NSEC3PARAM records come from {ns_list}, as while the salt changes.")
    NONSTANDARD_NSEC_RESPONSE = notice(
        "{ns_list} answer the NSEC query with a denial that holds the record, as some on-line signers do.",
        title="The NSEC query is answered with a denial",
        cause=ONLINE_SIGNER,
    )
    NSEC3PARAM_MISMATCHES_APEX = error(
        "At {ns_list}, another name than the apex owns NSEC3PARAM.",
        title="The NSEC3PARAM record has the wrong owner",
    )
    SERVER_NO_DNSSEC = error(
        "There are no keys at {ns_list}, though others have them.",
        title="A name server lacks the keys that others have",
        cause=UNSIGNED_SERVER,
    )
    ZONE_NO_DNSSEC = notice("There are no keys at {ns_list}.", title="The zone has no keys", cause=UNSIGNED)
    ALGO_NOT_SUPPORTED_BY_ZM = notice(
        "Key {keytag} at {ns_list} signs with algorithm {algo_num} ({algo_mnemo}), which we cannot verify.",
        title="Denials are signed with an algorithm that we cannot verify",
        cause=UNVERIFIED_ALGORITHM,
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
    area="dnssec",
    version=1,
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
    listed = [has_type(record.bitmap, rtype) for rtype in (SOA, NS, DNSKEY, RRSIG, method.marker)]
    if not is_for_apex(record, zone):
        yield method.proof.MISMATCHES_APEX.among(pair.servers)
    elif _is_made_to_order(record, pair):
        return
    elif not all(listed) or any(has_type(record.bitmap, rtype) for rtype in method.unlisted):
        yield method.proof.ERR_TYPE_LIST.among(pair.servers)


def _is_made_to_order(record: Nsec | Nsec3, pair: Pair) -> bool:
    """An on-line signer lists whichever types suit the question (RFC 4470, RFC 9824)."""
    return is_minimal(record) or bool(_denials(WITH_NSEC, pair.first))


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
