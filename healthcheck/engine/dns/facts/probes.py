"""Combined probes: one query that tests several things, so that an address gets few queries about a domain.

Facts ask the specification's own queries. A perfect reply to a probe stands in for several of those, at the
address that sent it, and they are then not sent. Any other reply, or none, is dropped without a word: the
specification's queries go out, and only they give findings. Test cases that are run by name use no probes.
"""

from collections.abc import Collection

from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.query import (
    DNSSEC,
    DO,
    EDNS0,
    UNASSIGNED_OPTION,
    WITH_COOKIE,
    WITH_FLAG,
    WITH_NSID,
    WITH_OPTION,
    Question,
)
from healthcheck.engine.dns.wire.records import DNSKEY, NS, RRSIG, SOA
from healthcheck.engine.dns.wire.reply import Reply

COMBINED = DNSSEC._replace(
    flags=DO | WITH_FLAG.flags, options=WITH_COOKIE.options + WITH_NSID.options + WITH_OPTION.options
)
SOA_DIALECTS = None, EDNS0, DNSSEC, WITH_OPTION, WITH_FLAG, WITH_COOKIE, WITH_NSID


async def probe_udp(zone: Zone, servers: Collection[Server]) -> None:
    """Ask for the SOA in mixed case, with DO, a cookie, NSID, and an unknown flag and option.

    The plain query for NS, which is never spared, shows that the address also works without all that.
    """
    addresses = frozenset([server.address for server in servers]).difference(zone.probed)
    question = Question(zone.name.title(), SOA, COMBINED, keep_truncated=True, tentative=True)
    probe, plain = (
        zone.session.send(question, addresses),
        zone.session.send(Question(zone.name, NS), addresses),
    )
    replies = await zone.session.replies(probe)
    perfect = {reply for reply in set(replies.values()) if _is_perfect_soa(reply, probe.section, zone.name)}
    passed = {address: reply for address, reply in replies.items() if reply in perfect}
    if len(passed) < len(replies):  # now, or a dead address would be waited for twice
        zone.session.send(Question(zone.name, SOA), addresses.difference(passed))
    controls = await zone.session.replies(plain)
    zone.probed.update(
        {
            address: reply
            for address, reply in passed.items()
            if address in controls and controls[address].authoritative
        }
    )
    for edns in SOA_DIALECTS:
        zone.session.stand_in(Question(zone.name, SOA, edns), zone.probed)


async def probe_tcp(zone: Zone) -> set[str]:
    """The addresses that pass a second probe, over TCP and in the opposite case.

    It asks what the DNSSEC cases need anyway: a signed zone's NS records, or another zone's keys.
    """
    if not zone.probed:
        return set()
    signed = is_signing(zone)
    rtype = NS if signed else DNSKEY
    question = Question(zone.name.title().swapcase(), rtype, DNSSEC, tcp=True, tentative=True)
    probe = zone.session.send(question, frozenset(zone.probed))
    replies = await zone.session.replies(probe)
    plain = zone.session.send(Question(zone.name, NS), frozenset()).replies
    sets = {address: (reply, zone.probed[address], plain[address]) for address, reply in replies.items()}
    perfect = {
        (reply, soa, ns)
        for reply, soa, ns in set(sets.values())
        if _is_perfect(reply, probe.section)
        and (_same_servers(reply, ns, zone.name) if signed else _same_soa(reply, soa))
    }
    passed = {address for address, each in sets.items() if each in perfect}
    for spared, source in (
        (Question(zone.name, rtype, DNSSEC), replies),
        (Question(zone.name, SOA, tcp=True), zone.probed),
        (Question(zone.name, NS, tcp=True), plain),
    ):
        zone.session.stand_in(spared, {address: source[address] for address in passed})
    return passed


def is_signing(zone: Zone) -> bool:
    """Whether some reply to the first probe had a signature."""
    return any(len(reply.answer) > 1 for reply in zone.probed.values())


def _is_perfect(reply: Reply, section: bytes) -> bool:
    edns = reply.edns
    if edns is None or edns.version or edns.flags != DO or edns.option(UNASSIGNED_OPTION):
        return False
    return reply.authoritative and not reply.tc and reply.question == section


def _is_perfect_soa(reply: Reply, section: bytes, name: str) -> bool:
    alone = len(reply.answer) - len(reply.answer.of(RRSIG)) == 1
    return alone and _is_perfect(reply, section) and bool(reply.answer.of(SOA, name))


def _same_servers(reply: Reply, plain: Reply, name: str) -> bool:
    servers = set(reply.answer.of(NS))
    return bool(servers) and servers == set(plain.answer.of(NS, name))


def _same_soa(denial: Reply, answer: Reply) -> bool:
    one, other = (
        [(soa.name, soa.mname, soa.rname) for soa in section.of(SOA)]
        for section in (denial.authority, answer.answer)
    )
    return not denial.answer and one == other
