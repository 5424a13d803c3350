from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, LAME_SERVER, NO_TCP
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import (
    apex,
    ns_replies,
    soa_replies,
    tcp_ns_replies,
    tcp_soa_replies,
)
from healthcheck.engine.dns.facts.zone import Replies
from healthcheck.engine.dns.wire.records import NS, SOA
from healthcheck.engine.dns.wire.reply import NOERROR

DIG_NS = "dig @{address} +norecurse +noedns {domain} NS {domain} NS +tcp"


class SoaQuery(Tags):
    NO_RESPONSE = warning(
        "{ns} answers nothing over $term.", title="A name server does not answer over $term"
    )
    NO_RESPONSE_SOA_QUERY = warning(
        "{ns} does not answer the SOA query over $term.", title="The SOA query gets no reply over $term"
    )
    UNEXPECTED_RCODE_SOA_QUERY = warning(
        "{ns} answers the SOA query with {rcode} over $term.", title="The SOA query gets an error over $term"
    )
    MISSING_SOA_RECORD = warning(
        "{ns} gives no SOA record over $term.", title="A name server gives no SOA record over $term"
    )
    WRONG_SOA_RECORD = warning(
        "{ns} gives the SOA record of {domain_found} for {domain_expected} over $term.",
        title="A name server gives another zone's SOA record over $term",
    )
    SOA_RECORD_NOT_AA = warning(
        "{ns} gives the SOA record without authority over $term.",
        title="The SOA record comes without authority over $term",
    )


class NsQuery(Tags, cause=FAILED_QUERIES):
    NO_RESPONSE_NS_QUERY = warning(
        "{ns} does not answer the NS query over $term.",
        title="The NS query gets no reply over $term",
        command=DIG_NS,
    )
    UNEXPECTED_RCODE_NS_QUERY = warning(
        "{ns} answers the NS query with {rcode} over $term.",
        title="The NS query gets an error over $term",
        command=DIG_NS,
    )
    MISSING_NS_RECORD = warning(
        "{ns} gives no NS records over $term.",
        title="A name server gives no NS records over $term",
        command=DIG_NS,
    )
    WRONG_NS_RECORD = warning(
        "{ns} gives the NS records of {domain_found} for {domain_expected} over $term.",
        title="A name server gives another zone's NS records over $term",
        command=DIG_NS,
    )
    NS_RECORD_NOT_AA = warning(
        "{ns} gives the NS records without authority over $term.",
        title="The NS records come without authority over $term",
        command=DIG_NS,
    )


class Service(SoaQuery, NsQuery): ...


class CN01(Service, prefix="CN01_", suffix="_UDP", term="UDP", cause=LAME_SERVER):
    pass


class CN02(Service, prefix="CN02_", suffix="_TCP", term="TCP", cause=NO_TCP):
    pass


@check(
    "connectivity01",
    CN01,
    area="connectivity",
    version=1,
    needs=[apex, soa_replies, ns_replies],
    cites="RFC 1123 §6.1.3.2",
)
def over_udp(name: str, soa: Replies, ns: Replies) -> Observations:
    """Every server gives the zone's SOA and NS records over UDP."""
    return _judge(CN01, name, soa, ns)


@check(
    "connectivity02",
    CN02,
    area="connectivity",
    version=1,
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
