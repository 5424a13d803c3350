"""dnssec22: the signatures on the addresses of name servers inside the domain."""

from healthcheck.engine.checks.causes.dnssec import (
    BOGUS,
    EARLY_SIGNATURES,
    EXPIRED_SIGNATURES,
    FALSE_SIGNATURES,
    MISSING_SIGNATURES,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info
from healthcheck.engine.dns.facts.dnssec.chain import Security, own_trust
from healthcheck.engine.dns.facts.dnssec.replies import is_signed
from healthcheck.engine.dns.facts.dnssec.trust import Outcome, resolution
from healthcheck.engine.dns.facts.servers import all_servers
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.dnssec import Verdict
from healthcheck.engine.dns.wire.records import AAAA, A
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.names import ROOT, is_within

MOST_NAMES = 13
VALIDATE_ADDRESS = "delv +cd {nsname} A"


class DS22(Tags, prefix="DS22_NS_ADDRESS_", cause=FALSE_SIGNATURES):
    VALIDATES = info("The address of the name server {nsname} validates.")
    INSECURE = info("The name server {nsname} lies in an unsigned zone below the domain.")
    CHAIN_BROKEN = error(
        "The name server {nsname} lies in the zone {signer}, where the chain of trust breaks.",
        title="The chain of trust to a name server's address is broken",
        cause=BOGUS,
        command=VALIDATE_ADDRESS,
    )
    UNSIGNED = error(
        "The address of the name server {nsname} lacks its signature or proof.",
        title="A name server's address is not signed",
        cause=MISSING_SIGNATURES,
        command=VALIDATE_ADDRESS,
    )
    RRSIG_EXPIRED = error(
        "The signature on the address of the name server {nsname} has expired.",
        title="The signature on a name server's address has expired",
        cause=EXPIRED_SIGNATURES,
        command=VALIDATE_ADDRESS,
    )
    RRSIG_NOT_YET_VALID = error(
        "The signature on the address of the name server {nsname} is not yet valid.",
        title="The signature on a name server's address is not yet valid",
        cause=EARLY_SIGNATURES,
        command=VALIDATE_ADDRESS,
    )
    RRSIG_NOT_VALID_BY_DNSKEY = error(
        "No key that the chain of trust leads to has validly signed the address of the name server {nsname}.",
        title="The signature on a name server's address is bogus",
        command=VALIDATE_ADDRESS,
    )


FAULTS: dict[Verdict | None, Tag] = {
    None: DS22.UNSIGNED,
    Verdict.MISSING: DS22.UNSIGNED,
    Verdict.EXPIRED: DS22.RRSIG_EXPIRED,
    Verdict.NOT_YET_VALID: DS22.RRSIG_NOT_YET_VALID,
    Verdict.INVALID: DS22.RRSIG_NOT_VALID_BY_DNSKEY,
    Verdict.NO_KEY: DS22.RRSIG_NOT_VALID_BY_DNSKEY,
}


async def address_outcomes(zone: Zone) -> dict[str, Outcome]:
    """What a validating resolver makes of each name's A records, or of its AAAA if it has only those."""
    hosts = (await zone.get(all_servers)).hosts
    inside = sorted(name for name, addresses in hosts.items() if addresses and is_within(name, zone.name))
    if not inside or zone.name == ROOT or (await zone.get(own_trust)).security is not Security.SECURE:
        return {}
    started = {
        name: zone.start(resolution(zone, name, AAAA if all(map(is_ipv6, hosts[name])) else A))
        for name in inside[:MOST_NAMES]
    }
    return {name: await outcome for name, outcome in started.items()}


@check(
    "dnssec22",
    DS22,
    area="dnssec",
    version=1,
    needs=[address_outcomes],
    when=is_signed,
    cites="RFC 4035 §2.2, §5.3",
    reproduce="delv +cd {host} A",
)
def addresses_validate(outcomes: dict[str, Outcome]) -> Observations:
    """The addresses of the name servers inside the domain validate."""
    answered = {name: outcome for name, outcome in outcomes.items() if not outcome.failure}
    if not answered:
        raise Inapplicable
    for name, outcome in answered.items():
        if outcome.broken_chain:
            yield DS22.CHAIN_BROKEN(nsname=name, signer=outcome.trust.zone)
        elif outcome.invalid:
            yield FAULTS[outcome.verdict](nsname=name)
        else:
            yield (DS22.VALIDATES if outcome.security is Security.SECURE else DS22.INSECURE)(nsname=name)
