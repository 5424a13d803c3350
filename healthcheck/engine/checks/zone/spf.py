"""The SPF policy at the apex, as each server gives it."""

from healthcheck.engine.checks.causes.records import INVALID_SPF, NO_SPF
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.causes.zone import UNUSUAL_MAIL_RECORDS
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.spf import is_spf, parse_spf
from healthcheck.engine.checks.tags import Observations, Tags, info, notice, warning
from healthcheck.engine.checks.zone.apex import is_mail_domain
from healthcheck.engine.dns.facts.common_lookups import ask_apex
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex, nameservers
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.records import TXT
from healthcheck.errors import NotMeasured

Policies = dict[tuple[str, ...], list[Server]]  # the servers that give each set of SPF records


class Z11(Tags, prefix="Z11_", cause=ZONES_DIFFER):
    UNABLE_TO_CHECK_FOR_SPF = warning(
        "No server answers a query for TXT records with authority.",
        title="No name server answers the TXT query",
        cause=FAILED_QUERIES,
    )
    NO_SPF_FOUND = notice("{domain} has no SPF policy.", title="The zone has no SPF policy", cause=NO_SPF)
    NO_SPF_NON_MAIL_DOMAIN = info("{domain} has no SPF policy, and is not expected to send mail.")
    NULL_SPF_NON_MAIL_DOMAIN = info("The SPF policy of {domain} says that it sends no mail, as expected.")
    NON_NULL_SPF_NON_MAIL_DOMAIN = notice(
        "The SPF policy of {domain} allows mail, though such a zone is not expected to send any.",
        "Replace the policy with `v=spf1 -all`.",
        title="SPF allows mail from a zone that should send none",
        cause=UNUSUAL_MAIL_RECORDS,
    )
    INCONSISTENT_SPF_POLICIES = warning(
        "The servers have different SPF policies.",
        title="The name servers have different SPF policies",
        command=ask_each("TXT"),
    )
    DIFFERENT_SPF_POLICIES_FOUND = notice(
        "These servers share one of the different SPF policies: {ns_list}.",
        title="Some name servers share one of several SPF policies",
        command=ask_each("TXT"),
        blames=False,
    )
    SPF_MULTIPLE_RECORDS = warning(
        "These servers give more than one SPF policy, which voids them all: {ns_list}.",
        "Merge the policies into one TXT record.",
        title="The zone has more than one SPF policy",
        cause=INVALID_SPF,
    )
    SPF_SYNTAX_ERROR = warning(
        "The SPF policy of {domain} has a syntax error, on {ns_list}.",
        title="The SPF policy has a syntax error",
        cause=INVALID_SPF,
    )
    SPF_SYNTAX_OK = info("The SPF policy of {domain} is well formed.")


async def policies(zone: Zone) -> Policies:
    servers = await zone.get(nameservers)
    replies = await ask_apex(zone, servers, TXT)
    found: Policies = {}
    for reply, senders in by_reply(replies).items():
        if reply.authoritative:
            texts = [record.text.lower() for record in reply.answer.of(TXT, zone.name)]
            found.setdefault(tuple(sorted(filter(is_spf, texts))), []).extend(senders)
    if not found and len(replies) < len(servers):
        raise NotMeasured(min(zone.skipped))
    return found


@check(
    "zone11",
    Z11,
    area="zone",
    version=1,
    needs=[apex, policies],
    cites="RFC 7208 §3.2, §4.5, §12",
    reproduce="dig @{address} {domain} TXT +norecurse",
)
def spf_policy(name: str, found: Policies) -> Observations:
    """All servers have the same single, well-formed SPF policy."""
    if not found:
        return [Z11.UNABLE_TO_CHECK_FOR_SPF()]
    if len(found) > 1:
        # `group` keeps the groups from being merged into one finding.
        groups = enumerate(sorted(found.values()), 1)
        differing = [Z11.DIFFERENT_SPF_POLICIES_FOUND.among(servers, group=n) for n, servers in groups]
        return [Z11.INCONSISTENT_SPF_POLICIES(), *differing]
    [(texts, servers)] = found.items()
    if not texts:
        return [(Z11.NO_SPF_FOUND if is_mail_domain(name) else Z11.NO_SPF_NON_MAIL_DOMAIN)(domain=name)]
    if len(texts) > 1:
        return [Z11.SPF_MULTIPLE_RECORDS.among(servers)]
    if parse_spf(texts[0]).error:
        return [Z11.SPF_SYNTAX_ERROR.among(servers, domain=name)]
    if is_mail_domain(name):
        return [Z11.SPF_SYNTAX_OK(domain=name)]
    is_null = texts[0].split() == ["v=spf1", "-all"]  # as Zone11 has it: no modifier is allowed
    return [(Z11.NULL_SPF_NON_MAIL_DOMAIN if is_null else Z11.NON_NULL_SPF_NON_MAIL_DOMAIN)(domain=name)]
