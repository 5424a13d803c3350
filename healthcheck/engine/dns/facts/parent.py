"""The walk from the root to a domain's parent, along every server on the way (Zonemaster's MethodsV2).

All but the last step is the same for a domain's siblings, and is shared.
"""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from healthcheck.doubt import Doubt, note
from healthcheck.engine.dns.facts.copies import spare_copies
from healthcheck.engine.dns.facts.hosts import look_up_hosts, merged
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone, servers_of
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.resolver import FAILURE_TTL, hosts_in
from healthcheck.engine.dns.wire.query import Question
from healthcheck.engine.dns.wire.records import CNAME, DNAME, NS, SOA
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN, Reply
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT, parent_of

WALK_SECONDS = 600


class ReplyKind(Enum):
    """The kinds of reply that a server gives when asked for the SOA of a name below its zone."""

    REFERRAL = auto()
    ZONE = auto()  # it serves that zone too
    NOTHING = auto()  # NXDOMAIN
    NO_ZONE = auto()  # a name within its own zone
    ALIAS = auto()  # a DNAME


class ParentReply(NamedTuple):
    seen: ReplyKind
    zone: str
    servers: list[Server]
    reply: Reply


class UnusableReply(NamedTuple):
    """A server on the way that gave no usable reply."""

    server: Server
    name: str
    rtype: str


class ServersAbove(NamedTuple):
    """The servers to ask about a name's children."""

    servers: dict[str, list[Server]]  # by their zone
    denials: list[ParentReply]  # that the name, or one above it, exists
    unusable: list[UnusableReply]
    gap: str | None


class Parent(NamedTuple):
    """The parent zone and its replies. All is empty for the root, and in an undelegated test."""

    replies_above: list[ParentReply] = []
    unusable: list[UnusableReply] = []
    zone: str | None = None  # the lowest that any server claims
    servers: tuple[Server, ...] = ()  # those that know the domain as a zone
    denials: list[ParentReply] = []  # of a name between the parent and the domain


async def parent(zone: Zone) -> Parent:
    if zone.name == ROOT or zone.proposal.hosts:
        return Parent()
    above = await zone.share(_servers_above, parent_of(zone.name))
    if zone.combines and len(above.servers) == 1:
        [(holder, holding)] = above.servers.items()
        await spare_copies(zone, holder, holding, Question(zone.name, SOA), partial(_is_referral, zone.name))
    replies_above, unusable, gap = await _ask_above(zone, above, zone.name)
    servers = [
        server
        for s in replies_above
        if s.seen in (ReplyKind.REFERRAL, ReplyKind.ZONE)
        for server in s.servers
    ]
    replies_above = replies_above or list(above.denials)
    if unusable and not replies_above:
        note(Doubt.UPSTREAM)
    if gap and not replies_above:
        raise NotMeasured(gap)
    for parent_reply in [
        s for s in replies_above if s.seen is ReplyKind.NO_ZONE and not s.reply.answer.of(CNAME, zone.name)
    ]:
        for reply, senders in by_reply(await zone.ask(parent_reply.servers, DNAME)).items():
            if reply.authoritative and reply.answer.of(DNAME, zone.name):
                replies_above.append(ParentReply(ReplyKind.ALIAS, parent_reply.zone, senders, reply))
    lowest = max([parent_reply.zone for parent_reply in replies_above], key=len, default=None)
    return Parent(replies_above, unusable, lowest, tuple(sorted(set(servers))), above.denials)


def by_reply(replies: Replies) -> dict[Reply, list[Server]]:
    """Servers mostly agree, so judge each distinct reply once."""
    distinct = set(replies.values())
    if len(distinct) == 1:
        return {distinct.pop(): list(replies)}
    groups: dict[Reply, list[Server]] = {}
    for server, reply in replies.items():
        if reply in groups:
            groups[reply].append(server)
        else:
            groups[reply] = [server]
    return groups


def _is_referral(name: str, reply: Reply) -> bool:
    return not reply.aa and reply.referral(name, parent_of(name)) is not None


def _classify(reply: Reply, name: str) -> ReplyKind | None:
    if reply.referral(name, parent_of(name)):
        return ReplyKind.REFERRAL
    if reply.authoritative:
        return ReplyKind.ZONE if len(reply.answer.of(SOA, name)) == 1 else ReplyKind.NO_ZONE
    if reply.aa and reply.rcode == NXDOMAIN:
        return ReplyKind.NO_ZONE if reply.answer.of(CNAME, name) else ReplyKind.NOTHING
    if reply.rcode == NOERROR and reply.answer.of(CNAME, name) and reply.authority.of(NS):
        return ReplyKind.NO_ZONE
    return None


async def _ask_above(
    zone: Zone, above: ServersAbove, name: str
) -> tuple[list[ParentReply], list[UnusableReply], str | None]:
    replies_above, unusable, gap = list[ParentReply](), list(above.unusable), above.gap
    for holder, asked in [
        (holder, zone.ask(servers, SOA, name)) for holder, servers in above.servers.items()
    ]:
        for reply, servers in by_reply(await asked).items():
            if seen := _classify(reply, name):
                replies_above.append(ParentReply(seen, holder, servers, reply))
            else:
                unusable += [UnusableReply(server, name, "SOA") for server in servers]
        gap = gap or asked.skipped
    return replies_above, unusable, gap


async def _servers_above(zone: Zone, name: str) -> tuple[ServersAbove, float]:
    servers: dict[str, list[Server]] = defaultdict(list)
    denials: list[ParentReply] = []
    if name == ROOT:
        candidates, unusable, gap = set(servers_of(zone.network.hints)), list[UnusableReply](), None
    else:
        above = await zone.share(_servers_above, parent_of(name))
        replies_above, unusable, gap = await _ask_above(zone, above, name)
        candidates = {server for s in replies_above if s.seen is ReplyKind.ZONE for server in s.servers}
        referrals = [s.reply for s in replies_above if s.seen is ReplyKind.REFERRAL]
        candidates |= await _servers_in(
            zone, [hosts_in(r, r.authority.of(NS, name), ROOT) for r in referrals]
        )
        denials = above.denials + [
            parent_reply for parent_reply in replies_above if parent_reply.seen is ReplyKind.NOTHING
        ]
        for parent_reply in replies_above:
            # Some servers deny a name that has only names below it. The root's do not.
            if parent_reply.seen is ReplyKind.NO_ZONE or (
                parent_reply.seen is ReplyKind.NOTHING and parent_reply.zone != ROOT
            ):
                servers[parent_reply.zone] += parent_reply.servers
    if working := await _working_servers(zone, name, candidates, unusable):
        servers[name] = sorted(working)
    if unusable and not servers:
        note(Doubt.UPSTREAM)
    gap = gap or min(zone.skipped, default=None)
    return ServersAbove(dict(servers), denials, unusable, gap), WALK_SECONDS if servers else FAILURE_TTL


async def _working_servers(
    zone: Zone, name: str, candidates: set[Server], unusable: list[UnusableReply]
) -> set[Server]:
    """The candidates that serve the zone, and those that they name in turn."""
    working, tried = set[Server](), set[Server]()
    while new := sorted(candidates - tried):
        tried.update(new)
        asked = zone.ask(new, SOA, name), zone.ask(new, NS, name)
        try:
            soa_replies, ns_replies = await asked[0], await asked[1]
        except NotMeasured:
            break
        named, working_names = [], {server.name for server in working}
        for server in soa_replies.keys() & ns_replies.keys():
            soa, ns = soa_replies[server], ns_replies[server]
            if not soa.authoritative or [record.name for record in soa.answer.of(SOA)] != [name]:
                failed = "SOA"
            elif not ns.authoritative or {record.name for record in ns.answer.of(NS)} != {name}:
                failed = "NS"
            else:
                working.add(server)
                named.append(hosts_in(ns, ns.answer.of(NS), ROOT))
                continue
            if server.name not in working_names:  # a stale address beside working glue is on nobody's way
                unusable.append(UnusableReply(server, name, failed))
        candidates = await _servers_in(zone, named)
    return working


async def _servers_in(zone: Zone, parts: Iterable[Hosts]) -> set[Server]:
    hosts = merged(*parts)
    looked_up = await look_up_hosts(zone, [name for name, addresses in hosts.items() if not addresses])
    return {*servers_of(hosts), *looked_up.servers}
