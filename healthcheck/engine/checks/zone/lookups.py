"""zone50: whether resolvers get an answer at all. dnssec50 judges its signatures."""

from healthcheck.engine.checks.causes.servers import FAILED_QUERIES
from healthcheck.engine.checks.causes.zone import BROKEN_ALIAS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.dns.facts.common_lookups import CommonLookup, common_lookups, require_measured
from healthcheck.engine.dns.facts.servers import apex
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.names import is_within

DIG_LOOKUP = "dig @{address} {query_name} {rrtype} +norecurse +dnssec"


class Z50(Tags, prefix="Z50_", cause=FAILED_QUERIES):
    ANSWERED = info("Every lookup gets an answer or a denial.")
    LOOKUP_FAILS = error(
        "No server gives a usable reply to {rrtype} for {query_name}.",
        title="A common lookup fails at every name server",
        command=DIG_LOOKUP,
    )
    LOOKUP_FAILS_AT_SOME = warning(
        "No usable reply to {rrtype} for {query_name} comes from {ns_list}.",
        title="A common lookup fails at some name servers",
        command=DIG_LOOKUP,
    )
    TARGET_FAILS = error(
        "{query_name} is an alias of {target}, for which no server gives a usable reply.",
        title="An alias points to a name that does not resolve",
        cause=BROKEN_ALIAS,
    )
    ALIAS_LOOP = error(
        "The aliases that begin at {query_name} never end.", title="Aliases form a loop", cause=BROKEN_ALIAS
    )


@check(
    "zone50",
    Z50,
    area="zone",
    version=1,
    needs=[apex, common_lookups],
    cites="RFC 1034 §5.3.3, RFC 8906 §3.1",
    reproduce="dig +cd {domain} A {domain} MX www.{domain} A _dmarc.{domain} TXT",
)
def lookups_answered(name: str, tried: list[CommonLookup]) -> Observations:
    """Resolvers get an answer or a denial for the apex's A, AAAA, MX and TXT, `www` and `_dmarc`."""
    faults = []
    for common in tried:
        for servers, outcome in common.attempts:
            if outcome.failure is Failure.LOOP:
                faults.append(Z50.ALIAS_LOOP(query_name=common.name))
            elif outcome.failure and not is_within(outcome.name, name):
                faults.append(Z50.TARGET_FAILS(query_name=common.name, target=outcome.name))
            elif outcome.failure and common.fails:
                faults.append(Z50.LOOKUP_FAILS(query_name=common.name, rrtype=common.rtype.name))
            elif outcome.failure and servers and common.name != name:  # other cases report the apex
                faults.append(
                    Z50.LOOKUP_FAILS_AT_SOME.among(servers, query_name=common.name, rrtype=common.rtype.name)
                )
    yield from faults
    require_measured(tried)
    if not tried or any(outcome.broken_chain for common in tried for _, outcome in common.attempts):
        raise Inapplicable
    if not faults:
        yield Z50.ANSWERED()
