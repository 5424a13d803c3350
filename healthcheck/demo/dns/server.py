"""One name server address: its sockets, its zones, and the ways in which it misbehaves."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass
from functools import lru_cache, partial

import dns.exception
import dns.message
from dns.flags import TC
from dns.message import Message
from dns.rdatatype import RdataType

from healthcheck.demo.background import BackgroundLoop
from healthcheck.demo.dns.answer import PAYLOAD, reply_to
from healthcheck.demo.dns.zone import Zone
from healthcheck.names import lineage

LARGEST_MESSAGE = 65535
PLAIN_UDP_LIMIT = 512


@dataclass(frozen=True)
class Query:
    name: str  # lower case, with no final dot
    type: str
    tcp: bool
    message: Message  # shared by equal queries, so its id is 0
    wire: bytes
    source: tuple[str, int]
    zone: Zone | None  # the server's zone that the name lies in


Behaviour = Callable[[Query, Message], Message | bytes | None]
"""From a query and the reply so far to another reply, bytes that are sent as they are, or silence."""


class AuthoritativeServer:
    def __init__(self, address: str, port: int, background: BackgroundLoop) -> None:
        self.address, self.port = address, port
        self.zones: dict[str, Zone] = {}
        self.queries: list[Query] = []
        self.connections = 0
        self.delay = 0.0
        self._behaviours: tuple[Behaviour, ...] = ()
        self._background = background
        self._udp: socket.socket | None = None
        self._tcp: asyncio.Server | None = None
        self._sessions: set[asyncio.StreamWriter] = set()

    def behave(self, *behaviours: Behaviour) -> None:
        """Pass each reply through these from now on. With none, the server is honest again."""
        self._behaviours = behaviours

    def listen(self, udp: bool = True, tcp: bool = True) -> None:
        """Open or close the ports. With port 0, a free one is chosen."""
        self._background.run(self._listen(udp, tcp))

    async def _listen(self, udp: bool, tcp: bool) -> None:
        loop = self._background.loop
        if tcp and not self._tcp:
            self._tcp = await asyncio.start_server(self._on_connection, self.address, self.port, backlog=1024)
            self.port = self._tcp.sockets[0].getsockname()[1]
        elif self._tcp and not tcp:
            self._tcp.close()
            self._tcp = None
            for session in self._sessions:
                session.close()
        if udp and not self._udp:
            self._udp = socket.socket(
                socket.AF_INET6 if ":" in self.address else socket.AF_INET, socket.SOCK_DGRAM
            )
            self._udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
            self._udp.setblocking(False)
            self._udp.bind((self.address, self.port))
            loop.add_reader(self._udp, self._on_datagram, self._udp)
        elif self._udp and not udp:
            loop.remove_reader(self._udp)
            self._udp.close()
            self._udp = None

    def _on_datagram(self, sock: socket.socket) -> None:
        wire, source = sock.recvfrom(LARGEST_MESSAGE)
        if (reply := self._reply(wire, source[:2], tcp=False)) is not None:
            self._send(partial(sock.sendto, reply, source))

    async def _on_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        self._sessions.add(writer)
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                wire = await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
                if (reply := self._reply(wire, writer.get_extra_info("peername")[:2], tcp=True)) is not None:
                    self._send(partial(_write_framed, writer, reply))
        self._sessions.discard(writer)

    def _send(self, send: Callable[[], object]) -> None:
        def unless_closed() -> None:
            with suppress(OSError):
                send()

        self._background.loop.call_later(self.delay, unless_closed)

    def _reply(self, wire: bytes, source: tuple[str, int], tcp: bool) -> bytes | None:
        try:
            name, rdtype, message = _read(wire[2:])
        except (dns.exception.DNSException, IndexError):
            return None
        query = Query(name, rdtype, tcp, message, wire, source, self._zone_of(name, rdtype))
        self.queries.append(query)
        zone = query.zone.snapshot() if query.zone else None
        if not self._behaviours:
            replies = zone.replies if zone else {}
            key = bytes([tcp]) + wire[2:]
            if key not in replies:
                replies[key] = _write(reply_to(message, zone), query)[2:]
            return wire[:2] + replies[key]
        reply = reply_to(message, zone)
        reply.id = int.from_bytes(wire[:2])
        # Behaviours may edit records in place, which must not reach the zone.
        reply.sections = [list(map(copy, section)) for section in reply.sections]
        for behaviour in self._behaviours:
            changed = behaviour(query, reply)
            if not isinstance(changed, Message):
                return changed
            reply = changed
        return _write(reply, query)

    def _zone_of(self, name: str, rdtype: str) -> Zone | None:
        """A DS record belongs to the parent."""
        zones = [self.zones[ancestor] for ancestor in lineage(name) if ancestor in self.zones]
        if rdtype == "DS" and len(zones) > 1 and zones[0].name == name:
            return zones[1]
        return next(iter(zones), None)


def _write_framed(writer: asyncio.StreamWriter, reply: bytes) -> None:
    if not writer.is_closing():
        writer.write(len(reply).to_bytes(2) + reply)


@lru_cache(maxsize=20_000)
def _read(wire_without_id: bytes) -> tuple[str, str, Message]:
    message = dns.message.from_wire(b"\0\0" + wire_without_id)
    question = message.question[0]
    return question.name.to_text(omit_final_dot=True).lower(), RdataType.to_text(question.rdtype), message


def _write(reply: Message, query: Query) -> bytes:
    limit = LARGEST_MESSAGE if query.tcp else min(max(query.message.payload, PLAIN_UDP_LIMIT), PAYLOAD)
    try:
        return reply.to_wire(max_size=limit, want_shuffle=False)
    except dns.exception.TooBig:
        reply.flags |= TC
        reply.answer, reply.authority, reply.additional = [], [], []
        return reply.to_wire()
