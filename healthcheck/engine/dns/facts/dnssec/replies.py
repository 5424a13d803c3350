"""The DNSSEC questions, in two round trips: DS and DNSKEY, and then the rest if the zone is signed.

Servers that gave the same replies are grouped, and each group is judged once.
"""

from collections.abc import Collection
from typing import NamedTuple

from healthcheck.doubt import Doubt, note
from healthcheck.engine.dns.facts.copies import spare_copies
from healthcheck.engine.dns.facts.dnssec.stand_ins import ds_reply_in, proven_types
from healthcheck.engine.dns.facts.parent import ReplyKind, by_reply, parent
from healthcheck.engine.dns.facts.probes import is_signing
from healthcheck.engine.dns.facts.servers import all_servers, fully_probed, soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.denial import has_type
from healthcheck.engine.dns.wire.dnssec import RRset, rrset
from healthcheck.engine.dns.wire.keyring import Keyring, Verifier
from healthcheck.engine.dns.wire.query import DNSSEC, Question
from healthcheck.engine.dns.wire.records import CDNSKEY, CDS, CNAME, DNSKEY, DS, NS, NSEC, NSEC3PARAM, SOA, Ds
from healthcheck.engine.dns.wire.reply import SILENCE, Reply
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT


class DsReply(NamedTuple):
    servers: list[Server]
    reply: Reply
    records: list[Ds]  # none unless the reply is authoritative


class DsSet(NamedTuple):
    """The DS records. The parent is not asked if the user gave some, or there is no parent."""

    records: list[Ds]
    replies: list[DsReply] = []
    given: bool = False
    root: bool = False
    undelegated: bool = False
    gap: str | None = None  # why some of the parent's servers were not asked
    referred: Collection[DsReply] = ()  # the replies that are made from referrals

    def require_answer(self) -> None:
        """No usable reply is the parent's fault only if we could ask all its servers."""
        if self.gap and not any(each.reply.authoritative for each in self.replies):
            raise NotMeasured(self.gap)


class KeyReply(NamedTuple):
    servers: list[Server]
    serving: list[Server]  # those of them that answer for the zone's SOA
    reply: Reply
    ring: Keyring  # empty unless the reply is authoritative
    rrset: RRset

    @property
    def signed(self) -> bool:
        return bool(self.ring.keys and self.rrset.signatures)


class Keys(NamedTuple):
    replies: list[KeyReply]
    holders: list[KeyReply]  # those with a key
    gap: str | None  # why some servers were not asked

    @property
    def keyless(self) -> list[Server]:
        """The servers that say with authority that there is no key."""
        return [s for r in self.replies if r.reply.authoritative and not r.ring.keys for s in r.servers]

    def require_answer(self) -> None:
        if self.gap and not any(each.reply.authoritative for each in self.replies):
            raise NotMeasured(self.gap)


class Pair(NamedTuple):
    """The replies to two questions, from servers that also gave one reply to DNSKEY."""

    servers: list[Server]
    keys: KeyReply
    first: Reply
    second: Reply


class Denial(NamedTuple):
    addresses: list[str]
    reply: Reply
    types: bytes  # the bitmap of the apex


def is_dnssec_reply(reply: Reply) -> bool:
    return reply.authoritative and reply.edns is not None and reply.edns.do


async def ds_set(zone: Zone) -> DsSet:
    root, (hosts, given) = zone.name == ROOT, zone.proposal
    if given or root or hosts:
        return DsSet(list(given), [], bool(given), root, bool(hosts))
    above, replies, gap = await zone.get(parent), list[DsReply](), None
    for each in above.replies_above:
        if each.seen is ReplyKind.REFERRAL and (reply := ds_reply_in(each.reply, zone.name)):
            replies.append(DsReply(sorted(each.servers), reply, reply.answer.of(DS, zone.name)))
    referred = tuple(replies)
    if others := sorted(set(above.servers).difference(*[each.servers for each in referred])):
        if zone.combines and above.zone and not referred:
            await spare_copies(zone, above.zone, others, Question(zone.name, DS, DNSSEC), is_dnssec_reply)
        asked = zone.ask(others, DS, edns=DNSSEC)
        try:
            replies += ds_replies(await asked, zone.name)
        except NotMeasured as error:
            if not replies:
                return DsSet([], gap=str(error))
        gap = asked.skipped
    if replies and not any(each.reply.authoritative for each in replies):
        note(Doubt.UPSTREAM)
    distinct = {ds.rdata: ds for each in replies for ds in each.records}
    return DsSet(list(distinct.values()), replies, gap=gap, referred=referred)


def ds_replies(replies: Replies, name: str) -> list[DsReply]:
    return [
        DsReply(servers, reply, reply.answer.of(DS, name) if reply.authoritative else [])
        for reply, servers in by_reply(replies).items()
    ]


async def own_verifier(zone: Zone) -> Verifier:
    return Verifier()


async def keys(zone: Zone) -> Keys:
    known, name = await zone.get(all_servers), zone.name
    if not is_signing(zone):
        await zone.get(fully_probed)
    asked = zone.ask(known.servers, DNSKEY, edns=DNSSEC)
    serving, verifier, replies = await zone.get(soa_records), await zone.get(own_verifier), []
    for reply, servers in by_reply(await asked).items():
        ring = Keyring(name, reply.answer.of(DNSKEY, name) if reply.authoritative else (), verifier)
        working = [server for server in servers if server in serving]
        replies.append(KeyReply(servers, working, reply, ring, rrset(reply.answer, DNSKEY, name)))
    return Keys(replies, [each for each in replies if each.ring.keys], asked.skipped or known.gap)


async def is_signed(zone: Zone) -> bool:
    """Whether the zone is signed. If not, only dnssec07 and dnssec11 are run."""
    found = await zone.get(keys)
    found.require_answer()
    return any(each.signed and each.serving for each in found.holders)


async def soa_and_ns(zone: Zone) -> list[Pair]:
    await zone.get(fully_probed)
    return await _ask_pair(zone, (await zone.get(keys)).holders, SOA, NS)


async def nsec_and_nsec3param(zone: Zone) -> list[Pair]:
    return await _ask_pair(zone, (await zone.get(keys)).holders, NSEC, NSEC3PARAM)


async def apex_denials(zone: Zone) -> list[Denial]:
    """The validated denials whose type bitmaps answer for their servers.

    Some signers leave records that they add late, above all CDS, out of the bitmap. So one server is asked
    for CDS, and no bitmap is used if it has some that they omit.
    """
    holders = (await zone.get(keys)).holders if zone.combines else []
    addresses = [
        server.address for each in holders for server in each.serving if server.address in zone.probed
    ]
    if not addresses:
        return []
    witness = zone.network.transport.in_turn(addresses, zone.name, CDS)[0].address
    asked = zone.session.send(Question(zone.name, CDS, DNSSEC), frozenset([witness]))
    denials = []
    for servers, group, *replies in await zone.get(nsec_and_nsec3param):
        for reply in replies:
            if is_dnssec_reply(reply) and not reply.answer:
                types = proven_types(group.ring, reply)
                if all(has_type(types, rtype) for rtype in (SOA, NS, DNSKEY)) and not has_type(types, CNAME):
                    denials.append(Denial([server.address for server in servers], reply, types))
    cds = (await zone.session.replies(asked)).get(witness, SILENCE)
    truthful = not cds.answer or all(has_type(denial.types, CDS) for denial in denials)
    return denials if cds.authoritative and truthful else []


async def spare_denied(zone: Zone, rtype: int) -> bool:
    """Let each denial whose bitmap lacks the type answer for its servers. Says whether there is one."""
    denials = [denial for denial in await zone.get(apex_denials) if not has_type(denial.types, rtype)]
    replies = {address: denial.reply for denial in denials for address in denial.addresses}
    zone.session.stand_in(Question(zone.name, rtype, DNSSEC), replies)
    return bool(replies)


async def cds_and_cdnskey(zone: Zone) -> list[Pair]:
    await spare_denied(zone, CDS)
    await spare_denied(zone, CDNSKEY)
    return await _ask_pair(zone, (await zone.get(keys)).replies, CDS, CDNSKEY)


async def _ask_pair(zone: Zone, groups: list[KeyReply], first: int, second: int) -> list[Pair]:
    servers = [server for group in groups for server in group.servers]
    asked = zone.ask(servers, first, edns=DNSSEC), zone.ask(servers, second, edns=DNSSEC)
    firsts, seconds = await asked[0], await asked[1]
    pairs = []
    for group in groups:
        alike: dict[tuple[Reply, Reply], list[Server]] = {}
        for server in group.servers:
            if server in firsts and server in seconds:
                alike.setdefault((firsts[server], seconds[server]), []).append(server)
        pairs += [Pair(senders, group, *replies) for replies, senders in alike.items()]
    return pairs
