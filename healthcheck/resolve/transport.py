"""Sends questions, tries again, and decides when silence counts.

A try counts against a server only if somebody else was heard on the same path around that time, and our own
socket dropped nothing. Until then the try is repeated, and the path is put in doubt.
"""

import asyncio
import random
from collections.abc import Callable, Collection
from functools import partial
from math import inf
from time import monotonic

from healthcheck.config.dns import Dns
from healthcheck.net.addresses import is_ipv6
from healthcheck.net.pacing import Pacer
from healthcheck.net.policy import Policy
from healthcheck.resolve.exchange import MUTE_AFTER, NEVER, Exchange, Inquiry, Path, Peer
from healthcheck.resolve.tcp import Tcp
from healthcheck.resolve.udp import BUFFER_FULL, SHORTEST_WAIT, Channel, Udp
from healthcheck.wire.reply import SILENCE

TICK = 0.05
WITNESS_SLACK = 0.25  # a reply this long before a try still shows that the path worked
PROBE_TRIES = 4
TCP_MISSES = 4  # each weighs two, but one if a shared connection was refused or closed
TCP_MISSES_IF_BUSY = 6  # a server that answers over UDP may only be slow to accept, perhaps through our doing
TCP_PAUSE = 0.1  # within the slack, so that the probe after one refusal witnesses the next
MUTE_TRIES = 2
STARVED_LAG = 0.5


class Transport:
    def __init__(self, settings: Dns, policy: Policy, pacer: Pacer) -> None:
        self._settings = settings
        self._policy = policy
        self._pacer = pacer
        self._loop = asyncio.get_running_loop()
        self._udp = Udp(settings.timeout / 3, partial(self._switch_to_tcp, truncated=True))
        self._tcp = Tcp(settings.timeout, self._tcp_missed)
        self._peers: dict[str, Peer] = {}
        self._ticker: asyncio.TimerHandle | None = None
        self._strained = NEVER
        self._closed = False
        self.paths = {
            (ipv6, tcp): Path("IPv6" if ipv6 else "IPv4", tcp)
            for ipv6 in (False, True)
            for tcp in (False, True)
        }
        self.doubt: Callable[[Path], None] = lambda path: None

    @property
    def strained(self) -> bool:
        """Whether the event loop or a socket buffer has just failed to keep up."""
        return monotonic() - self._strained < 2 * TICK

    def peer(self, address: str) -> Peer:
        peer = self._peers.get(address)
        if peer is None:
            if len(self._peers) >= self._settings.cache_size:
                self._peers = dict(list(self._peers.items())[len(self._peers) // 2 + 1 :])
            udp, tcp = (self.paths[is_ipv6(address), tcp] for tcp in (False, True))
            pace, refusal = self._pacer.pace_for(address), self._policy.refusal(address, dns=True)
            peer = self._peers[address] = Peer(address, self._settings.port, udp, tcp, pace, refusal)
        return peer

    def policy_changed(self) -> None:
        for peer in self._peers.values():
            peer.refusal = self._policy.refusal(peer.address, dns=True)

    def send(self, inquiry: Inquiry, addresses: Collection[str]) -> None:
        """Each address is settled in the inquiry, sooner or later."""
        peers, tcp = self._peers, inquiry.question.tcp
        send = self._tcp.send if tcp else self._udp.send
        inquiry.pending += len(addresses)
        for address in addresses:
            peer = peers.get(address) or self.peer(address)
            path = peer.tcp if tcp else peer.udp
            if peer.refusal or (path.down and not inquiry.probe):
                inquiry.settle(address, peer.refusal or path.gap)
            elif peer.pace.ceiling:
                self._paced(inquiry, peer, send, Exchange(inquiry, peer))
            else:
                send(Exchange(inquiry, peer))
        if self._ticker is None:
            self._keep_ticking()

    def close(self) -> None:
        self._closed = True
        if self._ticker:
            self._ticker.cancel()
        for path in self.paths.values():
            path.responder = None  # a cycle that the garbage collector cannot see
        self._udp.close()
        self._tcp.close()

    def _paced(self, inquiry: Inquiry, peer: Peer, send: Callable[..., None], *arguments: object) -> None:
        if peer.pace.ceiling and not inquiry.probe:
            inquiry.budget.hold()
            self._pacer.submit(peer.address, peer.pace, partial(self._leave, inquiry, send, arguments))
        else:
            send(*arguments)

    def _leave(self, inquiry: Inquiry, send: Callable[..., None], arguments: tuple[object, ...]) -> None:
        inquiry.budget.release()
        if not self._closed:
            send(*arguments)
            self._keep_ticking()

    def _keep_ticking(self) -> None:
        if self._ticker is None and not self._closed:
            self._ticker = self._loop.call_later(TICK, self._tick, monotonic() + TICK)

    def _tick(self, due: float) -> None:
        self._ticker, now = None, monotonic()
        if now - due > STARVED_LAG:
            self._strained = now
        for channel, query_id, exchange in self._udp.overdue(now):
            self._udp_missed(channel, query_id, exchange)
        self._tcp.expire(now)
        if self._udp.busy or self._tcp.busy:
            self._keep_ticking()

    def _witnessed(self, exchange: Exchange, path: Path) -> bool:
        if exchange.inquiry.probe:
            return True
        witnessed = path.heard > exchange.sent - WITNESS_SLACK
        self.doubt(path)
        return witnessed

    def _pointless(self, exchange: Exchange, path: Path, tries: int) -> bool:
        """Whether more tries could tell us nothing."""
        if exchange.inquiry.probe:
            return exchange.inquiry.abandoned
        return exchange.inquiry.abandoned or path.down or (path.heard == NEVER and exchange.tries > 2 * tries)

    def _udp_missed(self, channel: Channel, query_id: bytes, exchange: Exchange) -> None:
        inquiry, peer, timeout = exchange.inquiry, exchange.peer, self._settings.timeout
        if exchange.failure is BUFFER_FULL or channel.overflowed >= exchange.sent:
            self._strained = monotonic()
        elif self._witnessed(exchange, peer.udp):
            exchange.misses += 1
            peer.udp_misses += 1
        tries = PROBE_TRIES if inquiry.probe else self._settings.tries
        if peer.udp_misses > MUTE_AFTER:
            tries = min(tries, MUTE_TRIES)
        if exchange.misses >= tries:
            del channel.pending[query_id]
            if peer.pace.limiting and not exchange.failure and not inquiry.probe:
                self._switch_to_tcp(exchange, truncated=False)
            else:
                inquiry.settle(peer.address, exchange.failure or SILENCE)
        elif self._pointless(exchange, peer.udp, tries):
            del channel.pending[query_id]
            inquiry.settle(peer.address, peer.udp.gap)
        else:
            backed_off = (SHORTEST_WAIT + 2 * peer.round_trip) * 2 ** min(exchange.tries, 8)
            wait = timeout if exchange.misses == tries - 1 else min(backed_off, timeout / 3)
            exchange.deadline = inf
            self._paced(inquiry, peer, self._udp.resend, channel, query_id, exchange, wait)

    def _switch_to_tcp(self, over_udp: Exchange, truncated: bool) -> None:
        inquiry, peer = over_udp.inquiry, over_udp.peer
        if peer.tcp.down:
            inquiry.settle(peer.address, peer.tcp.gap)
        else:
            exchange = Exchange(inquiry, peer)
            exchange.truncated = truncated
            self._paced(inquiry, peer, self._tcp.send, exchange)

    def _tcp_missed(self, exchange: Exchange, timed_out: bool) -> None:
        inquiry, peer = exchange.inquiry, exchange.peer
        if self._witnessed(exchange, peer.tcp):
            exchange.misses += 2 if timed_out or exchange.alone else 1
            peer.tcp_misses += exchange.alone
        busy = timed_out and peer.udp_misses < self._settings.tries and peer.tcp_misses <= MUTE_AFTER
        if exchange.misses >= (TCP_MISSES_IF_BUSY if busy else TCP_MISSES):
            inquiry.settle(peer.address, exchange.failure or SILENCE)
        elif self._pointless(exchange, peer.tcp, TCP_MISSES):
            inquiry.settle(peer.address, peer.tcp.gap)
        else:
            exchange.tries += 1
            pause = random.uniform(0, TCP_PAUSE) if timed_out else TCP_PAUSE  # or they would all come at once
            self._loop.call_later(pause, self._retry_tcp, exchange)

    def _retry_tcp(self, exchange: Exchange) -> None:
        if not self._closed:
            self._paced(exchange.inquiry, exchange.peer, self._tcp.send, exchange)
            self._keep_ticking()
