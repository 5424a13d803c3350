"""The iterative resolver."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from enum import Enum, auto
from functools import partial
from math import inf
from typing import Any, Generic, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from healthcheck.cache import Cache
from healthcheck.config import Settings
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.session import Session
from healthcheck.engine.dns.resolve.transport import Transport
from healthcheck.engine.dns.wire.labels import Unreadable, encode_name
from healthcheck.engine.dns.wire.query import DNSSEC, Edns, Question
from healthcheck.engine.dns.wire.records import AAAA, CNAME, DS, NS, SOA, A, R, RType, Target
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN, SERVFAIL, SILENCE, Reply
from healthcheck.engine.net.policy import Policy
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT, is_within, lineage, parent_of

LONGEST_TTL = 3600
FAILURE_TTL = 10
LOOKUP_QUERIES = 300  # for one shared lookup, with all that it leads to
MOST_ALIASES = 12
MOST_ADDRESSES = 16  # that are tried for one zone
GLUELESS_AT_ONCE, MOST_GLUELESS = 2, 8
LARGE_REPLIES = Edns(size=1232)


class Failure(Enum):
    REFUSED = auto()  # every server of a zone answered, and none usefully; or it has no server to ask
    SILENT = auto()  # none answered usefully, and some not at all
    LOOP = auto()  # the aliases never end
    BAD_NAME = auto()  # DNS cannot hold the name


class Link(NamedTuple):
    """The reply about one name in a chain of aliases."""

    name: str
    zone: str
    reply: Reply  # SILENCE if none was usable
    addresses: Sequence[str] = ()  # of the zone's servers


class Answer(Struct, Generic[R], frozen=True, gc=False):
    """`rcode` is NOERROR or NXDOMAIN, or SERVFAIL with a `failure`."""

    rcode: int
    records: list[R]  # at the end of the aliases
    aliases: list[Target] = []  # the CNAME records followed, in order
    links: Sequence[Link] = ()  # for each alias and for the last name
    ttl: float = FAILURE_TTL
    failure: Failure | None = None

    @property
    def reply(self) -> Reply:
        return self.links[-1].reply

    @property
    def failed(self) -> bool:
        return self.rcode == SERVFAIL


class Cut(NamedTuple):
    zone: str
    hosts: Hosts


class Lookup(Struct, frozen=True, gc=False):
    name: str
    type: RType[Any]
    dnssec: bool = False


Dialects = tuple[Edns | None, ...]  # the forms in which a question is tried


def usual_dialects(lookup: Lookup) -> Dialects:
    return (DNSSEC,) if lookup.dnssec else (LARGE_REPLIES, None)


def hosts_in(reply: Reply, nameservers: Iterable[Target], bailiwick: str) -> Hosts:
    """The name servers with those of the reply's additional addresses that lie in the bailiwick."""
    hosts: Hosts = {record.target: () for record in nameservers}
    if reply.additional:
        for glue in reply.additional.of(A) + reply.additional.of(AAAA):
            if (
                glue.name in hosts
                and is_within(glue.name, bailiwick)
                and glue.address not in hosts[glue.name]
            ):
                hosts[glue.name] += (glue.address,)
    return hosts


class Resolver:
    """Resolves the names at and below `top`, and leaves the rest to `outer`.

    One resolver for the root is shared. A domain has its own, from its delegation, so that it is looked up
    the same way whatever was crawled before, and even if it is not delegated.
    """

    def __init__(
        self,
        top: Cut,
        transport: Transport,
        policy: Policy,
        settings: Settings,
        outer: tuple["Resolver", Session] | None = None,
        dialects: Callable[[Lookup], Dialects] = usual_dialects,
    ) -> None:
        self._top = top
        self._transport = transport
        self._policy = policy
        self._settings = settings
        self._outer = outer
        self._dialects = dialects
        self._cuts: Cache[str, Cut] = Cache(settings.dns.cache_size)
        self._answers: Cache[Lookup, Answer[Any]] = Cache(settings.dns.cache_size)

    def below(
        self, top: Cut, session: Session, dialects: Callable[[Lookup], Dialects] = usual_dialects
    ) -> "Resolver":
        return Resolver(top, self._transport, self._policy, self._settings, (self, session), dialects)

    def cached(self, lookup: Lookup) -> Answer[Any] | None:
        return self._answers.get(lookup)

    async def lookup(self, lookup: Lookup) -> Answer[Any]:
        """Raises NotMeasured if the way there is closed to us, or too long."""
        if not self._outer:
            return await self._answers.once(lookup, partial(self._load, lookup))
        if (answer := self._answers.get(lookup)) is None:
            answer = await self._resolve(self._outer[1], lookup, ())
            # Any other answer may rest on a doubt, which each asker must meet for itself.
            if not answer.failed and all(link.zone == self._top.zone for link in answer.links):
                self._answers.put(lookup, answer, inf)
        return answer

    def clear(self) -> None:
        self._cuts.clear()
        self._answers.clear()

    async def _load(self, lookup: Lookup) -> tuple[Answer[Any], float]:
        budget = Budget(self._settings.budget.seconds, LOOKUP_QUERIES)
        with closing(Session(self._transport, budget)) as session:
            answer = await self._resolve(session, lookup, ())
        return answer, answer.ttl

    async def _resolve(self, session: Session, lookup: Lookup, trail: tuple[str, ...]) -> Answer[Any]:
        """`trail` holds the zones whose name servers this lookup is meant to find."""
        name, rtype, dnssec = lookup.name, lookup.type, lookup.dnssec
        aliases: list[Target] = []
        links: list[Link] = []
        while len(aliases) <= MOST_ALIASES:
            if self._outer and not is_within(_holder(name, rtype), self._top.zone):
                with session.budget:
                    rest = await self._outer[0].lookup(Lookup(name, rtype, dnssec))
                return replace(rest, aliases=aliases + rest.aliases, links=(*links, *rest.links))
            link, failure = await self._descend(session, Lookup(name, rtype, dnssec), trail)
            if failure:
                return Answer(SERVFAIL, [], aliases, (*links, link), failure=failure)
            asked, reply = name, link.reply
            while is_within(name, link.zone) and len(aliases) <= MOST_ALIASES:
                if name == asked or speaks_of(reply, name, rtype):
                    links.append(link if name == asked else link._replace(name=name))
                if records := reply.answer.of(rtype, name):
                    ttl = min(LONGEST_TTL, *(record.ttl for record in [*aliases, *records]))
                    return Answer(NOERROR, records, aliases, tuple(links), ttl)
                if not (alias := reply.answer.of(CNAME, name)):
                    break
                aliases.append(alias[0])
                if any(other.target != alias[0].target for other in alias):
                    return Answer(NOERROR, [], aliases, tuple(links))  # a chain that forks leads nowhere
                name = alias[0].target
            if name == asked and len(aliases) <= MOST_ALIASES:
                negative = [min(soa.ttl, soa.minimum) for soa in reply.authority.of(SOA)] or [FAILURE_TTL]
                ttl = min(LONGEST_TTL, *negative, *(alias.ttl for alias in aliases))
                return Answer(reply.rcode, [], aliases, tuple(links), ttl)
        return Answer(SERVFAIL, [], aliases, tuple(links), failure=Failure.LOOP)

    async def _descend(
        self, session: Session, lookup: Lookup, trail: tuple[str, ...]
    ) -> tuple[Link, Failure | None]:
        """Follow referrals to the zone that holds the name."""
        if refusal := self._policy.name_refusal(lookup.name, dns=True):
            raise NotMeasured(refusal)
        try:
            encode_name(lookup.name)
        except Unreadable:
            return Link(lookup.name, ROOT, SILENCE), Failure.BAD_NAME
        cut = self._closest_cut(_holder(lookup.name, lookup.type))
        while True:
            link, failure = await self._ask(session, cut, lookup, trail)
            reply = link.reply
            child = reply.referral(lookup.name, cut.zone)
            if child is None:
                return link, failure
            nameservers = reply.authority.of(NS, child)
            cut = Cut(child, hosts_in(reply, nameservers, cut.zone))
            self._cuts.put(
                child, cut, min(LONGEST_TTL, *(record.ttl for record in nameservers + reply.additional))
            )

    def _closest_cut(self, name: str) -> Cut:
        for zone in lineage(name):
            if zone == self._top.zone:
                break
            if cut := self._cuts.get(zone):
                return cut
        return self._top

    async def _ask(
        self, session: Session, cut: Cut, lookup: Lookup, trail: tuple[str, ...]
    ) -> tuple[Link, Failure | None]:
        """A usable reply from any of a zone's servers. Those without glue are looked up only when needed."""
        if not self._outer and session.budget.elapsed > session.budget.seconds:
            raise session.budget.out_of_time()
        glueless = [name for name, addresses in cut.hosts.items() if not addresses]
        if cut.zone in trail or cut is self._top:
            glueless = []
        addresses = [address for addresses in cut.hosts.values() for address in addresses]
        doubt: NotMeasured | None = None
        failure = Failure.REFUSED
        for looked_up in range(0, MOST_GLUELESS + 1, GLUELESS_AT_ONCE):
            try:
                if looked_up:
                    names = glueless[looked_up - GLUELESS_AT_ONCE : looked_up]
                    answers = await self._find_servers(session, names, (*trail, cut.zone))
                    addresses = [record.address for answer in answers for record in answer.records]
                    if any(answer.failure is Failure.SILENT for answer in answers):
                        failure = Failure.SILENT
                if won := await session.race(
                    self._attempts(lookup, addresses), partial(is_usable, lookup, cut.zone)
                ):
                    return Link(lookup.name, cut.zone, won, addresses), None
                if _some_were_silent(session, lookup, addresses):
                    failure = Failure.SILENT
            except NotMeasured as error:
                doubt = error
            if looked_up >= len(glueless):
                break
        else:
            doubt = NotMeasured(DnsReason.MANY_GLUELESS(most=MOST_GLUELESS))
        if doubt:
            raise doubt
        return Link(lookup.name, cut.zone, SILENCE), failure

    async def _find_servers(
        self, session: Session, names: list[str], trail: tuple[str, ...]
    ) -> list[Answer[Any]]:
        if len(trail) > self._settings.budget.depth:
            raise session.budget.run_out(DnsReason.NESTED(most=self._settings.budget.depth))
        session.budget.spend(len(names))

        async def find(lookup: Lookup) -> Answer[Any]:
            # Not through lookup(): two that wait for each other's name servers would never end.
            answer = self._answers.get(lookup) or await self._resolve(session, lookup, trail)
            if not answer.failed and self._answers.get(lookup) is None:
                self._answers.put(lookup, answer, answer.ttl)
            return answer

        answers = await asyncio.gather(
            *(find(Lookup(name, rtype)) for name in names for rtype in (A, AAAA)), return_exceptions=True
        )
        measured = [answer for answer in answers if isinstance(answer, Answer)]
        for answer in answers:
            if isinstance(answer, BaseException) and not any(each.records for each in measured):
                raise answer
        return measured

    def _attempts(self, lookup: Lookup, addresses: list[str]) -> Iterator[tuple[Question, str]]:
        """Each server in turn, and then all again in the next dialect."""
        peers = self._transport.in_turn(addresses, lookup.name, lookup.type)
        for edns in self._dialects(lookup):
            for peer in peers[:MOST_ADDRESSES]:
                yield Question(lookup.name, lookup.type, edns), peer.address


def _some_were_silent(session: Session, lookup: Lookup, addresses: list[str]) -> bool:
    """After a race without a winner, in which the plainest dialect was put to every address."""
    plainest = Question(lookup.name, lookup.type, DNSSEC if lookup.dnssec else None)
    replies = session.send(plainest, frozenset()).replies
    return any(not replies.get(address, SILENCE).received for address in addresses)


def speaks_of(reply: Reply, name: str, rtype: RType[Any]) -> bool:
    """Whether the answer section has the name's records, or its alias."""
    return bool(reply.answer.of(rtype, name) or reply.answer.of(CNAME, name))


def _holder(name: str, rtype: int) -> str:
    """A name in the zone that holds the record. A DS is held above the cut."""
    return parent_of(name) if rtype == DS else name


def is_usable(lookup: Lookup, zone: str, reply: Reply) -> bool:
    if child := reply.referral(lookup.name, zone):
        return is_within(_holder(lookup.name, lookup.type), child)
    if reply.aa:
        return reply.rcode in (NOERROR, NXDOMAIN)
    return reply.rcode == NOERROR and any(record.name == lookup.name for record in reply.answer)
