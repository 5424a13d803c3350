"""The walk from the root to a domain's parent, along every server on the way (Zonemaster's MethodsV2).

All but the last step is the same for a domain's siblings, and is shared.
"""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from healthcheck.doubt import Doubt, note
from healthcheck.engine.dns.facts.hosts import look_up_hosts, merged
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone, servers_of
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.resolver import FAILURE_TTL, hosts_in
from healthcheck.engine.dns.wire.records import CNAME, DNAME, NS, SOA
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN, Reply
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT, parent_of

WALK_SECONDS = 600


class Seen(Enum):
    """What a server says of a name below its zone, when asked for its SOA."""

    REFERRAL = auto()
    ZONE = auto()  # it serves that zone too
    NOTHING = auto()  # NXDOMAIN
    NO_ZONE = auto()  # a name within its own zone
    ALIAS = auto()  # a DNAME


class Sighting(NamedTuple):
    seen: Seen
    zone: str
    servers: list[Server]
    reply: Reply


class Slip(NamedTuple):
    """A server on the way that gave no usable reply."""

    server: Server
    name: str
    rtype: str


class Approach(NamedTuple):
    """Who can tell of the names directly below one name."""

    servers: dict[str, list[Server]]  # by their zone
    denials: list[Sighting]  # that the name, or one above it, exists
    slips: list[Slip]
    doubt: str | None


class Parent(NamedTuple):
    """All is empty for the root, and in an undelegated test."""

    sightings: list[Sighting] = []
    slips: list[Slip] = []
    zone: str | None = None  # the lowest that any server claims
    servers: tuple[Server, ...] = ()  # those that know the domain as a zone
    denials: list[Sighting] = []  # of a name between the parent and the domain


async def parent(zone: Zone) -> Parent:
    if zone.name == ROOT or zone.proposal.hosts:
        return Parent()
    above = await zone.share(_approach, parent_of(zone.name))
    sightings, slips, doubt = await _sight(zone, above, zone.name)
    servers = [server for s in sightings if s.seen in (Seen.REFERRAL, Seen.ZONE) for server in s.servers]
    sightings = sightings or list(above.denials)
    if slips and not sightings:
        note(Doubt.UPSTREAM)
    if doubt and not sightings:
        raise NotMeasured(doubt)
    for sighting in [
        s for s in sightings if s.seen is Seen.NO_ZONE and not s.reply.answer.of(CNAME, zone.name)
    ]:
        for reply, senders in by_reply(await zone.ask(sighting.servers, DNAME)).items():
            if reply.authoritative and reply.answer.of(DNAME, zone.name):
                sightings.append(Sighting(Seen.ALIAS, sighting.zone, senders, reply))
    lowest = max([sighting.zone for sighting in sightings], key=len, default=None)
    return Parent(sightings, slips, lowest, tuple(sorted(set(servers))), above.denials)


def by_reply(replies: Replies) -> dict[Reply, list[Server]]:
    """Servers mostly agree, so judge each distinct reply once."""
    groups: dict[Reply, list[Server]] = {}
    for server, reply in replies.items():
        if reply in groups:
            groups[reply].append(server)
        else:
            groups[reply] = [server]
    return groups


def _classify(reply: Reply, name: str) -> Seen | None:
    if reply.referral(name, parent_of(name)):
        return Seen.REFERRAL
    if reply.authoritative:
        return Seen.ZONE if len(reply.answer.of(SOA, name)) == 1 else Seen.NO_ZONE
    if reply.aa and reply.rcode == NXDOMAIN:
        return Seen.NO_ZONE if reply.answer.of(CNAME, name) else Seen.NOTHING
    if reply.rcode == NOERROR and reply.answer.of(CNAME, name) and reply.authority.of(NS):
        return Seen.NO_ZONE
    return None


async def _sight(zone: Zone, above: Approach, name: str) -> tuple[list[Sighting], list[Slip], str | None]:
    sightings, slips, doubt = list[Sighting](), list(above.slips), above.doubt
    for holder, asked in [
        (holder, zone.ask(servers, SOA, name)) for holder, servers in above.servers.items()
    ]:
        for reply, servers in by_reply(await asked).items():
            if seen := _classify(reply, name):
                sightings.append(Sighting(seen, holder, servers, reply))
            else:
                slips += [Slip(server, name, "SOA") for server in servers]
        doubt = doubt or asked.skipped
    return sightings, slips, doubt


async def _approach(zone: Zone, name: str) -> tuple[Approach, float]:
    servers: dict[str, list[Server]] = defaultdict(list)
    denials: list[Sighting] = []
    if name == ROOT:
        candidates, slips, doubt = set(servers_of(zone.world.hints)), list[Slip](), None
    else:
        above = await zone.share(_approach, parent_of(name))
        sightings, slips, doubt = await _sight(zone, above, name)
        candidates = {server for s in sightings if s.seen is Seen.ZONE for server in s.servers}
        referrals = [s.reply for s in sightings if s.seen is Seen.REFERRAL]
        candidates |= await _servers_in(
            zone, [hosts_in(r, r.authority.of(NS, name), ROOT) for r in referrals]
        )
        denials = above.denials + [sighting for sighting in sightings if sighting.seen is Seen.NOTHING]
        for sighting in sightings:
            # Some servers deny a name that has only names below it. The root's do not.
            if sighting.seen is Seen.NO_ZONE or (sighting.seen is Seen.NOTHING and sighting.zone != ROOT):
                servers[sighting.zone] += sighting.servers
    if working := await _working_servers(zone, name, candidates, slips):
        servers[name] = sorted(working)
    if slips and not servers:
        note(Doubt.UPSTREAM)
    doubt = doubt or min(zone.skipped, default=None)
    return Approach(dict(servers), denials, slips, doubt), WALK_SECONDS if servers else FAILURE_TTL


async def _working_servers(zone: Zone, name: str, candidates: set[Server], slips: list[Slip]) -> set[Server]:
    """The candidates that serve the zone, and those that they name in turn."""
    working, tried = set[Server](), set[Server]()
    while new := sorted(candidates - tried):
        tried.update(new)
        asked = zone.ask(new, SOA, name), zone.ask(new, NS, name)
        try:
            soa_replies, ns_replies = await asked[0], await asked[1]
        except NotMeasured:
            break
        named, vouched = [], {server.name for server in working}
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
            if server.name not in vouched:  # a stale address beside working glue is on nobody's way
                slips.append(Slip(server, name, failed))
        candidates = await _servers_in(zone, named)
    return working


async def _servers_in(zone: Zone, parts: Iterable[Hosts]) -> set[Server]:
    hosts = merged(*parts)
    looked_up = await look_up_hosts(zone, [name for name, addresses in hosts.items() if not addresses])
    return {*servers_of(hosts), *looked_up.servers}
