"""A parent's servers that have the same serial serve the same zone, so two of them answer for the rest.

The serials are asked for every few seconds, for all domains at once. A server that lags has another serial,
and one that is lame or silent has none, so each of those is still asked about every domain.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.query import DNSSEC, Question
from healthcheck.engine.dns.wire.records import RRSIG, SOA, Record
from healthcheck.engine.dns.wire.reply import SILENCE, Reply

SERIAL_SECONDS = 10

Copy = dict[str, str]  # the servers that have one serial: each address with its name


async def spare_copies(
    zone: Zone, holder: str, servers: Iterable[Server], spared: Question, good: Callable[[Reply], bool]
) -> None:
    """Ask two servers of each copy with DNSSEC. If both give the same good reply, it stands in for all."""
    question = replace(spared, edns=DNSSEC, tentative=True)
    samples = []
    for copy in await zone.share(_copies, (holder, tuple(servers))):
        first, *others = (
            peer.address for peer in zone.network.transport.in_turn(copy, zone.name, spared.type)
        )
        second = next((address for address in others if copy[address] != copy[first]), first)
        samples.append((copy, first, second))
    asked = frozenset([address for _, *sample in samples for address in sample])
    replies, stand_ins = await zone.session.replies(zone.session.send(question, asked)), {}
    for copy, first, second in samples:
        one, other = replies.get(first, SILENCE), replies.get(second, SILENCE)
        if good(one) and (one is other or (good(other) and _content(one) == _content(other))):
            stand_ins.update(dict.fromkeys(copy, one))
    zone.session.stand_in(spared, stand_ins)


async def _copies(root: Zone, key: tuple[str, tuple[Server, ...]]) -> tuple[list[Copy], float]:
    holder, servers = key
    names = {server.address: server.name for server in servers}
    asked = root.session.send(Question(holder, SOA, tentative=True), frozenset(names))
    copies: dict[int, Copy] = {}
    for address, reply in (await root.session.replies(asked)).items():
        if reply.authoritative and (soa := reply.answer.of(SOA, holder)):
            copies.setdefault(soa[0].serial, {})[address] = names[address]
    return list(copies.values()), SERIAL_SECONDS


def _content(reply: Reply) -> set[Record | int]:
    """The records in any order. Servers that sign for themselves differ in their signatures."""
    records = reply.answer + reply.authority + reply.additional
    return {RRSIG if record.type == RRSIG else record for record in records}
