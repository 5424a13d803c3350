"""Whether the servers can be found, and give what they should to whom they should."""

from healthcheck.engine.checks.causes.delegation import SERVER_WITHOUT_ADDRESS
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, OPEN_TRANSFER, WRONG_AAAA, WRONG_SOURCE
from healthcheck.engine.checks.evidence import require_reply
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.common_lookups import ask_apex
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import all_servers, apex, nameservers
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.records import AAAA, AXFR, SOA, A, Malformed
from healthcheck.engine.dns.wire.reply import NOERROR


class Transfer(Tags):
    AXFR_FAILURE = info("{ns} does not hand out the zone.")
    AXFR_AVAILABLE = notice(
        "{ns} hands the whole zone to anyone who asks.",
        title="A name server allows zone transfers to anyone",
        cause=OPEN_TRANSFER,
    )


async def transfer_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), AXFR, tcp=True)


@check(
    "nameserver03",
    Transfer,
    area="nameserver",
    version=1,
    needs=[apex, transfer_replies],
    cites="RFC 5936 §5",
    reproduce="dig @{address} {domain} AXFR",
)
def no_open_transfer(name: str, replies: Replies) -> Observations:
    """No name server lets just anyone transfer the zone."""
    if not replies:
        raise Inapplicable
    for reply, servers in by_reply(replies).items():
        began = reply.answer and (reply.answer[0].name, reply.answer[0].type) == (name, SOA)
        yield (Transfer.AXFR_AVAILABLE if began else Transfer.AXFR_FAILURE).among(servers)


class Source(Tags):
    SAME_SOURCE_IP = info("Every reply comes from the address that was asked.")
    DIFFERENT_SOURCE_IP = warning(
        "{ns} replies from another address ({source}), so resolvers discard its replies.",
        title="A name server replies from another address",
        cause=WRONG_SOURCE,
    )


async def stray_sources(zone: Zone) -> dict[Server, str]:
    asked = zone.ask(await zone.get(nameservers), SOA)
    replies, strays = await asked, asked.strays
    if not strays:
        require_reply(replies)
    return {s: strays[s.address] for s in replies if s.address in strays and not replies[s].received}


@check("nameserver04", Source, area="nameserver", version=1, needs=[stray_sources], cites="RFC 2181 §4.1")
def same_source(strays: dict[Server, str]) -> Observations:
    """Every name server replies from the address that was asked."""
    faults = [Source.DIFFERENT_SOURCE_IP.at(server, source=source) for server, source in strays.items()]
    return faults or [Source.SAME_SOURCE_IP()]


class Aaaa(Tags, cause=WRONG_AAAA):
    NO_RESPONSE = debug("{ns} does not answer.")
    A_UNEXPECTED_RCODE = warning(
        "{ns} answers a query for the domain's A records with {rcode}.",
        title="A query for A records gets an error",
        cause=FAILED_QUERIES,
    )
    AAAA_QUERY_DROPPED = error(
        "{ns} answers queries for A records, but ignores those for AAAA.",
        title="A name server ignores queries for AAAA records",
    )
    AAAA_UNEXPECTED_RCODE = error(
        "{ns} answers a query for the domain's AAAA records with {rcode}.",
        title="A query for AAAA records gets an error",
    )
    AAAA_BAD_RDATA = error(
        "{ns} gives an AAAA record of the wrong size ({length} bytes).",
        title="A name server gives a malformed AAAA record",
    )
    AAAA_WELL_PROCESSED = info("These servers handle queries for AAAA records: {ns_list}.")


async def address_replies(zone: Zone) -> tuple[Replies, Replies]:
    """For A, and for AAAA from the servers that took the first."""
    for_a = await ask_apex(zone, await zone.get(nameservers), A)
    return for_a, await ask_apex(
        zone, [server for server, reply in for_a.items() if reply.rcode == NOERROR], AAAA
    )


@check(
    "nameserver05",
    Aaaa,
    area="nameserver",
    version=1,
    needs=[address_replies],
    cites="RFC 4074 §4",
    reproduce="dig @{address} +norecurse +noedns {domain} A {domain} AAAA",
)
def aaaa_handled(replies: tuple[Replies, Replies]) -> Observations:
    """Every name server handles a query for AAAA records as well as one for A."""
    for_a, for_aaaa = replies
    for server, reply in for_a.items():
        if not reply.received:
            yield Aaaa.NO_RESPONSE.at(server)
        elif reply.rcode != NOERROR:
            yield Aaaa.A_UNEXPECTED_RCODE.at(server, rcode=reply.rcode_name)
    faults = []
    for reply, servers in by_reply(for_aaaa).items():
        if not reply.received:
            faults.append(Aaaa.AAAA_QUERY_DROPPED.among(servers))
        elif reply.rcode != NOERROR:
            faults.append(Aaaa.AAAA_UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name))
        elif bad := [r for r in reply.answer if r.type == AAAA and isinstance(r, Malformed)]:
            faults.append(Aaaa.AAAA_BAD_RDATA.among(servers, length=len(bad[0].rdata)))
    yield from faults
    if for_aaaa and not faults:
        yield Aaaa.AAAA_WELL_PROCESSED.among(for_aaaa)
    require_reply(for_a)


class Resolvable(Tags, cause=SERVER_WITHOUT_ADDRESS):
    CAN_BE_RESOLVED = info("Every name server has an address.")
    CAN_NOT_BE_RESOLVED = error(
        "These name servers have no address: {nsname_list}.", title="A name server has no address"
    )
    NO_RESOLUTION = error(
        "None of the name servers has an address: {nsname_list}.", title="No name server has an address"
    )


@check(
    "nameserver06",
    Resolvable,
    area="nameserver",
    version=1,
    needs=[all_servers],
    hosting=True,
    cites="RFC 1034 §4.2.2, RFC 1035 §7",
    reproduce="dig +short {domain} NS | xargs -n 1 dig +noall +question +answer",
)
def names_resolve(known: NsSet) -> Observations:
    """The name of every name server leads to an address."""
    if not known.hosts:
        raise Inapplicable
    unresolved = [name for name, addresses in known.hosts.items() if not addresses]
    if known.servers and not unresolved:
        yield Resolvable.CAN_BE_RESOLVED()
    else:
        tag = Resolvable.CAN_NOT_BE_RESOLVED if known.whole().servers else Resolvable.NO_RESOLUTION
        yield tag(nsname_list=unresolved)
