"""Ordinary ways for a name server to go wrong. Give them to `AuthoritativeServer.behave`."""

from collections.abc import Callable

import dns.rcode
import dns.rrset
from dns.flags import AA, RA, RD, TC
from dns.message import Message
from dns.rdataclass import CH
from dns.rdatatype import SOA, TXT
from dns.rdtypes.ANY.TXT import TXT as Text

from healthcheck.demo.dns.server import Behaviour, Query
from healthcheck.demo.dns.zone import parse


def when(condition: str | Callable[[Query], object], behaviour: Behaviour) -> Behaviour:
    """Only for queries of one type, such as "AAAA", or those that a function picks."""

    def sometimes(query: Query, reply: Message) -> Message | bytes | None:
        applies = query.type == condition if isinstance(condition, str) else condition(query)
        return behaviour(query, reply) if applies else reply

    return sometimes


def silent(_query: Query, _reply: Message) -> None:
    return None


def rcode(name: str, authoritative: bool = False) -> Behaviour:
    """An empty reply with this response code."""

    def empty(_query: Query, reply: Message) -> Message:
        reply.answer, reply.authority, reply.additional = [], [], []
        reply.flags = reply.flags | AA if authoritative else reply.flags & ~AA
        reply.set_rcode(dns.rcode.from_text(name))
        return reply

    return empty


lame = rcode("REFUSED")


def answers(text: str) -> Behaviour:
    """An authoritative answer of these master-file lines, whose names are absolute."""

    def answer(query: Query, reply: Message) -> Message:
        rcode("NOERROR", authoritative=True)(query, reply)
        reply.answer = parse(text)
        return reply

    return answer


def not_authoritative(_query: Query, reply: Message) -> Message:
    reply.flags &= ~AA
    return reply


def truncating(query: Query, reply: Message) -> Message:
    """Every UDP reply says to come back over TCP."""
    if not query.tcp:
        reply.answer, reply.authority, reply.additional = [], [], []
        reply.flags |= TC
    return reply


def without_edns(query: Query, reply: Message) -> Message:
    if query.message.edns >= 0:
        rcode("FORMERR")(query, reply)
        reply.use_edns(False)
    return reply


def open_recursion(query: Query, reply: Message) -> Message:
    reply.flags |= RA
    if query.zone is None and query.message.flags & RD:
        reply.set_rcode(dns.rcode.NXDOMAIN)
    return reply


def open_axfr(query: Query, reply: Message) -> Message:
    if query.type == "AXFR" and query.tcp and query.zone and query.zone.name == query.name:
        rcode("NOERROR", authoritative=True)(query, reply)
        zone = query.zone.snapshot()
        soa = zone.nodes[zone.origin][SOA]
        others = [rrset for node in zone.nodes.values() for rrset in node.values() if rrset is not soa]
        reply.answer = [soa, *others, soa]
    return reply


def reveals_version(version: bytes) -> Behaviour:
    def reveal(query: Query, reply: Message) -> Message:
        question = query.message.question[0]
        if (query.name, question.rdclass, question.rdtype) == ("version.bind", CH, TXT):
            rcode("NOERROR", authoritative=True)(query, reply)
            reply.answer = [dns.rrset.from_rdata(question.name, 0, Text(CH, TXT, [version]))]
        return reply

    return reveal
