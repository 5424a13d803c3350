"""Many queries in flight on a few UDP sockets, whose ports rotate."""

import asyncio
import errno
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from time import monotonic
from typing import Any

from healthcheck.engine.dns.resolve.exchange import Exchange, Peer, random_ids
from healthcheck.engine.dns.wire.records import IN
from healthcheck.engine.net.congestion import Throttle
from healthcheck.engine.net.monitor import NEVER
from healthcheck.model.reason import HostReason

RING = 16  # sockets of one family that take turns
TURN = 64  # queries in one turn, so few that their replies fit the smallest socket buffer
MOST_AT_ONCE = 16 * TURN  # replies, so that a flood does not hold the loop
TURNS_PER_PORT, SECONDS_PER_PORT = 32, 10
SHORTEST_WAIT = 0.15
_SO_MEMINFO, _MEMINFO_DROPS = 55, slice(32, 36)


class Channel:
    """One socket and the queries that await a reply on it, by id."""

    def __init__(self, family: int) -> None:
        self.socket = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        self.pending: dict[bytes, Exchange] = {}
        self.opened = monotonic()
        self.turns = self.room = 0
        self.overflowed = NEVER
        self._drops = bytes(4)

    def drain(self) -> list[tuple[bytes, Any]]:
        """Reading them all before looking at any keeps the processor's caches warm for each job."""
        datagrams: list[tuple[bytes, Any]] = []
        with suppress(OSError):
            datagrams.extend(map(self.socket.recvfrom, repeat(4096, MOST_AT_ONCE)))
        return datagrams

    def note_overflow(self, now: float) -> None:
        drops = self.socket.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36)[_MEMINFO_DROPS]
        if drops != self._drops:
            self._drops, self.overflowed = drops, now


class Udp:
    def __init__(self, longest_wait: float, truncated: Callable[[Exchange], None]) -> None:
        self._longest_wait = longest_wait
        self._truncated = truncated
        self._loop = asyncio.get_running_loop()
        self._ids = random_ids()
        self._rings: dict[bool, deque[Channel]] = {False: deque(), True: deque()}
        self._retired: list[Channel] = []
        self._outbox: list[Exchange] = []
        self.throttle = Throttle()

    def send(self, exchange: Exchange) -> None:
        if self.throttle.rate and not exchange.inquiry.probe:
            self._hold_back(exchange, partial(self._post, exchange))
        else:
            self._post(exchange)

    def resend(self, channel: Channel, query_id: bytes, exchange: Exchange, wait: float) -> None:
        """Repeat a query with the same port and id, so that a late reply to any try counts."""
        if self.throttle.rate and not exchange.inquiry.probe:
            self._hold_back(exchange, partial(self._repeat, channel, query_id, exchange, wait))
        else:
            self._repeat(channel, query_id, exchange, wait)

    def _hold_back(self, exchange: Exchange, send: Callable[[], None]) -> None:
        def leave() -> None:
            exchange.inquiry.budget.release()
            send()

        exchange.inquiry.budget.hold()
        self.throttle.submit(leave, urgent=exchange.missed > NEVER or exchange.inquiry.once)

    def _post(self, exchange: Exchange) -> None:
        """Queries leave together at the loop's next turn, which costs the kernel less than one by one."""
        if not self._outbox:
            self._loop.call_soon(self._flush)
        self._outbox.append(exchange)

    def _flush(self) -> None:
        outbox, self._outbox, ids, now = self._outbox, [], self._ids, monotonic()
        for exchange in outbox:
            peer = exchange.peer
            ring = self._rings[peer.ipv6]
            if not (ring and (channel := ring[0]).room):
                try:
                    channel, now = self._next_turn(ring, peer), monotonic()
                except OSError as error:
                    if not ring:
                        reason = HostReason.NO_SOCKET(family=peer.udp.family, error=error.strerror)
                        exchange.inquiry.settle(peer.address, reason)
                        continue
                    ring.rotate()  # out of files or ports, so the sockets that we have must do
                    (channel := ring[0]).room = TURN
            channel.room -= 1
            while (query_id := next(ids)) in channel.pending:
                pass
            channel.pending[query_id] = exchange
            wait = SHORTEST_WAIT + 2 * peer.round_trip
            exchange.sent = now
            exchange.deadline = now + (wait if wait < self._longest_wait else self._longest_wait)
            try:
                channel.socket.sendto(query_id + exchange.inquiry.packet, peer.endpoint)
            except OSError as error:
                self._failed(exchange, error)

    def _repeat(self, channel: Channel, query_id: bytes, exchange: Exchange, wait: float) -> None:
        if channel.pending.get(query_id) is exchange:
            exchange.tries += 1
            exchange.sent, exchange.failure = monotonic(), None
            exchange.deadline = exchange.sent + wait
            try:
                channel.socket.sendto(query_id + exchange.inquiry.packet, exchange.peer.endpoint)
            except OSError as error:
                self._failed(exchange, error)

    def overdue(self, now: float) -> Iterator[tuple[Channel, bytes, Exchange]]:
        """Replies that wait in a buffer are read first, so a starved loop makes nothing overdue."""
        for channel in self._channels():
            if any(exchange.deadline <= now for exchange in channel.pending.values()):
                self._receive(channel)
                channel.note_overflow(now)
                for query_id, exchange in list(channel.pending.items()):
                    if exchange.deadline <= now and query_id in channel.pending:
                        yield channel, query_id, exchange
        for channel in [channel for channel in self._retired if not channel.pending]:
            self._retired.remove(channel)
            self._close(channel)

    @property
    def busy(self) -> bool:
        return bool(self._outbox or self.throttle.backlog) or any(
            channel.pending for channel in self._channels()
        )

    def close(self) -> None:
        self._outbox.clear()
        self.throttle.close()
        for channel in self._channels():
            self._close(channel)

    def _channels(self) -> list[Channel]:
        return [*self._rings[False], *self._rings[True], *self._retired]

    def _close(self, channel: Channel) -> None:
        self._loop.remove_reader(channel.socket.fileno())
        channel.socket.close()

    def _next_turn(self, ring: deque[Channel], peer: Peer) -> Channel:
        if (
            len(ring) == RING
            and ring[-1].turns < TURNS_PER_PORT
            and ring[-1].opened > monotonic() - SECONDS_PER_PORT
        ):
            ring.rotate()
            channel = ring[0]
            if channel.pending:
                self._receive(channel)
        else:
            channel = Channel(socket.AF_INET6 if peer.ipv6 else socket.AF_INET)
            self._loop.add_reader(channel.socket.fileno(), self._receive, channel)
            if len(ring) == RING:
                self._retired.append(ring.pop())
            ring.appendleft(channel)
        channel.turns += 1
        channel.room = TURN
        return channel

    def _failed(self, exchange: Exchange, error: OSError) -> None:
        full = error.errno in (errno.EAGAIN, errno.ENOBUFS)
        exchange.failure = HostReason.BUFFER_FULL if full else HostReason.CANNOT_SEND(error=error.strerror)
        if exchange.inquiry.probe and not full:
            exchange.deadline = exchange.sent

    def _receive(self, channel: Channel) -> None:
        """The hottest loop of a crawl, and so written out in one piece."""
        pending, now, loss = channel.pending, monotonic(), self.throttle.loss
        waiting, servers = len(pending), loss.servers
        for packet, source in channel.drain():
            query_id = packet[:2]
            exchange = pending.get(query_id)
            if exchange is None:
                loss.duplicates += 1
                continue
            inquiry, peer = exchange.inquiry, exchange.peer
            path = peer.udp
            if packet[2:] == inquiry.latest_content:
                reply = inquiry.latest
            elif (reply := inquiry.read(packet)) and (reply.ra or not reply.aa or path.suspected > NEVER):
                path.weigh(reply, inquiry.question, now)
            if reply is None:
                continue
            if source != peer.endpoint:
                if source[0] != peer.address:
                    inquiry.strays[peer.address] = source[0]
                continue
            del pending[query_id]
            path.heard, path.responder = now, exchange
            peer.udp_misses = 0
            if not reply.rcode and inquiry.question.rclass == IN:  # a rate limiter may count others apart
                peer.answered = inquiry.question
            servers.add(peer.address)
            peer.pace.answered += 1
            if exchange.tries == 1:
                peer.round_trip += (now - exchange.sent - peer.round_trip) / 4
            else:
                loss.recovered(peer.address, exchange.missed)
                if exchange.misses and not self.throttle.rate:
                    peer.pace.lost()
                    peer.round_trip = min(peer.round_trip * 1.25, self._longest_wait)
            if reply.tc and not inquiry.question.keep_truncated:
                self._truncated(exchange)
            else:
                inquiry.settle(peer.address, reply)
        loss.answers += waiting - len(pending)
