"""The MX records at the apex."""

from healthcheck.engine.checks.causes.records import MX_ALIAS, NO_MX, NULL_MX_AMONG_OTHERS
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.causes.zone import UNUSUAL_MAIL_RECORDS
from healthcheck.engine.checks.consistency.minority import minority
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.engine.checks.zone.apex import (
    DIG_MX,
    OfMx,
    first_mx_reply,
    is_mail_domain,
    mail_hosts,
    mx_replies,
)
from healthcheck.engine.dns.facts.hosts import MOST_NAMES
from healthcheck.engine.dns.facts.lookups import lookup_each
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.resolve.resolver import Answer
from healthcheck.engine.dns.wire.records import CNAME, MX, A, Address
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.names import ROOT

MxSet = frozenset[tuple[int, str]]  # preference and host


class Alias(OfMx):
    MX_RECORD_IS_NOT_CNAME = info("The mail host {mailtarget} is not an alias.")
    MX_RECORD_IS_CNAME = error(
        "The mail host {mailtarget} is an alias.",
        title="A mail host is an alias",
        cause=MX_ALIAS,
        command="dig {mailtarget} A +noall +answer",
    )


async def mail_host_answers(zone: Zone) -> dict[str, Answer[Address]]:
    replies = set((await zone.get(mx_replies)).values())
    hosts = {host for reply in replies if reply.authoritative for host in mail_hosts(reply, zone.name)}
    return await lookup_each(zone, sorted(hosts)[:MOST_NAMES], A)


@check(
    "zone08",
    Alias,
    area="zone",
    version=1,
    needs=[apex, mx_replies, mail_host_answers],
    cites="RFC 2181 §10.3, RFC 5321 §5.1",
    reproduce=DIG_MX,
)
def mx_is_no_alias(name: str, replies: Replies, answers: dict[str, Answer[Address]]) -> Observations:
    """No MX record leads to an alias."""
    reply = yield from first_mx_reply(Alias, replies)
    if reply.answer.of(CNAME, name):
        yield Alias.MX_RECORD_IS_CNAME(mailtarget=name)
    elif not answers:
        raise Inapplicable
    for host, answer in answers.items():
        yield (Alias.MX_RECORD_IS_CNAME if answer.aliases else Alias.MX_RECORD_IS_NOT_CNAME)(mailtarget=host)


class Z09(Tags, prefix="Z09_", cause=FAILED_QUERIES):
    NO_RESPONSE_MX_QUERY = warning(
        "These servers ignore a query for MX: {ns_ip_list}.", title="The MX query gets no reply"
    )
    UNEXPECTED_RCODE_MX = warning(
        "These servers answer a query for MX with {rcode}: {ns_ip_list}.", title="The MX query gets an error"
    )
    NON_AUTH_MX_RESPONSE = warning(
        "These servers answer a query for MX without authority: {ns_ip_list}.",
        title="The MX query gets a reply without authority",
    )
    INCONSISTENT_MX = warning(
        "Some servers have MX records, and others none.",
        title="Only some name servers have MX records",
        cause=ZONES_DIFFER,
        command=ask_each("MX"),
    )
    INCONSISTENT_MX_DATA = warning(
        "The servers have different MX records.",
        title="The name servers have different MX records",
        cause=ZONES_DIFFER,
        command=ask_each("MX"),
    )
    MX_FOUND = info("These servers have MX records: {ns_ip_list}.")
    NO_MX_FOUND = info("These servers have no MX record: {ns_ip_list}.")
    MX_DATA = info("Mail goes to {mailtarget_list}, according to {ns_ip_list}.")
    MISSING_MAIL_TARGET = notice(
        "The domain has no MX record.", title="The zone has no MX record", cause=NO_MX
    )
    NULL_MX_WITH_OTHER_MX = warning(
        "A null MX, which says that the domain takes no mail, stands beside other MX records.",
        title="The zone has a null MX beside other MX records",
        cause=NULL_MX_AMONG_OTHERS,
    )
    NULL_MX_NON_ZERO_PREF = notice(
        "The preference of the null MX is not 0.",
        "Write it as `MX 0 .`.",
        title="The null MX has a preference other than 0",
        cause=UNUSUAL_MAIL_RECORDS,
    )
    TLD_EMAIL_DOMAIN = warning(
        "A top-level domain has MX records.",
        "Remove them, or publish `MX 0 .`.",
        title="A top-level domain has MX records",
        cause=UNUSUAL_MAIL_RECORDS,
    )
    ROOT_EMAIL_DOMAIN = notice(
        "The root has MX records.",
        "Remove them.",
        title="The root has MX records",
        cause=UNUSUAL_MAIL_RECORDS,
    )


@check(
    "zone09",
    Z09,
    area="zone",
    version=1,
    needs=[apex, mx_replies],
    cites="RFC 2142 §7, RFC 7505 §3",
    reproduce=DIG_MX,
)
def mx_present(name: str, replies: Replies) -> Observations:
    """All servers have the same MX records, or the same null MX."""
    if not replies:
        raise Inapplicable
    found: dict[MxSet, list[Server]] = {}
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield Z09.NO_RESPONSE_MX_QUERY.among(servers)
        elif reply.rcode != NOERROR:
            yield Z09.UNEXPECTED_RCODE_MX.among(servers, rcode=reply.rcode_name)
        elif not reply.aa:
            yield Z09.NON_AUTH_MX_RESPONSE.among(servers)
        else:
            records = frozenset([(mx.preference, mx.exchange) for mx in reply.answer.of(MX, name)])
            found.setdefault(records, []).extend(servers)
    without = found.pop(frozenset(), None)
    if without and found:
        yield Z09.INCONSISTENT_MX.among(minority([without, *found.values()]))
        yield Z09.NO_MX_FOUND.among(without)
        yield from map(Z09.MX_FOUND.among, found.values())
    elif without and is_mail_domain(name):
        yield Z09.MISSING_MAIL_TARGET()
    if len(found) > 1:
        yield Z09.INCONSISTENT_MX_DATA.among(minority(found.values()))
    for records, servers in found.items():
        null_preferences = [preference for preference, host in records if host == ROOT]
        if len(found) > 1 or (not null_preferences and name != ROOT and "." in name):
            yield Z09.MX_DATA.among(servers, mailtarget_list=[host for _, host in records])
        elif not null_preferences:
            yield Z09.ROOT_EMAIL_DOMAIN() if name == ROOT else Z09.TLD_EMAIL_DOMAIN()
        else:
            if len(records) > 1:
                yield Z09.NULL_MX_WITH_OTHER_MX()
            if any(null_preferences):
                yield Z09.NULL_MX_NON_ZERO_PREF()
