"""dnssec51: signatures that their signer should have renewed by now."""

from time import gmtime, strftime

from healthcheck.engine.checks.causes.dnssec import EXPIRING_SIGNATURES
from healthcheck.engine.checks.dnssec.common import dig
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, warning
from healthcheck.engine.dns.facts.dnssec.published import Signed, last_to_expire, zone_signatures
from healthcheck.engine.dns.facts.dnssec.replies import is_signed
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.dnssec import seconds_between

DAY = 86400
LATEST_RENEWAL = 0.1  # of a signature's lifetime. Knot's default is just above it, and others' far above
LONGEST_WINDOW = 7 * DAY


class DS51(Tags, prefix="DS51_", cause=EXPIRING_SIGNATURES):
    RENEWAL_OVERDUE = warning(
        "The signature on {rrtype}, made to last {days} days, expires at {date} at {ns_list}.",
        title="A signature is overdue for renewal",
        command=dig("{rrtype}"),
    )


async def expiry_days(zone: Zone) -> float | None:
    return zone.network.settings.checks.expiry_days


@check(
    "dnssec51",
    DS51,
    area="dnssec",
    version=1,
    needs=[zone_signatures, expiry_days],
    when=is_signed,
    cites="RFC 6781 §4.4.2",
    reproduce=dig("SOA"),
)
def renewed_in_time(signed: list[Signed], days: float | None) -> Observations:
    """Signatures have a tenth of their lifetime or a week left, or else `checks.expiry_days` if it is set."""
    if not signed:
        raise Inapplicable
    for pair, rtype, signatures in signed:
        now = pair.keys.ring.verifier.now
        last = last_to_expire(signatures, now)
        left, life = seconds_between(now, last.expiration), seconds_between(last.inception, last.expiration)
        if 0 <= left < (min(life * LATEST_RENEWAL, LONGEST_WINDOW) if days is None else days * DAY):
            date = strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(now + left))
            yield DS51.RENEWAL_OVERDUE.among(
                pair.servers, rrtype=rtype.name, days=round(life / DAY), date=date
            )
