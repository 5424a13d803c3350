"""Types that few zones have at their apex, asked for with as few queries as will show that there are none."""

from healthcheck.engine.dns.facts.dnssec.replies import spare_denied
from healthcheck.engine.dns.facts.servers import soa_records
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.query import DNSSEC


async def ask_optional(zone: Zone, rtype: int, everywhere: bool = True) -> Replies:
    """Replies, with DNSSEC, from the servers that have the zone. If they have no records, from only some.

    A validated type bitmap answers for its server. Without those, one server for each serial is asked first.
    Unless records are wanted from `everywhere`, those servers also do if they give the same ones.
    """
    soas = await zone.get(soa_records)
    if zone.combines and soas and not await spare_denied(zone, rtype):
        serials = {server.address: soa.serial for server, soa in soas.items()}
        order = zone.network.transport.in_turn(serials, zone.name, rtype)
        first = {serials[peer.address]: peer.address for peer in reversed(order)}.values()
        replies = await zone.ask([server for server in soas if server.address in first], rtype, edns=DNSSEC)
        distinct = set(replies.values())
        if all(reply.authoritative for reply in distinct) and (
            not any(reply.answer for reply in distinct) or (not everywhere and len(distinct) == 1)
        ):
            return replies
    return await zone.ask(soas, rtype, edns=DNSSEC)
