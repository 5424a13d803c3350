"""The domain under examination: how facts ask their questions, and how each is found out only once."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Generator, Hashable, Iterable
from contextlib import closing
from contextvars import copy_context
from functools import partial
from itertools import filterfalse
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from healthcheck import doubt
from healthcheck.doubt import Doubt, DoubtScope, Recheck, running
from healthcheck.engine.dns.facts.eager import EagerTask
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.exchange import Inquiry
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.session import Session
from healthcheck.engine.dns.wire.query import Edns, Question
from healthcheck.engine.dns.wire.records import AXFR, IN, Ds
from healthcheck.engine.dns.wire.reply import SILENCE, Reply
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Server(NamedTuple):
    """One address of a name server."""

    name: str
    address: str

    def __str__(self) -> str:
        return f"{self.name}/{self.address}"


class Proposal(NamedTuple):
    """A delegation to test in place of the parent's. With `hosts`, the test is undelegated."""

    hosts: Hosts = {}
    ds: tuple[Ds, ...] = ()


_address_of = itemgetter(1)
Replies = dict[Server, Reply]
Fact = Callable[["Zone"], Coroutine[Any, Any, T]]
Load = Callable[["Zone", K], Awaitable[tuple[T, float]]]  # a value, never None, and the seconds that it keeps


def servers_of(hosts: Hosts) -> tuple[Server, ...]:
    return tuple(
        sorted([Server(name, address) for name, addresses in hosts.items() for address in addresses])
    )


class PendingReplies:
    """Questions that are on their way. Awaiting this gives each server's reply, which may be SILENCE.

    Servers that we could not ask are left out. If that is all of them, it raises NotMeasured.
    """

    __slots__ = ("_inquiry", "_servers", "_zone")

    def __init__(self, zone: "Zone", servers: Collection[Server], inquiry: Inquiry) -> None:
        self._zone, self._servers, self._inquiry = zone, servers, inquiry

    def __await__(self) -> Generator[Any, None, Replies]:
        inquiry = self._inquiry
        while inquiry.pending:
            yield from self._zone.session.settled(inquiry)
        replies = inquiry.replies
        if not inquiry.unmeasured:
            measured = {server: replies[server[1]] for server in self._servers}
        else:
            measured = {server: replies[server[1]] for server in self._servers if server[1] in replies}
            if reason := self.skipped:
                self._zone.skipped.update(self._reasons())
                if not measured:
                    raise NotMeasured(reason)
        if SILENCE in measured.values():
            self._note_silence(measured)
        return measured

    def _note_silence(self, replies: Replies) -> None:
        """Hanging up is a way to decline a transfer, and on the way to a domain any one server will do."""
        silent = [Doubt.SILENCE for reply in replies.values() if reply is SILENCE]
        if self._inquiry.question.type != AXFR and not (self._zone.shared and len(silent) < len(replies)):
            doubt.note(*silent)

    @property
    def skipped(self) -> str | None:
        """The reason that some server was left out, if one was."""
        return min(self._reasons(), default=None) if self._inquiry.unmeasured else None

    @property
    def strays(self) -> dict[str, str]:
        """For each address, another that answered in its place. Such replies do not count."""
        return self._inquiry.strays

    @property
    def too_large(self) -> tuple[str, ...]:
        """The addresses that were asked over TCP, since their reply was too large to arrive over UDP."""
        return self._inquiry.too_large

    def _reasons(self) -> list[str]:
        unmeasured = self._inquiry.unmeasured
        return [unmeasured[server.address] for server in self._servers if server.address in unmeasured]


class Skipped(set[str]):
    """The reasons that servers were left out. Each scope keeps its share, which a second look replaces."""

    def add(self, reason: str) -> None:
        self.update([reason])

    def update(self, *groups: Iterable[str]) -> None:
        reasons = set[str]().union(*groups)
        super().update(reasons)
        if work := running.get():
            work.skipped |= reasons


class Zone:
    """One domain's facts and queries.

    A `shared` zone asks for all domains. In a `traced` one, a fact's doubts reach only its users.
    One that `combines` spares queries where other replies answer them (`probes.py`).
    """

    def __init__(
        self,
        network: Network,
        name: str,
        proposal: Proposal | None = None,
        *,
        shared: bool = False,
        traced: bool = False,
        combines: bool = False,
        recheck: Recheck | None = None,
    ) -> None:
        self.network = network
        self.shared = shared
        self.combines = combines
        self.probed: dict[str, Reply] = {}  # by address, the perfect replies to the first probe
        self.name = name
        self.proposal = proposal or Proposal()
        self.budget = Budget(network.settings.budget.seconds, network.settings.budget.queries)
        self.session = Session(network.transport, self.budget)
        self.skipped: set[str] = Skipped()
        self.facts: dict[Fact[Any], EagerTask[Any]] = {}
        self._traced, self._recheck = traced, recheck
        self._scopes: dict[Fact[Any], DoubtScope] = {}
        self._doubts: list[Doubt] = []
        self._loop = asyncio.get_running_loop()

    def get(self, fact: Fact[T]) -> asyncio.Future[T]:
        """Start finding out the fact, unless that has begun already. Its doubts become the caller's too."""
        task = self.facts.get(fact)
        if task is None:
            task = self.facts[fact] = EagerTask(loop=self._loop)
            context = copy_context()
            if self._traced:
                scope = self._scopes[fact] = DoubtScope(self._recheck, self._doubts)
                context.run(running.set, scope)
            task.start(fact(self), context)
        if self._traced and (caller := running.get()):
            caller.sources.add(self._scopes[fact])
            caller.in_domain = self._doubts
        return task

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Begin other work of the kind that facts do. It ends with the zone."""
        return self.get(lambda _: work)

    def ask(
        self,
        servers: Collection[Server],
        rtype: int,
        name: str | None = None,
        *,
        edns: Edns | None = None,
        tcp: bool = False,
        recurse: bool = False,
        rclass: int = IN,
        keep_truncated: bool = False,
    ) -> PendingReplies:
        """Send a question, about the apex unless `name` is given, at once. Await the result later."""
        question = Question(name or self.name, rtype, edns, tcp, recurse, rclass, keep_truncated)
        return PendingReplies(
            self, servers, self.session.send(question, frozenset(map(_address_of, servers)))
        )

    async def share(self, load: Load[K, T], key: K) -> T:
        """The value that `load` gives for the key, cached for all domains. It asks through its own zone."""
        value: T | None = self.network.shared.get((load, key))
        if value is None:
            with self.budget:
                value = await self.network.shared.once(
                    (load, key), partial(_load_apart, self.network, load, key)
                )
        return value

    async def share_each(self, load: Load[K, T], keys: Iterable[K]) -> dict[K, T]:
        """`share` for each key. Those not measured are left out; if all are, it raises NotMeasured."""
        known = self.network.shared.get
        return await self.each(keys, lambda key: known((load, key)), partial(self.share, load))

    async def each(
        self, keys: Iterable[K], known: Callable[[K], T | None], find: Callable[[K], Coroutine[Any, Any, T]]
    ) -> dict[K, T]:
        """Each key's value, known or else found out side by side. Failures are as in `share_each`."""
        values: dict[K, Any] = {key: known(key) for key in keys}
        if missing := [key for key, value in values.items() if value is None]:
            self.budget.spend(len(missing))
            for key, finding in [(key, self.start(find(key))) for key in missing]:
                try:
                    values[key] = await finding
                except NotMeasured as reason:
                    del values[key]
                    if not values:
                        raise
                    self.skipped.add(str(reason))
        return values

    def close(self) -> None:
        self.session.close()
        for task in list(filterfalse(EagerTask.done, self.facts.values())):
            task.cancel()
        self.facts.clear()
        self._scopes.clear()


async def _load_apart(network: Network, load: Load[K, T], key: K) -> tuple[T, float]:
    with closing(Zone(network, ROOT, shared=True)) as zone:
        return await load(zone, key)
