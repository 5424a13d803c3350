"""dnssec24: the signals that authenticate a request for a first DS."""

from healthcheck.engine.checks.causes.dnssec import BROKEN_SIGNAL, UNAUTHENTICATED_CDS
from healthcheck.engine.checks.dnssec.common import DIG_CDS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import is_signed
from healthcheck.engine.dns.facts.dnssec.signals import Signal, signal_name, signals

DIG_SIGNAL = f"delv +cd {signal_name('{domain}', '{nsname}')} CDS"


class DS24(Tags, prefix="DS24_", cause=BROKEN_SIGNAL):
    BOOTSTRAP_READY = info("Every name server outside the domain vouches for its CDS and CDNSKEY records.")
    SIGNAL_VALIDATED = info("The signal under {nsname} validates, and equals the zone's own records.")
    NO_SIGNAL = notice(
        "The zone asks for a first DS, but no name server has a bootstrapping signal for it.",
        title="There is no bootstrapping signal",
        cause=UNAUTHENTICATED_CDS,
    )
    ONLY_IN_DOMAIN_NS = notice(
        "The zone asks for a first DS, but has no name server outside itself that could vouch for that.",
        title="No name server can carry a bootstrapping signal",
        cause=UNAUTHENTICATED_CDS,
    )
    SIGNAL_NAME_TOO_LONG = notice(
        "The name of the signal under {nsname} would be longer than DNS allows.",
        title="A bootstrapping signal's name is too long",
        cause=UNAUTHENTICATED_CDS,
    )
    SIGNAL_ZONE_UNREACHABLE = notice(
        "The lookup of the signal under {nsname} fails.",
        title="The lookup of a bootstrapping signal fails",
        cause=UNAUTHENTICATED_CDS,
        command=DIG_SIGNAL,
    )
    SIGNAL_MISSING = warning(
        "There is no signal under {nsname}, though another name server has one.",
        title="A name server lacks its bootstrapping signal",
        command=DIG_SIGNAL,
    )
    SIGNAL_AT_ZONE_CUT = warning(
        "The signal under {nsname} is the apex of a zone, where CDS records mean something else.",
        title="A bootstrapping signal stands at a zone cut",
        command=DIG_SIGNAL,
    )
    SIGNAL_ZONE_INSECURE = warning(
        "No chain of trust leads to the signal under {nsname}.",
        title="A bootstrapping signal is in an insecure zone",
        command=DIG_SIGNAL,
    )
    SIGNAL_CHAIN_BROKEN = warning(
        "The signal under {nsname} does not validate.",
        title="A bootstrapping signal is bogus",
        command=DIG_SIGNAL,
    )
    SIGNAL_MISMATCH = warning(
        "The signal under {nsname} differs from the zone's own CDS or CDNSKEY records.",
        title="A bootstrapping signal differs from the zone's records",
        command=DIG_SIGNAL,
    )


VERDICTS = {
    Signal.VALID: DS24.SIGNAL_VALIDATED,
    Signal.ABSENT: DS24.SIGNAL_MISSING,
    Signal.TOO_LONG: DS24.SIGNAL_NAME_TOO_LONG,
    Signal.UNREACHABLE: DS24.SIGNAL_ZONE_UNREACHABLE,
    Signal.AT_ZONE_CUT: DS24.SIGNAL_AT_ZONE_CUT,
    Signal.INSECURE: DS24.SIGNAL_ZONE_INSECURE,
    Signal.BOGUS: DS24.SIGNAL_CHAIN_BROKEN,
    Signal.MISMATCH: DS24.SIGNAL_MISMATCH,
}


@check(
    "dnssec24",
    DS24,
    area="dnssec",
    version=1,
    needs=[signals],
    when=is_signed,
    cites="RFC 9615 §4",
    reproduce=DIG_CDS,
)
def bootstrapping(found: dict[str, Signal] | None) -> Observations:
    """A zone that asks for its first DS has that request signed under each of its name servers."""
    if found is None:
        raise Inapplicable
    seen = set(found.values())
    published = seen - {Signal.ABSENT, Signal.TOO_LONG, Signal.UNREACHABLE}
    for host, signal in found.items():
        yield VERDICTS[signal](nsname=host) if published or signal is not Signal.ABSENT else DS24.NO_SIGNAL()
    if not found:
        yield DS24.ONLY_IN_DOMAIN_NS()
    elif seen == {Signal.VALID}:
        yield DS24.BOOTSTRAP_READY()
