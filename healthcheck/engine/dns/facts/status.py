"""Whether the domain is there to be examined at all."""

from typing import Literal

from healthcheck.engine.dns.facts.parent import ReplyKind, parent
from healthcheck.engine.dns.facts.servers import first_replies
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import SOA
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT

Status = Literal["served", "unserved", "undelegated", "not-a-zone"]
UNTESTABLE: dict[str, str] = {
    "unserved": DnsReason.UNSERVED,
    "undelegated": DnsReason.UNDELEGATED,
    "not-a-zone": DnsReason.NOT_A_ZONE,
}


def serves(reply: Reply, name: str) -> bool:
    """Whether a reply to an SOA query shows a working server."""
    return reply.authoritative and bool(reply.answer.of(SOA, name))


async def status(zone: Zone) -> Status:
    if zone.name != ROOT and not zone.proposal.hosts:
        found = await zone.get(parent)
        if not found.servers:
            return (
                "not-a-zone"
                if any(s.seen is ReplyKind.NO_ZONE for s in found.replies_above)
                else "undelegated"
            )
    first = await zone.get(first_replies)
    if any(serves(reply, zone.name) for reply in first.soa.values()):
        return "served"
    if first.gap:
        raise NotMeasured(first.gap)
    return "unserved"
