"""How the servers take EDNS, and the versions, options and flags that they cannot know."""

from healthcheck.engine.checks.causes.servers import NO_EDNS, WRONG_EDNS
from healthcheck.engine.checks.evidence import require_reply
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex, fully_probed, nameservers, soa_replies
from healthcheck.engine.dns.facts.status import serves
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.query import (
    DNSSEC,
    DO,
    EDNS0,
    UNASSIGNED_FLAG,
    UNASSIGNED_OPTION,
    WITH_FLAG,
    WITH_OPTION,
    Edns,
    Question,
)
from healthcheck.engine.dns.wire.records import DNSKEY, SOA
from healthcheck.engine.dns.wire.reply import BADVERS, FORMERR, NOERROR, Reply

VERSION_1 = Edns(version=1)
SMALL_DNSSEC = Edns(flags=DO)

DIG = "dig @{address} {domain} SOA +norecurse +nocookie +bufsize=512"


def _is_plain_success(reply: Reply) -> bool:
    return reply.rcode == NOERROR and reply.edns is not None and reply.edns.version == 0


class Basics(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_EDNS_SUPPORT = warning(
        "{ns} does not support EDNS.", title="A name server does not support EDNS", cause=NO_EDNS
    )
    NS_ERROR = warning(
        "{ns} gives a wrong reply to a query with EDNS.",
        title="A name server gives a wrong reply to a query with EDNS",
        cause=WRONG_EDNS,
    )


class Support(Basics, cause=NO_EDNS):
    EDNS0_SUPPORT = info("These servers support EDNS: {ns_list}.")
    BREAKS_ON_EDNS = error(
        "{ns} answers plain queries, but ignores those with EDNS.",
        title="A name server ignores queries with EDNS",
    )
    EDNS_RESPONSE_WITHOUT_EDNS = error(
        "{ns} answers a query with EDNS as if it had none.",
        title="A name server leaves EDNS out of its replies",
    )
    EDNS_VERSION_ERROR = error(
        "{ns} answers EDNS version 0 with another version.",
        title="A name server answers with the wrong EDNS version",
        cause=WRONG_EDNS,
    )


async def edns_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), SOA, edns=EDNS0)


@check(
    "nameserver02",
    Support,
    area="nameserver",
    version=1,
    needs=[apex, edns_replies, soa_replies],
    cites="RFC 6891 §7",
    reproduce=DIG,
)
def edns_supported(name: str, replies: Replies, plain: Replies) -> Observations:
    """Every name server supports EDNS."""
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            for server in servers:
                alive = server in plain and plain[server].received
                yield (Support.BREAKS_ON_EDNS if alive else Support.NO_RESPONSE).at(server)
        elif reply.rcode == FORMERR and not reply.edns:
            yield Support.NO_EDNS_SUPPORT.among(servers)
        elif reply.rcode != NOERROR:
            yield Support.NS_ERROR.among(servers)
        elif not reply.edns:
            yield Support.EDNS_RESPONSE_WITHOUT_EDNS.among(servers)
        elif reply.edns.version != 0:
            yield Support.EDNS_VERSION_ERROR.among(servers)
        else:
            yield (Support.EDNS0_SUPPORT if reply.answer.of(SOA, name) else Support.NS_ERROR).among(servers)
    require_reply(plain)


class N10(Tags, prefix="N10_", cause=WRONG_EDNS):
    NO_RESPONSE_EDNS1_QUERY = warning(
        "These servers ignore queries with EDNS version 1: {ns_ip_list}.",
        title="A name server ignores queries with an unknown EDNS version",
    )
    UNEXPECTED_RCODE = warning(
        "These servers answer EDNS version 1 with {rcode}, not BADVERS: {ns_ip_list}.",
        title="An unknown EDNS version does not get BADVERS",
    )
    EDNS_RESPONSE_ERROR = warning(
        "These servers give a malformed BADVERS reply: {ns_ip_list}.",
        title="A name server's BADVERS reply is malformed",
    )


async def version_1_replies(zone: Zone) -> Replies:
    willing = [server for server, reply in (await zone.get(edns_replies)).items() if reply.rcode == NOERROR]
    return await zone.ask(willing, SOA, edns=VERSION_1)


@check(
    "nameserver10",
    N10,
    area="nameserver",
    version=1,
    needs=[version_1_replies],
    cites="RFC 6891 §6.1.3",
    reproduce=f"{DIG} +edns=1 +noednsnegotiation",
)
def unknown_version(replies: Replies) -> Observations:
    """Every name server turns down an EDNS version that it does not know with BADVERS."""
    if not replies:
        raise Inapplicable
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield N10.NO_RESPONSE_EDNS1_QUERY.among(servers)
        elif reply.rcode != BADVERS:  # Zonemaster's engine lets NOERROR through to the next step
            yield N10.UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name)
        elif not reply.edns or reply.edns.version != 0 or reply.answer:
            yield N10.EDNS_RESPONSE_ERROR.among(servers)


class N11(Tags, prefix="N11_", cause=WRONG_EDNS):
    NO_RESPONSE = warning(
        "These servers ignore a query with an unknown EDNS option: {ns_ip_list}.",
        title="A name server ignores queries with an unknown EDNS option",
    )
    UNEXPECTED_RCODE = warning(
        "These servers answer an unknown EDNS option with {rcode}: {ns_ip_list}.",
        title="An unknown EDNS option gets an error",
    )
    NO_EDNS = warning(
        "These servers answer an unknown EDNS option without EDNS: {ns_ip_list}.",
        title="An unknown EDNS option gets a reply without EDNS",
    )
    UNEXPECTED_ANSWER_SECTION = warning(
        "These servers leave the SOA record out when the query has an unknown EDNS option: {ns_ip_list}.",
        title="An unknown EDNS option gets a reply without the answer",
    )
    UNSET_AA = warning(
        "These servers answer an unknown EDNS option without authority: {ns_ip_list}.",
        title="An unknown EDNS option gets a reply without authority",
    )
    RETURNS_UNKNOWN_OPTION_CODE = warning(
        "These servers send an unknown EDNS option back: {ns_ip_list}.",
        title="A name server echoes an unknown EDNS option",
    )


async def option_replies(zone: Zone) -> Replies:
    groups = by_reply(await zone.get(edns_replies))
    willing = [
        server for reply in groups if reply.edns and serves(reply, zone.name) for server in groups[reply]
    ]
    return await zone.ask(willing, SOA, edns=WITH_OPTION)


@check(
    "nameserver11",
    N11,
    area="nameserver",
    version=1,
    needs=[apex, option_replies],
    cites="RFC 6891 §6.1.2",
    reproduce=f"{DIG} +ednsopt={UNASSIGNED_OPTION}",
)
def unknown_option(name: str, replies: Replies) -> Observations:
    """Every name server ignores an EDNS option that it does not know."""
    if not replies:
        raise Inapplicable
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield N11.NO_RESPONSE.among(servers)
        elif reply.rcode != NOERROR:
            yield N11.UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name)
        elif not reply.edns:
            yield N11.NO_EDNS.among(servers)
        elif not reply.answer.of(SOA, name):
            yield N11.UNEXPECTED_ANSWER_SECTION.among(servers)
        elif not reply.aa:
            yield N11.UNSET_AA.among(servers)
        elif reply.edns.option(UNASSIGNED_OPTION):
            yield N11.RETURNS_UNKNOWN_OPTION_CODE.among(servers)


class Flags(Basics):
    Z_FLAGS_NOTCLEAR = warning(
        "{ns} sends unknown EDNS flags back.",
        title="A name server echoes unknown EDNS flags",
        cause=WRONG_EDNS,
    )


async def flag_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), SOA, edns=WITH_FLAG)


@check(
    "nameserver12",
    Flags,
    area="nameserver",
    version=1,
    needs=[apex, flag_replies],
    cites="RFC 6891 §6.1.4",
    reproduce=f"{DIG} +ednsflags={UNASSIGNED_FLAG:#x}",
)
def unknown_flag(name: str, replies: Replies) -> Observations:
    """Every name server clears the EDNS flags that it does not know."""
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield Flags.NO_RESPONSE.among(servers)
        elif reply.rcode == FORMERR:
            yield Flags.NO_EDNS_SUPPORT.among(servers)
        elif reply.edns and reply.edns.flags & ~DO:
            yield Flags.Z_FLAGS_NOTCLEAR.among(servers)
        elif not (_is_plain_success(reply) and reply.answer.of(SOA, name)):
            yield Flags.NS_ERROR.among(servers)
    require_reply(replies)


class Truncation(Basics):
    MISSING_OPT_IN_TRUNCATED = warning(
        "{ns} leaves EDNS out of a truncated reply.",
        title="A name server leaves EDNS out of truncated replies",
        cause=WRONG_EDNS,
    )


async def cramped_replies(zone: Zone) -> Replies:
    """A good reply that had room to spare, and was small enough all the same, stands in."""
    if probed := await zone.get(fully_probed):
        roomy = await zone.session.replies(
            zone.session.send(Question(zone.name, DNSKEY, DNSSEC), frozenset(probed))
        )
        small = {
            address: reply
            for address, reply in roomy.items()
            if address in probed and reply.size <= SMALL_DNSSEC.size and _is_plain_success(reply)
        }
        zone.session.stand_in(Question(zone.name, DNSKEY, SMALL_DNSSEC, keep_truncated=True), small)
    return await zone.ask(await zone.get(nameservers), DNSKEY, edns=SMALL_DNSSEC, keep_truncated=True)


@check(
    "nameserver13",
    Truncation,
    area="nameserver",
    version=1,
    needs=[cramped_replies],
    cites="RFC 6891 §7",
    reproduce="dig @{address} {domain} DNSKEY +norecurse +nocookie +bufsize=512 +dnssec +ignore",
)
def truncated_with_edns(replies: Replies) -> Observations:
    """Every name server keeps the OPT record when it truncates a reply."""
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield Truncation.NO_RESPONSE.among(servers)
        elif reply.rcode == FORMERR:
            yield Truncation.NO_EDNS_SUPPORT.among(servers)
        elif reply.tc and not reply.edns:
            yield Truncation.MISSING_OPT_IN_TRUNCATED.among(servers)
        elif not _is_plain_success(reply):
            yield Truncation.NS_ERROR.among(servers)
    require_reply(replies)
