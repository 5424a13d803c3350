from healthcheck.engine.checks.causes.delegation import (
    NO_DELEGATION,
    NO_WORKING_SERVER,
    SERVER_WITHOUT_ADDRESS,
)
from healthcheck.engine.checks.causes.servers import LAME_SERVER
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, critical, debug, error, info, warning
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.servers import FirstReplies, apex, first_replies
from healthcheck.engine.dns.facts.status import serves, status
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.records import A
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.errors import NotMeasured
from healthcheck.names import MAX_NAME, child_of


class B02(Tags, prefix="B02_", cause=LAME_SERVER):
    AUTH_RESPONSE_SOA = info("{domain} is served by {ns_list}.")
    NO_DELEGATION = critical(
        "The parent lists no name server for {domain}.",
        title="The parent lists no name server",
        cause=NO_DELEGATION,
    )
    NO_WORKING_NS = critical(
        "No name server of {domain} works, so nobody can reach it.",
        title="No name server works",
        cause=NO_WORKING_SERVER,
    )
    NS_BROKEN = error(
        "{ns} claims authority but gives no SOA record.", title="A delegated server gives no SOA record"
    )
    NS_NOT_AUTH = error(
        "{ns} answers the SOA query without authority.", title="A delegated server answers without authority"
    )
    NS_NO_IP_ADDR = error(
        "The name server {nsname} has no address.",
        title="A delegated server has no address",
        cause=SERVER_WITHOUT_ADDRESS,
    )
    NS_NO_RESPONSE = warning(
        "{ns} does not answer the SOA query.", title="A delegated server does not answer"
    )
    UNEXPECTED_RCODE = error(
        "{ns} answers the SOA query with {rcode}.", title="A delegated server answers with an error"
    )


@check(
    "basic02", B02, area="basic", version=1, needs=[apex, delegation, first_replies], cites="RFC 1034 §4.2.2"
)
def working_server(name: str, delegated: NsSet, first: FirstReplies) -> Observations:
    """At least one server in the delegation serves the zone."""
    if not delegated.hosts:
        yield B02.NO_DELEGATION(domain=name)
    elif working := [server for server, reply in first.soa.items() if serves(reply, name)]:
        yield B02.AUTH_RESPONSE_SOA.among(working, domain=name)
    elif first.gap:
        raise NotMeasured(first.gap)
    else:
        yield B02.NO_WORKING_NS(domain=name)
        yield from (
            B02.NS_NO_IP_ADDR(nsname=host) for host, addresses in delegated.hosts.items() if not addresses
        )
        for server, reply in first.soa.items():
            if not reply.received:
                yield B02.NS_NO_RESPONSE.at(server)
            elif reply.rcode != NOERROR:
                yield B02.UNEXPECTED_RCODE.at(server, rcode=reply.rcode_name)
            else:
                yield (B02.NS_BROKEN if reply.aa else B02.NS_NOT_AUTH).at(server)


class B03(Tags):
    A_QUERY_NO_RESPONSES = info("No server answers for the domain's www name either.")
    HAS_A_RECORDS = error(
        "{ns} gives an address for {domain}, so the web site may seem to work though the zone does not.",
        "Serve the whole zone, with its SOA and NS records.",
        title="The www name has an address though the zone does not work",
        cause=LAME_SERVER,
    )
    NO_A_RECORDS = debug("{ns} gives no address for {domain}.")


async def www_replies(zone: Zone) -> Replies:
    www = child_of(zone.name, "www")
    if await zone.get(status) == "served" or len(www) > MAX_NAME:
        raise Inapplicable
    return await zone.ask((await zone.get(delegation)).servers, A, www)


@check(
    "basic03",
    B03,
    area="basic",
    version=1,
    needs=[apex, www_replies],
    cites="RFC 1034 §4.2.1",
    reproduce="dig @{address} www.{domain} A +norecurse",
)
def broken_but_functional(name: str, replies: Replies) -> Observations:
    """A domain without a working server does not seem to work in a browser."""
    if not replies:
        raise Inapplicable
    www = child_of(name, "www")
    for server, reply in replies.items():
        if reply.received:
            yield (B03.HAS_A_RECORDS if reply.answer.of(A, www) else B03.NO_A_RECORDS).at(server, domain=www)
    if not any(reply.received for reply in replies.values()):
        yield B03.A_QUERY_NO_RESPONSES()
