"""DNS over TCP: one pipelined connection to each server, shared by all domains, within a bound on sockets."""

import asyncio
import errno
import os
import resource
import socket
from collections import deque
from collections.abc import Callable
from time import monotonic

from healthcheck.engine.dns.resolve.exchange import MUTE_AFTER, Exchange, Peer, random_ids
from healthcheck.engine.dns.wire.query import PLAIN_UDP_SIZE
from healthcheck.engine.dns.wire.records import AXFR
from healthcheck.engine.net.congestion import Loss
from healthcheck.model.reason import HostReason

IDLE_SECONDS = 5
MOST_CONNECTIONS, MOST_TO_ONE_SERVER = 2000, 20
MOST_IN_FLIGHT = 1000  # on one connection
LOSS_WINDOW, LOSS_MEMORY = 5, 180  # connections are few, and a second look comes a minute later
_THEIR_DOING = (errno.ECONNREFUSED, errno.ECONNRESET, errno.EPIPE, errno.ETIMEDOUT, errno.EHOSTUNREACH)


class Connection:
    def __init__(self, peer: Peer) -> None:
        family = socket.AF_INET6 if peer.ipv6 else socket.AF_INET
        self.socket = socket.socket(family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.fd = self.socket.fileno()
        self.peer = peer
        self.pending: dict[bytes, Exchange] = {}
        self.unsent: list[Exchange] = []
        self.incoming = self.outgoing = b""
        self.blocked = self.shared = self.answered = False
        self.used = monotonic()


class Tcp:
    """`missed` is told of each try that got no reply, and whether that was by timeout."""

    def __init__(self, timeout: float, missed: Callable[[Exchange, bool], None]) -> None:
        self._timeout = timeout
        self._missed = missed
        self._loss = Loss("DNS connections", LOSS_WINDOW, LOSS_MEMORY)
        self._loop = asyncio.get_running_loop()
        self._ids = random_ids()
        self._limit = min(MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)
        self._open: dict[Connection, None] = {}
        self._idle: dict[Connection, None] = {}  # the longest idle first
        self._shared: dict[str, Connection] = {}
        self._unwritten: list[Connection] = []
        self._queued: deque[Exchange] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._open or self._queued)

    @property
    def rationed(self) -> bool:
        """Whether unrelated servers have lately refused and then answered, as under a cap of our own."""
        self._loss.end_window(now := monotonic())
        return self._loss.heavy_around(now)

    def send(self, exchange: Exchange) -> None:
        """A later try gets a connection of its own, where no other query can be in its way."""
        alone = exchange.alone = exchange.tries > 1 and exchange.peer.tcp_misses <= MUTE_AFTER
        now = exchange.sent = monotonic()
        exchange.deadline, exchange.failure = now + self._timeout, None
        connection = None if alone else self._shared.get(exchange.peer.address)
        if connection is None or len(connection.pending) >= MOST_IN_FLIGHT:
            connection = self._connect(exchange)
            if connection is None:
                return
        while (query_id := next(self._ids)) in connection.pending:
            pass
        connection.pending[query_id] = exchange
        connection.unsent.append(exchange)
        self._idle.pop(connection, None)
        if not connection.outgoing:
            if not self._unwritten:
                self._loop.call_soon(self._write_all)
            self._unwritten.append(connection)
        packet = exchange.inquiry.packet
        connection.outgoing += (len(packet) + 2).to_bytes(2) + query_id + packet

    def expire(self, now: float) -> None:
        while self._idle and (connection := next(iter(self._idle))).used < now - IDLE_SECONDS:
            self._close(connection)
        for connection in self._open.keys() - self._idle.keys():
            if connection.pending and next(iter(connection.pending.values())).deadline <= now:
                self._time_out(connection, now)
        for _ in range(len(self._queued)):
            exchange = self._queued.popleft()
            exchange.inquiry.budget.release()
            self.send(exchange)

    def close(self) -> None:
        for connection in list(self._open):
            self._close(connection)

    def _make_room(self) -> bool:
        if len(self._open) < self._limit:
            return True
        if self._idle:
            self._close(next(iter(self._idle)))
        return len(self._open) < self._limit

    def _connect(self, exchange: Exchange) -> Connection | None:
        peer = exchange.peer
        if peer.connections >= MOST_TO_ONE_SERVER or not self._make_room():
            exchange.inquiry.budget.hold()
            self._queued.append(exchange)
            return None
        try:
            connection = Connection(peer)
        except OSError as error:
            self._fail(exchange, error.errno)
            return None
        if (code := connection.socket.connect_ex(peer.endpoint)) not in (0, errno.EINPROGRESS):
            connection.socket.close()
            self._fail(exchange, code)
            return None
        self._open[connection] = None
        self._loop.add_reader(connection.fd, self._read, connection)
        peer.connections += 1
        if not exchange.alone:
            connection.shared = True
            self._shared[peer.address] = connection
        return connection

    def _write_all(self) -> None:
        connections, self._unwritten = self._unwritten, []
        for connection in connections:
            self._write(connection)

    def _write(self, connection: Connection) -> None:
        if connection not in self._open or not connection.outgoing:
            return
        try:
            written = connection.socket.send(connection.outgoing)
        except BlockingIOError:
            written = 0
        except OSError as error:
            self._read(connection)  # replies may have come before it closed
            self._break(connection, error.errno)
            return
        connection.outgoing = connection.outgoing[written:]
        if written:  # the wait for a reply starts when the query leaves
            deadline = monotonic() + self._timeout
            for exchange in connection.unsent:
                exchange.deadline = deadline
            connection.unsent.clear()
        if connection.blocked != bool(connection.outgoing):
            connection.blocked = not connection.blocked
            if connection.blocked:
                self._loop.add_writer(connection.fd, self._write, connection)
            else:
                self._loop.remove_writer(connection.fd)

    def _read(self, connection: Connection) -> None:
        if connection not in self._open:
            return
        try:
            data = connection.socket.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError as error:
            self._break(connection, error.errno)
            return
        if not data:
            self._break(connection, errno.ECONNRESET)
            return
        data, at = connection.incoming + data, 0
        while at + 2 <= len(data) and (end := at + 2 + (data[at] << 8 | data[at + 1])) <= len(data):
            self._deliver(connection, data[at + 2 : end])
            if connection not in self._open:
                return
            at = end
        connection.incoming = data[at:]
        if not connection.pending and connection not in self._idle:
            self._idle[connection] = None
            connection.used = monotonic()
            if not connection.shared:
                self._close(connection)

    def _deliver(self, connection: Connection, packet: bytes) -> None:
        exchange = connection.pending.get(packet[:2])
        if exchange is None or (reply := exchange.inquiry.read(packet)) is None:
            return
        del connection.pending[packet[:2]]
        peer, question = exchange.peer, exchange.inquiry.question
        peer.tcp.heard, peer.tcp_misses = monotonic(), 0
        if not connection.answered:
            connection.answered = True
            self._loss.answered(peer.address, peer.refused)
            self._loss.end_window(peer.tcp.heard)
            peer.refused = None
        peer.tcp.weigh(reply, question, peer.tcp.heard)
        if exchange.truncated and reply.size <= (question.edns.size if question.edns else PLAIN_UDP_SIZE):
            peer.pace.lost()
        elif exchange.stopped:
            peer.pace.slow_down()
        exchange.inquiry.settle(peer.address, reply)
        if question.type != AXFR:
            peer.tcp.responder = exchange
        elif reply.answer:  # the whole zone would follow
            self._close(connection)
            for bystander in connection.pending.values():
                self.send(bystander)

    def _time_out(self, connection: Connection, now: float) -> None:
        self._write(connection)  # what a starved loop left undone is not the server's fault
        self._read(connection)
        if connection not in self._open:
            return
        if self._shared.get(connection.peer.address) is connection:
            del self._shared[connection.peer.address]
        connection.shared = False
        for query_id, exchange in list(connection.pending.items()):
            if exchange.deadline <= now:
                del connection.pending[query_id]
                self._missed(exchange, True)
        if not connection.pending:
            self._close(connection)

    def _break(self, connection: Connection, code: int | None) -> None:
        if connection in self._open:
            self._close(connection)
            if not connection.answered:
                connection.peer.refused = monotonic()
            for exchange in connection.pending.values():
                self._fail(exchange, code)

    def _fail(self, exchange: Exchange, code: int | None) -> None:
        if code not in _THEIR_DOING:
            exchange.failure = HostReason.CANNOT_CONNECT(
                family=exchange.peer.tcp.family, error=os.strerror(code or 0)
            )
        self._missed(exchange, False)

    def _close(self, connection: Connection) -> None:
        if connection in self._open:
            del self._open[connection]
            self._idle.pop(connection, None)
            connection.peer.connections -= 1
            if self._shared.get(connection.peer.address) is connection:
                del self._shared[connection.peer.address]
            self._loop.remove_reader(connection.fd)
            if connection.blocked:
                self._loop.remove_writer(connection.fd)
            connection.socket.close()
