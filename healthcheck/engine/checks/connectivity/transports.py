from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex, nameservers, ns_replies, soa_replies, tcp_soa_replies
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.records import NS, SOA
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.model.catalogue import Party

OPEN_PORT = "Start the server and open port 53 for UDP and TCP, or take it out of the NS records."


class Service(
    Tags, party=Party.SERVER, remedy="Serve the zone there, or take the server out of the NS records."
):
    NO_RESPONSE = warning("{ns} answers nothing", OPEN_PORT)
    NO_RESPONSE_SOA_QUERY = warning("{ns} does not answer the SOA query", "Let SOA queries through.")
    NO_RESPONSE_NS_QUERY = warning("{ns} does not answer the NS query", "Let NS queries through.")
    UNEXPECTED_RCODE_SOA_QUERY = warning("{ns} answers the SOA query with {rcode}")
    UNEXPECTED_RCODE_NS_QUERY = warning("{ns} answers the NS query with {rcode}")
    MISSING_SOA_RECORD = warning("{ns} gives no SOA record")
    MISSING_NS_RECORD = warning("{ns} gives no NS records")
    WRONG_SOA_RECORD = warning("{ns} gives the SOA record of {domain_found} for {domain_expected}")
    WRONG_NS_RECORD = warning("{ns} gives the NS records of {domain_found} for {domain_expected}")
    SOA_RECORD_NOT_AA = warning("{ns} gives the SOA record without authority")
    NS_RECORD_NOT_AA = warning("{ns} gives the NS records without authority")


class CN01(Service, prefix="CN01_", suffix="_UDP", ending=" over UDP."):
    pass


class CN02(Service, prefix="CN02_", suffix="_TCP", ending=" over TCP."):
    pass


@check("connectivity01", CN01, needs=[apex, soa_replies, ns_replies], cites="RFC 1123 §6.1.3.2")
def over_udp(name: str, soa: Replies, ns: Replies) -> Observations:
    """Every server gives the zone's SOA and NS records over UDP."""
    return _judge(CN01, name, soa, ns)


async def tcp_ns_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), NS, tcp=True)


@check(
    "connectivity02",
    CN02,
    needs=[apex, tcp_soa_replies, tcp_ns_replies],
    cites="RFC 7766 §5",
    reproduce="dig @{address} {domain} SOA +norecurse +noedns +tcp",
)
def over_tcp(name: str, soa: Replies, ns: Replies) -> Observations:
    """Every server gives the zone's SOA and NS records over TCP."""
    return _judge(CN02, name, soa, ns)


def _judge(tags: type[Service], name: str, soa: Replies, ns: Replies) -> Observations:
    if not soa:
        raise Inapplicable
    mute = {
        server for server, reply in soa.items() if not reply.received and not ns.get(server, reply).received
    }
    if mute:
        yield tags.NO_RESPONSE.among(mute)
    for rtype, replies in (SOA, soa), (NS, ns):
        for reply, servers in by_reply(replies).items():
            is_soa, records = rtype is SOA, reply.answer.of(rtype)
            if not reply.received:
                silent = tags.NO_RESPONSE_SOA_QUERY if is_soa else tags.NO_RESPONSE_NS_QUERY
                yield from (silent.at(server) for server in servers if server not in mute)
            elif reply.rcode != NOERROR:
                refused = tags.UNEXPECTED_RCODE_SOA_QUERY if is_soa else tags.UNEXPECTED_RCODE_NS_QUERY
                yield refused.among(servers, rcode=reply.rcode_name)
            elif not records:
                yield (tags.MISSING_SOA_RECORD if is_soa else tags.MISSING_NS_RECORD).among(servers)
            elif records[0].name != name:
                wrong = tags.WRONG_SOA_RECORD if is_soa else tags.WRONG_NS_RECORD
                yield wrong.among(servers, domain_found=records[0].name, domain_expected=name)
            elif not reply.aa:
                yield (tags.SOA_RECORD_NOT_AA if is_soa else tags.NS_RECORD_NOT_AA).among(servers)
