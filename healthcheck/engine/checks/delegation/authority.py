from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.dns.facts.servers import soa_replies, tcp_soa_replies
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.errors import NotMeasured
from healthcheck.model.catalogue import Party

SERVE_OR_REMOVE = "Serve the zone there, or take the server out of the NS records."


class D04(Tags, party=Party.SERVER, remedy=SERVE_OR_REMOVE):
    ARE_AUTHORITATIVE = info("These answer with authority: {nsname_list}.")
    IS_NOT_AUTHORITATIVE = warning("{ns} answers without authority over {proto}.")


async def replies_by_transport(zone: Zone) -> dict[str, Replies]:
    replies = {"UDP": await zone.get(soa_replies)}
    try:
        return replies | {"TCP": await zone.get(tcp_soa_replies)}
    except NotMeasured:  # the reason is in `zone.skipped`
        return replies


@check("delegation04", D04, needs=[replies_by_transport], cites="RFC 2181 §6.1")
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


class D06(Tags, party=Party.SERVER, remedy=SERVE_OR_REMOVE):
    SOA_EXISTS = info("The zone has an SOA record.")
    SOA_NOT_EXISTS = error("{ns} answers the SOA query with no error and no record.")


@check("delegation06", D06, needs=[soa_replies], cites="RFC 2181 §6.1")
def soa_exists(replies: Replies) -> Observations:
    """No server says that the zone has no SOA record."""
    if empty := [server for server, reply in replies.items() if reply.rcode == NOERROR and not reply.answer]:
        yield D06.SOA_NOT_EXISTS.among(empty)
    elif any(reply.rcode == NOERROR for reply in replies.values()):
        yield D06.SOA_EXISTS()
    else:
        raise Inapplicable
