"""dnssec21 and dnssec50: validation as a resolver does it, where one good signature is enough."""

from healthcheck.engine.checks.causes.dnssec import (
    BOGUS,
    BOGUS_PARENT,
    BOGUS_TARGET,
    BROKEN_DENIAL,
    EARLY_SIGNATURES,
    EXPIRED_SIGNATURES,
    FALSE_SIGNATURES,
    MISSING_SIGNATURES,
)
from healthcheck.engine.checks.dnssec.common import (
    DIG_DS,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observation, Observations, Tag, Tags, error, info
from healthcheck.engine.dns.facts.common_lookups import CommonLookup, common_lookups, require_measured
from healthcheck.engine.dns.facts.dnssec.chain import (
    DsProof,
    Security,
    Trust,
    ds_proofs,
    own_trust,
    parent_trust,
)
from healthcheck.engine.dns.facts.dnssec.trust import Outcome
from healthcheck.engine.dns.facts.servers import apex
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.dnssec import Verdict
from healthcheck.engine.dns.wire.records import DS

DIG_ANSWER = "dig @{address} {query_name} {rrtype} +norecurse +dnssec +multiline"
VALIDATE_ANSWER = "delv +cd {query_name} {rrtype}"


class DS21(Tags, prefix="DS21_", cause=BOGUS_PARENT):
    DS_RRSIG_VERIFIED = info("The DS is validly signed at {ns_ip_list}.")
    NO_DS_RRSIG = error("The DS has no signature at {ns_ip_list}.", title="The DS has no signature")
    DS_RRSIG_EXPIRED = error(
        "The parent's signature on the DS has expired at {ns_ip_list}.",
        title="The parent's signature on the DS has expired",
    )
    DS_RRSIG_NOT_YET_VALID = error(
        "The parent's signature on the DS is not yet valid at {ns_ip_list}.",
        title="The parent's signature on the DS is not yet valid",
    )
    DS_RRSIG_NOT_VALID_BY_DNSKEY = error(
        "The parent's signature on the DS is bogus at {ns_ip_list}.",
        title="The parent's signature on the DS is bogus",
        command="delv +cd {domain} DS",
    )
    NO_DNSKEY_FOR_DS_RRSIG = error(
        "The DS at {ns_ip_list} is signed with a key that the parent lacks.",
        title="The DS is signed with a key that the parent lacks",
    )
    NO_DS_UNPROVEN = error(
        "The parent is signed, but {ns_ip_list} cannot prove that the domain has no DS.",
        title="The parent cannot prove that there is no DS",
    )
    CHAIN_BROKEN_ABOVE = error(
        "The chain of trust breaks at {zone}, so validating resolvers cannot reach the domain.",
        title="The chain of trust breaks above the domain",
        command="delv +cd {zone} DNSKEY",
    )


DS_FAULTS: dict[Verdict | None, Tag] = {
    Verdict.MISSING: DS21.NO_DS_RRSIG,
    Verdict.EXPIRED: DS21.DS_RRSIG_EXPIRED,
    Verdict.NOT_YET_VALID: DS21.DS_RRSIG_NOT_YET_VALID,
    Verdict.INVALID: DS21.DS_RRSIG_NOT_VALID_BY_DNSKEY,
    Verdict.NO_KEY: DS21.NO_DNSKEY_FOR_DS_RRSIG,
}


@check(
    "dnssec21",
    DS21,
    area="dnssec",
    version=1,
    needs=[parent_trust, ds_proofs],
    cites="RFC 4035 §5.2",
    reproduce=DIG_DS,
)
def parent_vouches(trust: Trust | None, proofs: list[DsProof]) -> Observations:
    """A signed parent has validly signed the domain's DS, or proves that there is none."""
    if trust and trust.security is Security.BOGUS:
        yield DS21.CHAIN_BROKEN_ABOVE(zone=trust.zone)
    elif not proofs:
        raise Inapplicable
    for (servers, _, records), fault in proofs:
        if fault:
            yield (DS_FAULTS[fault.verdict] if fault.rtype == DS else DS21.NO_DS_UNPROVEN).among(servers)
        elif records:
            yield DS21.DS_RRSIG_VERIFIED.among(servers)


class Answer(Tags, prefix="DS50_", cause=FALSE_SIGNATURES):
    RRSIG_MISSING = error(
        "The answer to {rrtype} for {query_name} lacks a signature at {ns_list}.",
        title="An answer lacks a signature",
        cause=MISSING_SIGNATURES,
        command=DIG_ANSWER,
    )
    RRSIG_EXPIRED = error(
        "A signature in the answer to {rrtype} for {query_name} has expired at {ns_list}.",
        title="An answer's signature has expired",
        cause=EXPIRED_SIGNATURES,
        command=DIG_ANSWER,
    )
    RRSIG_NOT_YET_VALID = error(
        "A signature in the answer to {rrtype} for {query_name} is not yet valid at {ns_list}.",
        title="An answer's signature is not yet valid",
        cause=EARLY_SIGNATURES,
        command=DIG_ANSWER,
    )
    RRSIG_NOT_VALID = error(
        "A signature in the answer to {rrtype} for {query_name} is bogus at {ns_list}.",
        title="An answer's signature is bogus",
        command=VALIDATE_ANSWER,
    )
    RRSIG_NO_DNSKEY = error(
        "The answer to {rrtype} for {query_name} is signed by a key that is missing at {ns_list}.",
        title="An answer is signed by a missing key",
        command=VALIDATE_ANSWER,
    )


class DS50(Tags, prefix="DS50_"):
    VALIDATES = info("Every answer and denial that was looked up validates.")
    KEYS_UNTRUSTED = error(
        "No server has keys that the DS leads to, so validating resolvers cannot reach the domain.",
        title="The DS leads to no valid keys",
        cause=BOGUS,
    )
    DENIAL_UNPROVEN = error(
        "What {ns_list} say of {rrtype} for {query_name} lacks the NSEC or NSEC3 records to prove it.",
        title="A denial lacks its NSEC or NSEC3 proof",
        cause=BROKEN_DENIAL,
        command=VALIDATE_ANSWER,
    )
    TARGET_BOGUS = error(
        "{rrtype} for {query_name} depends on {target} in the zone {zone}, where it does not validate.",
        title="An alias leads to a bogus name in another zone",
        cause=BOGUS_TARGET,
    )

    @classmethod
    def all(cls) -> list[Tag]:
        return super().all() + Answer.all()


SIGNATURE_FAULTS: dict[Verdict | None, Tag] = {
    Verdict.MISSING: Answer.RRSIG_MISSING,
    Verdict.EXPIRED: Answer.RRSIG_EXPIRED,
    Verdict.NOT_YET_VALID: Answer.RRSIG_NOT_YET_VALID,
    Verdict.INVALID: Answer.RRSIG_NOT_VALID,
    Verdict.NO_KEY: Answer.RRSIG_NO_DNSKEY,
    None: DS50.DENIAL_UNPROVEN,
}


@check(
    "dnssec50",
    DS50,
    area="dnssec",
    version=1,
    needs=[apex, own_trust, common_lookups],
    cites="RFC 4035 §5.3, §5.4, RFC 5155 §8",
    reproduce="delv +cd {domain} A",
)
def answers_validate(name: str, trust: Trust, tried: list[CommonLookup]) -> Observations:
    """The apex's A, AAAA, MX and TXT, `www` and `_dmarc` validate, with all their aliases and denials."""
    if trust.security is Security.BOGUS:
        if trust.zone != name:  # dnssec21 reports it
            raise Inapplicable
        yield DS50.KEYS_UNTRUSTED()
        return
    faults = [
        _fault(name, common, servers, outcome)
        for common in tried
        for servers, outcome in common.attempts
        if outcome.invalid
    ]
    yield from faults
    require_measured(tried)
    if not faults:
        if trust.security is Security.INSECURE or not tried:
            raise Inapplicable
        yield DS50.VALIDATES()


def _fault(domain: str, common: CommonLookup, servers: list[Server], outcome: Outcome) -> Observation:
    rrtype = common.rtype.name
    if outcome.trust.zone != domain or not servers:
        return DS50.TARGET_BOGUS(
            query_name=common.name, rrtype=rrtype, target=outcome.name, zone=outcome.trust.zone
        )
    return SIGNATURE_FAULTS[outcome.verdict].among(servers, query_name=outcome.name, rrtype=rrtype)
