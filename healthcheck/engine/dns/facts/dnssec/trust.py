"""What a validating resolver makes of a lookup, with all its aliases (RFC 4035 §5)."""

from typing import Any, NamedTuple

from healthcheck.engine.dns.facts.dnssec.chain import Security, Trust, other_replies, trust_at
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.own_resolver import ASKED_OF_ALL
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Failure, Link
from healthcheck.engine.dns.wire.dnssec import Verdict
from healthcheck.engine.dns.wire.proof import Bogus, Proven, prove, signer_of
from healthcheck.engine.dns.wire.records import DS, RType
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT, parent_of

__all__ = ["Outcome", "Security", "judge_link", "resolution", "validate"]


class Outcome(NamedTuple):
    """A lookup's weakest link. BOGUS with no `failure`, `verdict` or `broken_chain` lacks a proof."""

    trust: Trust
    security: Security
    name: str
    failure: Failure | None = None
    verdict: Verdict | None = None  # on the signature that failed

    @property
    def broken_chain(self) -> bool:
        return self.trust.security is Security.BOGUS

    @property
    def invalid(self) -> bool:
        """Whether validation failed, as opposed to the lookup itself."""
        return self.security is Security.BOGUS and self.failure is None

    @property
    def fails(self) -> bool:
        """Whether the resolver answers SERVFAIL."""
        return self.security is Security.BOGUS or self.failure is not None


async def validate(zone: Zone, name: str, rtype: RType[Any]) -> Security:
    """The security of `lookup(zone, name, rtype, dnssec=True)`, whether it gives records or a denial.

    A lookup that fails is INSECURE in an unsigned zone, and BOGUS in a signed one whose servers all answer.
    Raises NotMeasured if we cannot tell.
    """
    outcome = await resolution(zone, name, rtype)
    if outcome.security is not Security.INSECURE:
        if not outcome.trust.anchored:
            raise NotMeasured(DnsReason.UNANCHORED)
        if outcome.failure is Failure.SILENT and not outcome.broken_chain:
            raise NotMeasured(DnsReason.LOOKUP_FAILED(type=rtype.name))
    return outcome.security


async def resolution(zone: Zone, name: str, rtype: RType[Any]) -> Outcome:
    if zone.combines and name == zone.name and rtype in ASKED_OF_ALL:
        trust = await trust_at(zone, name)
        if trust.security is Security.INSECURE:  # the reply without signatures will do, and is at hand
            answer = await lookup(zone, name, rtype)
            if not (answer.failure or answer.aliases):
                return Outcome(trust, trust.security, name)
    answer, outcomes = await lookup(zone, name, rtype, dnssec=True), []
    if answer.failure is Failure.BAD_NAME:
        return Outcome(Trust(Security.INSECURE, ROOT), Security.INSECURE, name, answer.failure)
    for link in answer.links:
        outcome = await judge_link(zone, link, rtype)
        if outcome.security is Security.BOGUS and not outcome.broken_chain and link.reply.received:
            for reply in await other_replies(zone, link, rtype):
                other = await judge_link(zone, link._replace(reply=reply), rtype)
                outcome = min(outcome, other, key=_weakness)
        if outcome.security is Security.BOGUS and link.reply.received:
            return outcome
        outcomes.append(outcome)
    weakest = max(reversed(outcomes), key=_weakness)
    return weakest._replace(name=outcomes[-1].name, failure=answer.failure) if answer.failure else weakest


def _weakness(outcome: Outcome) -> Security:
    return outcome.security


async def judge_link(zone: Zone, link: Link, rtype: RType[Any]) -> Outcome:
    name, reply = link.name, link.reply
    trust = await trust_at(zone, link.zone)
    if trust.security is Security.SECURE:
        # The same server may hold a zone further down, with other keys or none.
        signer = signer_of(reply, name, rtype)
        if signer is None:
            trust = await _lowest_trust(zone, trust, parent_of(name) if rtype == DS else name)
        elif len(signer) > len(trust.zone):
            trust = await trust_at(zone, signer)
    if trust.security is not Security.SECURE:
        return Outcome(trust, trust.security, name)
    try:
        proof = prove(await trust.ring(zone), reply, name, rtype)
    except Bogus as fault:
        return Outcome(trust, Security.BOGUS, name, verdict=fault.verdict)
    return Outcome(trust, Security.INSECURE if proof is Proven.UNSIGNED else Security.SECURE, name)


async def _lowest_trust(zone: Zone, known: Trust, name: str) -> Trust:
    """Data without a signature is bogus in the known zone, unless an unsigned one is proven below it."""
    lowest = await trust_at(zone, name)
    return known if lowest.security is Security.BOGUS and lowest.zone == known.zone else lowest
