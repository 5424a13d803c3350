"""The name servers as the domain itself lists them, all servers together, and their first replies."""

from collections.abc import Collection, Iterable
from contextlib import closing
from typing import NamedTuple

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import MOST_NAMES, NsSet, look_up_hosts, merged
from healthcheck.engine.dns.facts.own_resolver import own_resolver
from healthcheck.engine.dns.facts.probes import probe_tcp, probe_udp
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.session import Session
from healthcheck.engine.dns.wire.query import Question
from healthcheck.engine.dns.wire.records import AAAA, CNAME, NS, SOA, A, Address, RType, Soa
from healthcheck.engine.dns.wire.reply import SILENCE
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import is_within

MOST_ADDRESS_QUERIES = 700  # thirteen names on twenty-six addresses


class FirstReplies(NamedTuple):
    soa: Replies
    ns: Replies
    gap: str | None  # why some server is missing from them


async def _ask_first(zone: Zone, servers: Collection[Server]) -> FirstReplies:
    """An address that ignores both of the plainest questions is asked nothing more over UDP."""
    if zone.combines:
        await probe_udp(zone, servers)
    asked = zone.ask(servers, SOA), zone.ask(servers, NS)
    soa, ns = await asked[0], await asked[1]
    for server, reply in soa.items():
        if not reply.received and server in ns and not ns[server].received:
            zone.session.dead.add(server.address)
    return FirstReplies(soa, ns, asked[0].skipped or asked[1].skipped)


async def first_replies(zone: Zone) -> FirstReplies:
    """The replies of the delegation's servers to SOA and NS queries."""
    delegated = await zone.get(delegation)
    found = await _ask_first(zone, delegated.servers)
    return found._replace(gap=delegated.gap) if delegated.gap else found


async def ask_addresses(
    zone: Zone, servers: Collection[Server], names: Iterable[str]
) -> dict[tuple[str, RType[Address]], Replies]:
    """The servers' replies on the addresses of names inside the domain. Of a great many, some are asked."""
    names = sorted(names)[:MOST_NAMES]
    most = MOST_ADDRESS_QUERIES // (2 * len(names) or 1)
    if len(servers) > most:
        zone.budget.run_out(DnsReason.MANY_TO_ASK(most=most))
        first = (await zone.get(first_replies)).soa
        servers = sorted(servers, key=lambda server: not (server in first and first[server].authoritative))[
            :most
        ]
    asked = {(name, rtype): zone.ask(servers, rtype, name) for name in names for rtype in (A, AAAA)}
    return {question: await replies for question, replies in asked.items()}


async def own_names(zone: Zone) -> set[str]:
    """The names in the domain's own NS records."""
    replies = set((await zone.get(first_replies)).ns.values())
    return {ns.target for reply in replies if reply.aa for ns in reply.answer.of(NS, zone.name)}


async def own_servers(zone: Zone) -> NsSet:
    """The name servers by the domain's own NS records."""
    delegated, first = await zone.get(delegation), await zone.get(first_replies)
    names = await zone.get(own_names)
    if first.gap and not names:
        raise NotMeasured(first.gap)
    inside = [name for name in names if is_within(name, zone.name)]
    if not inside and names == delegated.hosts.keys():
        return delegated
    given = {name: zone.proposal.hosts[name] for name in names - set(inside) if zone.proposal.hosts.get(name)}
    hosts: Hosts = dict.fromkeys(inside, ()) | given
    elsewhere, aliases = names - hosts.keys(), set[str]()
    for (name, rtype), replies in (await ask_addresses(zone, delegated.servers, inside)).items():
        for reply in set(replies.values()):
            if reply.authoritative and (records := reply.answer.of(rtype, name)):
                hosts = merged(hosts, {name: tuple(record.address for record in records)})
            elif reply.aa and reply.answer.of(CNAME, name):
                aliases.add(name)
            elif reply.referral(name, zone.name):
                elsewhere.add(name)
    found = await look_up_hosts(zone, elsewhere | aliases, await zone.get(own_resolver))
    gap = DnsReason.MANY_NAMES(most=MOST_NAMES) if len(inside) > MOST_NAMES else found.gap
    return NsSet.of(merged(hosts, found.hosts), gap)._replace(aliases=frozenset(aliases))


async def all_servers(zone: Zone) -> NsSet:
    """The delegation's name servers and the domain's own, together."""
    delegated = await zone.get(delegation)
    try:
        own = await zone.get(own_servers)
    except NotMeasured as error:
        return delegated._replace(gap=str(error))
    if own is delegated:
        return delegated
    both = NsSet.of(merged(delegated.hosts, own.hosts), delegated.gap or own.gap)
    await _ask_first(zone, both.servers)
    return both


async def nameservers(zone: Zone) -> tuple[Server, ...]:
    known = await zone.get(all_servers)
    return known.servers or known.whole().servers


async def soa_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), SOA)


async def ns_replies(zone: Zone) -> Replies:
    return await zone.ask(await zone.get(nameservers), NS)


async def fully_probed(zone: Zone) -> set[str]:
    """The addresses that passed both probes. Await this before asking what the second stands in for."""
    await zone.get(all_servers)
    return await probe_tcp(zone)


async def tcp_soa_replies(zone: Zone) -> Replies:
    await zone.get(fully_probed)
    return await zone.ask(await zone.get(nameservers), SOA, tcp=True)


async def tcp_ns_replies(zone: Zone) -> Replies:
    await zone.get(fully_probed)
    return await zone.ask(await zone.get(nameservers), NS, tcp=True)


async def soa_records(zone: Zone) -> dict[Server, Soa]:
    """The SOA of each server that gives one with authority."""
    found = {}
    for server, reply in (await zone.get(soa_replies)).items():
        if reply.authoritative and (records := reply.answer.of(SOA, zone.name)):
            found[server] = records[0]
    return found


async def fallen_silent(zone: Zone, servers: Collection[Server]) -> set[Server]:
    """The servers that no longer answer a plain query. It is sent anew, and not recalled by the zone."""
    if not servers:
        return set()
    with (
        closing(Session(zone.network.transport, Budget(zone.budget.seconds, len(servers)))) as session,
        zone.budget,
    ):
        inquiry = session.send(Question(zone.name, SOA), frozenset(server.address for server in servers))
        replies = await session.replies(inquiry)
    return {server for server in servers if not replies.get(server.address, SILENCE).received}


async def apex(zone: Zone) -> str:
    """The domain's name, for the checks that need it."""
    return zone.name
