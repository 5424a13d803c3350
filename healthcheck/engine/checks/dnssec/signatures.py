"""dnssec04, dnssec08, dnssec09 and dnssec13: the signatures at the apex."""

from collections.abc import Mapping
from time import gmtime, strftime

from healthcheck.engine.checks.causes.dnssec import (
    EARLY_SIGNATURES,
    EXPIRED_SIGNATURES,
    EXPIRING_SIGNATURES,
    FALSE_SIGNATURES,
    LONG_SIGNATURES,
    MISSING_SIGNATURES,
    SPARE_SIGNATURES,
    UNUSED_ALGORITHM,
    UNVERIFIED_ALGORITHM,
)
from healthcheck.engine.checks.dnssec.common import (
    DIG_DNSKEY,
    algorithm_args,
    dig,
    each_of,
    require_keys,
    signature_faults,
    validate,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import KeyReply, Keys, Pair, is_signed, keys, soa_and_ns
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.dnssec import ENTRY_POINT, RRset, Verdict, rrset, seconds_between
from healthcheck.engine.dns.wire.keyring import Keyring
from healthcheck.engine.dns.wire.records import DNSKEY, NS, SOA, Rrsig

SHORTEST_LIFE, LONGEST_LIFE = 12 * 3600, 180 * 86400


class DS04(Tags, cause=LONG_SIGNATURES):
    RRSIG_EXPIRATION = info("The signature of key {keytag} on {types} expires at {date}.")
    RRSIG_EXPIRED = error(
        "The signature of key {keytag} on {types} expired at {date}.",
        title="A signature has expired",
        cause=EXPIRED_SIGNATURES,
    )
    REMAINING_SHORT = warning(
        "The signature of key {keytag} on {types} has only {duration} seconds left.",
        title="A signature expires soon",
        cause=EXPIRING_SIGNATURES,
    )
    REMAINING_LONG = warning(
        "The signature of key {keytag} on {types} has {duration} seconds left, over 180 days.",
        title="A signature has over 180 days left",
    )
    DURATION_LONG = warning(
        "The signature of key {keytag} on {types} lasts {duration} seconds, over 180 days.",
        title="A signature lasts over 180 days",
    )
    DURATION_OK = debug("The signature of key {keytag} on {types} lasts {duration} seconds.")


@check(
    "dnssec04",
    DS04,
    area="dnssec",
    version=1,
    needs=[keys, soa_and_ns],
    when=is_signed,
    cites="RFC 6781 §4.4.2",
    reproduce=dig("SOA"),
)
def lifetimes(found: Keys, pairs: list[Pair]) -> Observations:
    """Signatures have at least 12 hours left, and last at most 180 days."""
    require_keys(found)
    now = found.holders[0].ring.verifier.now
    on_keys = [group.rrset.signatures for group in found.holders]
    on_soa = [pair.first.answer.signatures(SOA) for pair in pairs if pair.first.authoritative]
    for rtype, by_server in (DNSKEY, on_keys), (SOA, on_soa):
        signatures = next(filter(None, by_server), [])  # the specification asks one server
        current = [signature for signature in signatures if seconds_between(now, signature.expiration) >= 0]
        for signature in current or signatures:
            yield from _lifetime(signature, rtype.name, now)


def _lifetime(signature: Rrsig, rtype: str, now: int) -> Observations:
    left = seconds_between(now, signature.expiration)
    life = seconds_between(signature.inception, signature.expiration)
    which = {"keytag": signature.key_tag, "types": rtype}
    expiry = DS04.RRSIG_EXPIRED if left < 0 else DS04.RRSIG_EXPIRATION
    yield expiry(**which, date=strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(now + left)))
    if 0 <= left < SHORTEST_LIFE:
        yield DS04.REMAINING_SHORT(**which, duration=left)
    elif left > LONGEST_LIFE:
        yield DS04.REMAINING_LONG(**which, duration=left)
    if life > LONGEST_LIFE:
        yield DS04.DURATION_LONG(**which, duration=life)
    elif left >= SHORTEST_LIFE:
        yield DS04.DURATION_OK(**which, duration=life)


class Signed(Tags, cause=FALSE_SIGNATURES):
    MISSING_RRSIG_IN_RESPONSE = error(
        "The $term RRset has no signature at {ns_ip_list}.",
        title="The $term RRset has no signature",
        cause=MISSING_SIGNATURES,
    )
    NO_MATCHING_DNSKEY = error(
        "The $term RRset is signed by key {keytag}, which is missing at {ns_ip_list}.",
        title="The $term RRset is signed by a missing key",
    )
    RRSIG_NOT_VALID_BY_DNSKEY = error(
        "The signature of key {keytag} on the $term RRset is bogus at {ns_ip_list}.",
        title="The signature on the $term RRset is bogus",
        command=validate("$term"),
    )
    SPARE_RRSIG = notice(
        "At {ns_ip_list}, key {keytag} has a useless signature beside a valid one on the $term RRset.",
        title="The $term RRset has a useless signature beside a valid one",
        cause=SPARE_SIGNATURES,
    )
    ALGO_NOT_SUPPORTED_BY_ZM = notice(
        "At {ns_ip_list}, key {keytag} signs the $term RRset with algorithm {algo_num} ({algo_mnemo}), "
        "which we cannot verify.",
        title="We cannot verify the algorithm that signs the $term RRset",
        cause=UNVERIFIED_ALGORITHM,
    )

    @classmethod
    def by_verdict(cls, expired: Tag, not_yet_valid: Tag) -> dict[Verdict, Tag]:
        return {
            Verdict.MISSING: cls.MISSING_RRSIG_IN_RESPONSE,
            Verdict.NO_KEY: cls.NO_MATCHING_DNSKEY,
            Verdict.INVALID: cls.RRSIG_NOT_VALID_BY_DNSKEY,
            Verdict.UNSUPPORTED: cls.ALGO_NOT_SUPPORTED_BY_ZM,
            Verdict.EXPIRED: expired,
            Verdict.NOT_YET_VALID: not_yet_valid,
        }


class DS08(Signed, prefix="DS08_", term="DNSKEY"):
    DNSKEY_RRSIG_EXPIRED = error(
        "The signature of key {keytag} on the DNSKEY RRset has expired at {ns_ip_list}.",
        title="The signature on the DNSKEY RRset has expired",
        cause=EXPIRED_SIGNATURES,
    )
    DNSKEY_RRSIG_NOT_YET_VALID = error(
        "The signature of key {keytag} on the DNSKEY RRset is not yet valid at {ns_ip_list}.",
        title="The signature on the DNSKEY RRset is not yet valid",
        cause=EARLY_SIGNATURES,
    )


class DS09(Signed, prefix="DS09_", term="SOA"):
    SOA_RRSIG_EXPIRED = error(
        "The signature of key {keytag} on the SOA RRset has expired at {ns_ip_list}.",
        title="The signature on the SOA RRset has expired",
        cause=EXPIRED_SIGNATURES,
    )
    SOA_RRSIG_NOT_YET_VALID = error(
        "The signature of key {keytag} on the SOA RRset is not yet valid at {ns_ip_list}.",
        title="The signature on the SOA RRset is not yet valid",
        cause=EARLY_SIGNATURES,
    )


KEY_FAULTS = DS08.by_verdict(DS08.DNSKEY_RRSIG_EXPIRED, DS08.DNSKEY_RRSIG_NOT_YET_VALID)
SOA_FAULTS = DS09.by_verdict(DS09.SOA_RRSIG_EXPIRED, DS09.SOA_RRSIG_NOT_YET_VALID)


@check(
    "dnssec08",
    DS08,
    area="dnssec",
    version=1,
    needs=[keys],
    when=is_signed,
    cites="RFC 4035 §2.1, §2.2",
    reproduce=DIG_DNSKEY,
)
def keys_signed(found: Keys) -> Observations:
    """The keys have a valid signature, and no useless one."""

    def judge(group: KeyReply) -> Observations:
        ring, signed = group.ring, group.rrset
        # The signature of a zone-signing key does not make up for that of the key that the DS points to.
        by_entry_keys = [
            s for tag, key in ring.keys if key.flags & ENTRY_POINT for s in signed.by_tag.get(tag, ())
        ]
        enough = not by_entry_keys or ring.best(signed, by_entry_keys) is Verdict.VALID
        return _faults(ring, signed, KEY_FAULTS, group.servers, DS08.SPARE_RRSIG if enough else None)

    require_keys(found)
    return each_of(found.holders, judge)


@check(
    "dnssec09",
    DS09,
    area="dnssec",
    version=1,
    needs=[soa_and_ns],
    when=is_signed,
    cites="RFC 4035 §2.2",
    reproduce=dig("SOA"),
)
def soa_signed(pairs: list[Pair]) -> Observations:
    """The SOA record has a valid signature, and no useless one."""

    def judge(pair: Pair) -> Observations:
        ring = pair.keys.ring
        if pair.first.authoritative and (soa := rrset(pair.first.answer, SOA, ring.zone)).rdatas:
            yield from _faults(ring, soa, SOA_FAULTS, pair.servers, DS09.SPARE_RRSIG)

    if not pairs:
        raise Inapplicable
    return each_of(pairs, judge)


def _faults(
    ring: Keyring, records: RRset, tags: Mapping[Verdict, Tag], servers: list[Server], spare: Tag | None
) -> Observations:
    if not records.signatures:
        return [tags[Verdict.MISSING].among(servers)]
    return signature_faults(
        records, [ring.judge(records, s) for s in records.signatures], tags, servers, spare
    )


class DS13(Tags, prefix="DS13_ALGO_NOT_SIGNED_", cause=UNUSED_ALGORITHM):
    DNSKEY = warning(
        "Algorithm {algo_num} ({algo_mnemo}) has not signed the DNSKEY records at {ns_ip_list}.",
        title="An algorithm has not signed the DNSKEY records",
    )
    SOA = warning(
        "Algorithm {algo_num} ({algo_mnemo}) has not signed the SOA record at {ns_ip_list}.",
        title="An algorithm has not signed the SOA record",
        command=dig("SOA"),
    )
    NS = warning(
        "Algorithm {algo_num} ({algo_mnemo}) has not signed the NS records at {ns_ip_list}.",
        title="An algorithm has not signed the NS records",
        command=dig("NS"),
    )


@check(
    "dnssec13",
    DS13,
    area="dnssec",
    version=1,
    needs=[soa_and_ns],
    when=is_signed,
    cites="RFC 6840 §5.11",
    reproduce=DIG_DNSKEY,
)
def all_algorithms_sign(pairs: list[Pair]) -> Observations:
    """Every algorithm that has a key signs the DNSKEY, SOA and NS records."""
    if not pairs:
        raise Inapplicable
    for servers, group, soa, ns in pairs:
        zone, algorithms = group.ring.zone, {key.algorithm for _, key in group.ring.keys}
        for tag, rtype, reply in (DS13.DNSKEY, DNSKEY, group.reply), (DS13.SOA, SOA, soa), (DS13.NS, NS, ns):
            used = {signature.algorithm for signature in reply.answer.signatures(rtype, zone)}
            if not (reply.authoritative and used and reply.answer.of(rtype, zone)):
                break
            for algorithm in sorted(algorithms - used):
                yield tag.among(servers, **algorithm_args(algorithm))
