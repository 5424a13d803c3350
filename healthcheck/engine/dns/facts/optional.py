"""Types that few zones have at their apex, asked for with as few queries as will show that there are none."""

from healthcheck.engine.dns.facts.dnssec.replies import apex_denials, spare_denied
from healthcheck.engine.dns.facts.servers import soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.query import DNSSEC


async def ask_optional(zone: Zone, rtype: int) -> Replies:
    """Replies, with DNSSEC, from the servers that have the zone. If there are no records, from only some.

    A validated type bitmap answers for its server. Without those, one server for each serial is asked first.
    """
    soas = await zone.get(soa_records)
    if zone.combines and soas:
        if await zone.get(apex_denials):
            await spare_denied(zone, rtype)
        else:
            order = zone.network.transport.in_turn([server.address for server in soas], zone.name, rtype)
            serials = {server.address: soa.serial for server, soa in soas.items()}
            first = {serials[peer.address]: peer.address for peer in reversed(order)}.values()
            asked: list[Server] = [server for server in soas if server.address in first]
            replies = await zone.ask(asked, rtype, edns=DNSSEC)
            if all(reply.authoritative and not reply.answer for reply in replies.values()):
                return replies
    return await zone.ask(soas, rtype, edns=DNSSEC)
