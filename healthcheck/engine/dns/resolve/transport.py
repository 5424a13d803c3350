"""Sends questions, tries again, and decides when silence counts.

A reply settles a question, however late it comes. Silence has to be earned, in three steps:

1. A try counts as a miss only if our own socket dropped nothing, and somebody else was heard on the same path
   around that time. If nobody was, the path is tested (`root_controls.py`). While unrelated servers lose
   packets together (`net/congestion.py`), only every other try counts.
2. A server that has answered before gets controls beside the last tries: a question that it has answered,
   and this question with room for only a small reply.
3. After `dns.tries` misses, the controls decide:

       the small reply came truncated       large replies are lost on the way   ask over TCP
       no control was answered              it limits our rate, or has died     ask over TCP
       it answers much only on later tries  it limits our rate                  ask over TCP
       it has never answered                it is dead                          silence
       otherwise                            it ignores this question            silence

A question whose path is down, or has never been heard, is not measured. A tentative question earns no
silence: it is given up after two tries over UDP or one over TCP, and its asker falls back on another.
"""

import asyncio
import random
from collections.abc import Callable, Collection, Iterable
from functools import partial
from math import inf
from time import monotonic
from zlib import crc32

from msgspec.structs import replace

from healthcheck.config.dns import Dns
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.exchange import MUTE_AFTER, Exchange, Inquiry, Path, Peer
from healthcheck.engine.dns.resolve.tcp import Tcp
from healthcheck.engine.dns.resolve.udp import SHORTEST_WAIT, Channel, Udp
from healthcheck.engine.dns.wire.query import PLAIN_UDP_SIZE
from healthcheck.engine.dns.wire.reply import SILENCE
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.engine.net.monitor import NEVER
from healthcheck.engine.net.pacing import Pacer
from healthcheck.engine.net.policy import Policy
from healthcheck.model.reason import HostReason

TICK = 0.05
WITNESS_SLACK = 0.25  # a reply this long before a try still shows that the path worked
PROBE_TRIES = 4
TCP_MISSES = 4  # each weighs two, but one if a shared connection was refused or closed
TCP_MISSES_IF_BUSY = 6  # a server that answers over UDP may only be slow to accept, perhaps through our doing
TCP_PAUSE = 0.1  # within the slack, so that the probe after one refusal witnesses the next
MUTE_TRIES = TENTATIVE_TRIES = 2
SLOW_ROUND_TRIP = 0.4
CONTROLLED_TRIES = 3  # the last ones
STARVED_LAG = 0.5


def _handicap(peer: Peer) -> tuple[bool, int, bool]:
    return bool(peer.refusal or peer.udp.down), peer.udp_misses, peer.round_trip > SLOW_ROUND_TRIP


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
        """Whether the event loop, a socket buffer or the network has just failed to keep up."""
        return monotonic() - self._strained < 2 * TICK or self._udp.throttle.overloaded

    def peer(self, address: str) -> Peer:
        peer = self._peers.get(address)
        if peer is None:
            if len(self._peers) >= self._settings.cache_size:
                self._peers = dict(list(self._peers.items())[len(self._peers) // 2 + 1 :])
            udp, tcp = (self.paths[is_ipv6(address), tcp] for tcp in (False, True))
            pace, refusal = self._pacer.pace_for(address), self._policy.refusal(address, dns=True)
            peer = self._peers[address] = Peer(address, self._settings.port, udp, tcp, pace, refusal)
        return peer

    def in_turn(self, addresses: Iterable[str], name: str, rtype: int) -> list[Peer]:
        """The order in which to try a zone's addresses. Each question has its own, so they share the load."""
        peers = [self._peers.get(address) or self.peer(address) for address in sorted(addresses)]
        first = (crc32(name.encode()) + rtype) % (len(peers) or 1)
        return sorted(peers[first:] + peers[:first], key=_handicap)

    def policy_changed(self) -> None:
        for peer in self._peers.values():
            peer.refusal = self._policy.refusal(peer.address, dns=True)

    def send(self, inquiry: Inquiry, addresses: Collection[str]) -> None:
        """Send the question to each address. Every one is settled in the inquiry, sooner or later."""
        peers, tcp = self._peers, inquiry.question.tcp
        send = (self._send_over_tcp if inquiry.probe else self._tcp.send) if tcp else self._udp.send
        inquiry.pending += len(addresses)
        if not inquiry.packet:
            inquiry.encode()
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
        self._udp.throttle.adjust(now)
        for path in self.paths.values():
            if path.suspected > NEVER:
                self.doubt(path)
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
        if inquiry.once:
            if exchange.deadline < exchange.sent + timeout:
                exchange.deadline = exchange.sent + timeout
            else:
                del channel.pending[query_id]
            return
        self._count_miss(channel, exchange)
        inquiry.note_late(peer.address)
        if inquiry.question.tentative and exchange.tries >= TENTATIVE_TRIES and not inquiry.probe:
            del channel.pending[query_id]
            inquiry.settle(peer.address, SILENCE)
            return
        tries = PROBE_TRIES if inquiry.probe else self._settings.tries
        mute = peer.udp_misses > MUTE_AFTER and exchange.sent - peer.silent_since > timeout
        if mute:
            tries = min(tries, MUTE_TRIES)
        too_large = any(reply.tc for control in exchange.controls[1:] for reply in control.replies.values())
        if too_large or exchange.misses >= tries:
            del channel.pending[query_id]
            self._give_up_udp(exchange, too_large)
        elif self._pointless(exchange, peer.udp, tries):
            del channel.pending[query_id]
            inquiry.settle(peer.address, peer.udp.gap)
        else:
            backed_off = (SHORTEST_WAIT + 2 * peer.round_trip) * 2 ** min(exchange.tries, 8)
            wait = timeout if exchange.misses == tries - 1 else min(backed_off, timeout / 3)
            exchange.deadline = inf
            self._paced(inquiry, peer, self._udp.resend, channel, query_id, exchange, wait)
            if exchange.misses >= tries - CONTROLLED_TRIES and not inquiry.probe:
                self._send_controls(exchange)

    def _count_miss(self, channel: Channel, exchange: Exchange) -> None:
        peer, exchange.missed = exchange.peer, exchange.sent
        if exchange.failure is HostReason.BUFFER_FULL or channel.overflowed >= exchange.sent:
            self._strained = monotonic()
        elif self._witnessed(exchange, peer.udp) and not (exchange.tries % 2 and self._udp.throttle.rate):
            exchange.misses += 1
            if not peer.udp_misses:
                peer.silent_since = exchange.sent
            peer.udp_misses += 1

    def _send_controls(self, exchange: Exchange) -> None:
        """Send each control right after a try, so that a rate limiter treats both alike."""
        peer, question = exchange.peer, exchange.inquiry.question
        if peer.answered and not exchange.controls:
            questions = [peer.answered]
            if question.edns and question.edns.size > PLAIN_UDP_SIZE:
                questions.append(replace(question, edns=question.edns._replace(size=PLAIN_UDP_SIZE)))
            exchange.controls = tuple(
                Inquiry(replace(each, tcp=False, keep_truncated=True), Budget(0, 0), {}, once=True)
                for each in questions
            )
        for control in exchange.controls:
            if not control.replies:
                control.encode()
                self._paced(control, peer, self._udp.send, Exchange(control, peer))

    def _give_up_udp(self, exchange: Exchange, too_large: bool) -> None:
        inquiry, peer = exchange.inquiry, exchange.peer
        stopped = bool(exchange.controls) and not exchange.controls[0].replies
        if exchange.failure or inquiry.probe:
            inquiry.settle(peer.address, exchange.failure or SILENCE)
        elif too_large or peer.pace.limiting or (stopped and peer.tcp_misses <= MUTE_AFTER):
            if too_large:
                inquiry.too_large += (peer.address,)
            self._switch_to_tcp(exchange, truncated=False, stopped=stopped and not too_large)
        else:
            if inquiry.question.edns and exchange.controls:
                peer.udp.edns_ignored = monotonic()
            inquiry.settle(peer.address, SILENCE)

    def _switch_to_tcp(self, over_udp: Exchange, truncated: bool, stopped: bool = False) -> None:
        inquiry, peer = over_udp.inquiry, over_udp.peer
        if peer.tcp.down:
            inquiry.settle(peer.address, peer.tcp.gap)
        else:
            exchange = Exchange(inquiry, peer)
            exchange.truncated, exchange.stopped = truncated, stopped
            self._paced(inquiry, peer, self._send_over_tcp, exchange)

    def _send_over_tcp(self, exchange: Exchange) -> None:
        """For a query that may be in a race, which must not wait for the whole timeout."""
        inquiry, peer = exchange.inquiry, exchange.peer
        self._loop.call_later(SHORTEST_WAIT + 3 * peer.round_trip, inquiry.note_late, peer.address)
        self._tcp.send(exchange)

    def _tcp_missed(self, exchange: Exchange, timed_out: bool) -> None:
        inquiry, peer = exchange.inquiry, exchange.peer
        inquiry.note_late(peer.address)
        if inquiry.question.tentative and not inquiry.probe:
            inquiry.settle(peer.address, SILENCE)
            return
        if self._witnessed(exchange, peer.tcp):
            exchange.misses += 2 if timed_out or exchange.alone else 1
            peer.tcp_misses += exchange.alone
        busy = timed_out and peer.udp_misses < self._settings.tries and peer.tcp_misses <= MUTE_AFTER
        if exchange.misses >= (TCP_MISSES_IF_BUSY if busy else TCP_MISSES):
            ours = HostReason.LOSING_CONNECTIONS if self._tcp.rationed else None
            inquiry.settle(peer.address, exchange.failure or ours or SILENCE)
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
