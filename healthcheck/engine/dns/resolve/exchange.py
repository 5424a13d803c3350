"""One question on its way to one address, and what is known of that address."""

import asyncio
import os
import struct
from collections.abc import Iterator
from functools import cache
from itertools import chain, repeat
from operator import itemgetter

from msgspec import Struct

from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.wire.query import Question, encode
from healthcheck.engine.dns.wire.records import AXFR, IN
from healthcheck.engine.dns.wire.reply import BADVERS, NOERROR, Reply, read_reply
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.engine.net.monitor import NEVER
from healthcheck.engine.net.pacing import Pace
from healthcheck.model.reason import HostReason

MUTE_AFTER = 60  # an address that has ignored this many tries in a row gets less patience


def random_ids() -> Iterator[bytes]:
    batches = (struct.iter_unpack("2s", os.urandom(size)) for size in repeat(4096))
    return map(itemgetter(0), chain.from_iterable(batches))


@cache
def _gap(family: str, transport: str, fault: str | None) -> str:
    if fault:
        return HostReason.DNS_OBSTRUCTED(family=family, transport=transport, reason=fault)
    return HostReason.DNS_UNREACHABLE(family=family, transport=transport)


class Path:
    """This host's way out on one address family and transport."""

    __slots__ = (
        "down",
        "edns_ignored",
        "family",
        "fault",
        "heard",
        "name",
        "responder",
        "suspected",
        "tcp",
        "truncates_control",
        "worked",
    )

    def __init__(self, family: str, tcp: bool) -> None:
        self.name = f"{family} {'TCP' if tcp else 'UDP'}"
        self.family, self.tcp = family, tcp
        self.down = self.worked = self.truncates_control = False
        self.fault: str | None = None  # why it is down, unless for silence
        self.heard = NEVER  # when anyone last answered on it
        self.responder: Exchange | None = None  # and who, to what
        self.suspected = NEVER  # when a reply looked like a resolver's, if none has had authority since
        self.edns_ignored = NEVER  # when a server last ignored a query with EDNS

    @property
    def gap(self) -> str:
        """The reason that a query on this path is not measured."""
        return _gap(self.family, "TCP" if self.tcp else "UDP", self.fault)

    @property
    def no_internet(self) -> str:
        """The reason that a connection on this path's address family is not measured."""
        return HostReason.NO_IPV6 if self.family == "IPv6" else HostReason.NO_IPV4

    def weigh(self, reply: Reply, question: Question, now: float) -> None:
        """Whatever intercepts the path answers for every server, so one reply with authority clears it."""
        if reply.aa and not reply.ra:
            self.suspected = NEVER
        elif reply.ra or (
            reply.rcode not in (NOERROR, BADVERS)
            and not (question.recurse or question.rclass != IN or question.type == AXFR)
        ):
            self.suspected = now


class Peer:
    __slots__ = (
        "address",
        "answered",
        "connections",
        "endpoint",
        "ipv6",
        "pace",
        "refusal",
        "refused",
        "round_trip",
        "silent_since",
        "tcp",
        "tcp_misses",
        "udp",
        "udp_misses",
    )

    def __init__(
        self, address: str, port: int, udp: Path, tcp: Path, pace: Pace, refusal: str | None
    ) -> None:
        self.address = address
        self.ipv6 = is_ipv6(address)
        self.endpoint = (address, port, 0, 0) if self.ipv6 else (address, port)  # as recvfrom gives it
        self.udp, self.tcp = udp, tcp
        self.pace = pace
        self.refusal = refusal
        self.connections = 0
        self.refused: float | None = None  # when it broke a new connection, if it has answered none since
        self.round_trip = 0.1  # smoothed
        self.udp_misses = self.tcp_misses = 0  # tries in a row, whoever asked
        self.silent_since = NEVER  # the first of those over UDP
        self.answered: Question | None = None  # the latest over UDP


class Inquiry(Struct, eq=False):
    """One question, to however many addresses, and what came of it at each."""

    question: Question
    budget: Budget
    parsed: dict[bytes, Reply]
    probe: bool = False  # it tests a path, so it needs no witness itself
    once: bool = False  # it is a control, which gets no second try
    packet: bytes = b""  # without its id
    section: bytes = b""
    abandoned: bool = False
    asked: frozenset[str] = frozenset()
    pending: int = 0
    replies: dict[str, Reply] = {}
    unmeasured: dict[str, str] = {}  # address: why we cannot tell
    strays: dict[str, str] = {}  # address: another that answered in its place
    too_large: tuple[str, ...] = ()  # addresses whose reply was lost over UDP for its size
    late: tuple[str, ...] = ()  # addresses that have let a try go unanswered
    waiters: list[asyncio.Future[None]] = []  # woken when nothing is pending
    watched: bool = False  # then they are woken by every outcome
    latest: Reply | None = None  # the next server will most likely send the same bytes
    latest_content: bytes = b""

    def encode(self) -> None:
        """Make the packet. Many questions are answered by stand-ins, and never need one."""
        self.packet, self.section = encode(self.question)

    def read(self, packet: bytes) -> Reply | None:
        """The reply in a packet, if it answers this question."""
        content = packet[2:]
        reply = self.parsed.get(content) or read_reply(packet)
        if reply is None or not (reply.question == self.section or reply.answers_to(self.section)):
            return None
        self.latest = self.parsed[content] = reply
        self.latest_content = content
        return reply

    def note_late(self, address: str) -> None:
        if address not in self.late:
            self.late += (address,)
            if self.watched:
                wake(self.waiters)

    def settle(self, address: str, outcome: Reply | str) -> None:
        if isinstance(outcome, str):
            self.unmeasured[address] = outcome
        else:
            self.replies[address] = outcome
        self.pending -= 1
        if self.waiters and (self.watched or not self.pending):
            wake(self.waiters)


def wake(futures: list[asyncio.Future[None]]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)
    futures.clear()


class Exchange(Struct, eq=False, gc=False):
    inquiry: Inquiry
    peer: Peer
    sent: float = 0.0  # of the latest try
    deadline: float = 0.0
    tries: int = 1
    misses: int = 0  # the tries that count against the server
    missed: float = NEVER  # when the latest try that got no reply was sent
    controls: tuple[Inquiry, ...] = ()  # other questions, sent beside its last tries
    failure: str | None = None  # why the latest try never left this host
    truncated: bool = False  # over UDP, before this
    stopped: bool = False  # over UDP, the server no longer answers even what it did
    alone: bool = False  # on its TCP connection
