from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, LAME_SERVER
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.dns.facts.servers import soa_replies, tcp_soa_replies
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.errors import NotMeasured


class D04(Tags):
    ARE_AUTHORITATIVE = info("These answer with authority: {nsname_list}.")
    IS_NOT_AUTHORITATIVE = warning(
        "{ns} answers without authority over {proto}.",
        title="A name server answers without authority",
        cause=FAILED_QUERIES,
    )


async def replies_by_transport(zone: Zone) -> dict[str, Replies]:
    replies = {"UDP": await zone.get(soa_replies)}
    try:
        return replies | {"TCP": await zone.get(tcp_soa_replies)}
    except NotMeasured:  # the reason is in `zone.skipped`
        return replies


@check("delegation04", D04, area="delegation", version=1, needs=[replies_by_transport], cites="RFC 2181 §6.1")
def authoritative(by_transport: dict[str, Replies]) -> Observations:
    """Every server that answers does so with authority, over UDP and TCP."""
    names, all_have = set(), True
    for transport, replies in by_transport.items():
        for server, reply in replies.items():
            if reply.aa:
                names.add(server.name)
            elif reply.received:
                all_have = False
                yield D04.IS_NOT_AUTHORITATIVE.at(server, proto=transport)
    if all_have:
        if not names:
            raise Inapplicable
        yield D04.ARE_AUTHORITATIVE(nsname_list=names)


class D06(Tags):
    SOA_EXISTS = info("The zone has an SOA record.")
    SOA_NOT_EXISTS = error(
        "{ns} answers the SOA query with no error and no record.",
        title="A name server has no SOA record for the zone",
        cause=LAME_SERVER,
    )


@check("delegation06", D06, area="delegation", version=1, needs=[soa_replies], cites="RFC 2181 §6.1")
def soa_exists(replies: Replies) -> Observations:
    """No server says that the zone has no SOA record."""
    if empty := [server for server, reply in replies.items() if reply.rcode == NOERROR and not reply.answer]:
        yield D06.SOA_NOT_EXISTS.among(empty)
    elif any(reply.rcode == NOERROR for reply in replies.values()):
        yield D06.SOA_EXISTS()
    else:
        raise Inapplicable
