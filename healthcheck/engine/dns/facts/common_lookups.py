"""The questions that resolvers put to every domain, and what they make of each server's replies."""

from collections.abc import Collection
from typing import Any, NamedTuple

from healthcheck.engine.dns.facts.dnssec.chain import Security, own_trust
from healthcheck.engine.dns.facts.dnssec.replies import ds_set
from healthcheck.engine.dns.facts.dnssec.trust import Outcome, judge_link, resolution
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import soa_records
from healthcheck.engine.dns.facts.status import status
from healthcheck.engine.dns.facts.zone import PendingReplies, Replies, Server, Zone
from healthcheck.engine.dns.resolve.resolver import MOST_ALIASES, Failure, Link, Lookup, is_usable, speaks_of
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import AAAA, CNAME, MX, TXT, A, RType
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.errors import NotMeasured
from healthcheck.model.dns import Topic
from healthcheck.names import MAX_NAME, child_of, is_within, labels_of

TOPICS: dict[Topic, tuple[str | None, RType[Any]]] = {  # the label below the apex, and the type
    "A": (None, A),
    "AAAA": (None, AAAA),
    "MX": (None, MX),
    "TXT": (None, TXT),
    "www": ("www", A),
    "_dmarc": ("_dmarc", TXT),
}


class Attempt(NamedTuple):
    servers: list[Server]  # that gave one reply; none if a lookup took whichever answered
    outcome: Outcome


class CommonLookup(NamedTuple):
    topic: Topic
    name: str
    rtype: RType[Any]
    attempts: list[Attempt]
    gap: str | None = None  # why some attempts are missing

    @property
    def fails(self) -> bool:
        """Whether the lookup fails whichever server a resolver picks."""
        return not self.gap and all(attempt.outcome.fails for attempt in self.attempts)


def require_measured(tried: list[CommonLookup]) -> None:
    for common in tried:
        if common.gap:
            raise NotMeasured(common.gap)


async def ask_apex(zone: Zone, servers: Collection[Server], rtype: int) -> Replies:
    """Replies to a plain question. In a signed zone, a good reply to the same with DNSSEC stands in."""
    if not servers or not await _has_ds(zone):
        return await zone.ask(servers, rtype)
    replies = await zone.ask(servers, rtype, edns=DNSSEC)
    if others := [server for server, reply in replies.items() if not reply.authoritative]:
        replies |= await zone.ask(others, rtype)
    return replies


async def _has_ds(zone: Zone) -> bool:
    try:
        above = await zone.get(ds_set)
        return bool(above.records) or above.root
    except NotMeasured:
        return False


async def common_lookups(zone: Zone) -> list[CommonLookup]:
    """The lookup of each topic, at every server if test cases ask them anyway or signatures are due."""
    if (state := await zone.get(status)) == "undelegated":
        return []
    servers = await zone.get(soa_records) if state == "served" else {}
    edns = DNSSEC if await _has_ds(zone) else None
    started = []
    for topic, (label, rtype) in TOPICS.items():
        name = child_of(zone.name, label) if label else zone.name
        if label and (len(labels_of(zone.name)) < 2 or len(name) > MAX_NAME):
            continue
        asked = zone.ask(servers, rtype, name, edns=edns) if servers and (edns or not label) else None
        started.append(zone.start(_resolve(zone, CommonLookup(topic, name, rtype, []), asked)))
    return [await common for common in started]


async def _resolve(zone: Zone, common: CommonLookup, asked: PendingReplies | None) -> CommonLookup:
    name, rtype = common.name, common.rtype
    try:
        if asked is None:
            common.attempts.append(Attempt([], await _by_any_server(zone, name, rtype)))
        else:
            for reply, servers in by_reply(await asked).items():
                common.attempts.append(Attempt(servers, await _by_reply(zone, name, rtype, reply)))
    except NotMeasured as error:
        return common._replace(gap=str(error))
    return common


async def _by_reply(zone: Zone, name: str, rtype: RType[Any], reply: Reply) -> Outcome:
    trust = await zone.get(own_trust)
    if trust.security is Security.BOGUS:
        return Outcome(trust, trust.security, name)
    if not is_usable(Lookup(name, rtype), zone.name, reply):
        return Outcome(trust, trust.security, name, Failure.REFUSED if reply.received else Failure.SILENT)
    if reply.referral(name, zone.name):
        return await _by_any_server(zone, name, rtype)
    for _ in range(MOST_ALIASES):
        outcome = await judge_link(zone, Link(name, zone.name, reply), rtype)
        aliases = reply.answer.of(CNAME, name)
        if outcome.fails or not aliases:
            return outcome
        name = aliases[0].target
        if not (is_within(name, zone.name) and speaks_of(reply, name, rtype)):
            return await _by_any_server(zone, name, rtype)
    return outcome._replace(failure=Failure.LOOP)


async def _by_any_server(zone: Zone, name: str, rtype: RType[Any]) -> Outcome:
    trust = await zone.get(own_trust)
    if trust.security is Security.BOGUS:
        return Outcome(trust, trust.security, name)
    if trust.security is Security.INSECURE and is_within(name, zone.name):
        answer = await lookup(zone, name, rtype)  # the very lookup that mail and web make
        outside = [alias.target for alias in answer.aliases if not is_within(alias.target, zone.name)]
        if answer.failure or not outside:
            return Outcome(trust, trust.security, answer.links[-1].name, answer.failure)
        name = outside[0]
    outcome = await resolution(zone, name, rtype)
    if outcome.failure and outcome.security is Security.INSECURE:  # resolvers then try without EDNS
        return outcome._replace(failure=(await lookup(zone, name, rtype)).failure)
    return outcome
