"""zone50: whether resolvers get an answer at all. dnssec50 judges its signatures."""

from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.dns.facts.common_lookups import CommonLookup, common_lookups, require_measured
from healthcheck.engine.dns.facts.servers import apex
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.model.catalogue import Party
from healthcheck.names import is_within

ANSWER_ALL = (
    "Make the server, and any load balancer or firewall in front of it, answer for every name and type."
)


class Z50(Tags, prefix="Z50_", party=Party.SERVER, remedy=ANSWER_ALL):
    ANSWERED = info("Every lookup gets an answer or a denial.")
    LOOKUP_FAILS = error("No server gives a usable reply to {rrtype} for {query_name}.")
    LOOKUP_FAILS_AT_SOME = warning("No usable reply to {rrtype} for {query_name} comes from {ns_list}.")
    TARGET_FAILS = error(
        "{query_name} is an alias of {target}, for which no server gives a usable reply.",
        "Point the alias at a name that works, or remove it.",
        Party.ZONE,
    )
    ALIAS_LOOP = error(
        "The aliases that begin at {query_name} never end.",
        "Make the CNAME records lead to data.",
        Party.ZONE,
    )


@check(
    "zone50",
    Z50,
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
