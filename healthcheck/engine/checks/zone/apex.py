"""The apex's SOA and MX records, for the cases that judge one server's copy."""

from collections.abc import Generator

from healthcheck.engine.checks.registry import Inapplicable
from healthcheck.engine.checks.tags import Observation, Tags, debug
from healthcheck.engine.dns.facts.common_lookups import ask_apex
from healthcheck.engine.dns.facts.servers import soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.records import MX, Soa
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT, is_within

DIG_MX = "dig @{address} {domain} MX +norecurse +noedns"

Soas = dict[Server, Soa]


class OfSoa(Tags):
    NO_RESPONSE_SOA_QUERY = debug("No server gives the SOA record.")


def first_soa(tags: type[OfSoa], soas: Soas) -> Generator[Observation, None, Soa]:
    for soa in soas.values():
        return soa
    yield tags.NO_RESPONSE_SOA_QUERY()
    raise Inapplicable


class OfMx(Tags):
    NO_RESPONSE_MX_QUERY = debug("No server answers a query for MX records with authority.")


async def mx_replies(zone: Zone) -> Replies:
    return await ask_apex(zone, await zone.get(soa_records), MX)


def first_mx_reply(tags: type[OfMx], replies: Replies) -> Generator[Observation, None, Reply]:
    for reply in replies.values():
        if reply.authoritative:
            return reply
    yield tags.NO_RESPONSE_MX_QUERY()
    if not replies:  # no server has the zone
        raise Inapplicable
    raise NotMeasured(DnsReason.MX_UNANSWERED)


def mail_hosts(reply: Reply, name: str) -> list[str]:
    """A null MX names no host."""
    return [mx.exchange for mx in reply.answer.of(MX, name) if mx.exchange != ROOT]


def is_mail_domain(name: str) -> bool:
    """The root, top-level domains and all under arpa are not expected in mail addresses."""
    return name != ROOT and "." in name and not is_within(name, "arpa")
