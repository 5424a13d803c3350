"""The name servers as the parent lists them."""

from healthcheck.engine.dns.facts.hosts import NsSet, look_up_hosts, merged
from healthcheck.engine.dns.facts.parent import ReplyKind, parent
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.resolver import Cut, hosts_in
from healthcheck.engine.dns.wire.records import NS
from healthcheck.names import ROOT, is_within


async def glue(zone: Zone) -> Hosts:
    """Each name in the delegation, with the addresses that the parent gives for it."""
    if zone.proposal.hosts:
        return zone.proposal.hosts
    if zone.name == ROOT:
        return zone.network.hints
    found = await zone.get(parent)
    # A referral is the same whatever type was asked for, so the walk's are used.
    if referrals := [
        parent_reply.reply for parent_reply in found.replies_above if parent_reply.seen is ReplyKind.REFERRAL
    ]:
        return merged(*[hosts_in(reply, reply.authority.of(NS, zone.name), ROOT) for reply in referrals])
    # Every parent server serves the domain as well, and shows only the domain's own records.
    replies = [reply for reply in (await zone.ask(found.servers, NS)).values() if reply.authoritative]
    hosts = merged(*[hosts_in(reply, reply.answer.of(NS, zone.name), zone.name) for reply in replies])
    bare = [name for name, addresses in hosts.items() if not addresses and is_within(name, zone.name)]
    through = Cut(zone.name, {str(server): (server.address,) for server in found.servers})
    looked_up = await look_up_hosts(zone, bare, zone.network.resolver.below(through, zone.session))
    return hosts | looked_up.whole().hosts


async def delegation(zone: Zone) -> NsSet:
    """Names inside the domain have their glue. Others are looked up, unless the user gave addresses."""
    hosts = await zone.get(glue)
    outside = [name for name in hosts if not is_within(name, zone.name) and not zone.proposal.hosts.get(name)]
    found = await look_up_hosts(zone, outside)
    return found if len(outside) == len(hosts) else NsSet.of(hosts | found.hosts, found.gap)
