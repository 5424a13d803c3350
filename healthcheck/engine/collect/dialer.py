"""The one way to open a connection to a web or mail server."""

import asyncio
import errno
import os
import random
import resource
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    ExitStack,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from functools import partial
from time import monotonic
from weakref import WeakValueDictionary

from healthcheck import doubt
from healthcheck.cache import Cache
from healthcheck.doubt import Doubt, DoubtScope
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.egress import Egress, Egresses
from healthcheck.engine.collect.timeouts import Timeouts
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.engine.net.congestion import WINDOW, Sockets
from healthcheck.engine.net.monitor import NEVER
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason, ServerReason

OTHER_FILES = 550  # what DNS, the store and Redis may have open
FEWEST_SOCKETS, MOST_SOCKETS = 16, 2000
MEMORY_SECONDS = 120
DEAD_AFTER = 3  # silences in a row, so that a parking address does not cost each of its domains a timeout
SILENT = (None, errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)
REFUSED = (errno.ECONNREFUSED, errno.ECONNRESET)
EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)
MOST_ATTEMPTS = 4  # while our own crowd of connections may be what makes them fail
SYN_REPEATED_AFTER = 0.9
_TCPI_TOTAL_RETRANS = slice(100, 104)

Factory = Callable[[], asyncio.Protocol]


class Failed(Exception):
    """A connection failed by the server's fault. Its argument is a ServerReason."""


class Refused(Failed):
    """Nothing listens on the server's port."""


class Link:
    """An open connection, which holds its slots until it is closed.

    Call `vouch` on a reply that no portal or proxy would give. That spares the root servers a control.
    """

    def __init__(
        self, address: str, transport: asyncio.Transport, held: ExitStack, vouch: Callable[[], None]
    ) -> None:
        self.address, self.transport, self._held, self.vouch = address, transport, held, vouch

    def close(self) -> None:
        self.transport.abort()
        self._held.close()


class Dialer(Service):
    """Opens connections. Close a link before waiting for another, or the slots could all be taken."""

    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.timeout = Timeouts()
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._sockets = Sockets(min(MOST_SOCKETS, max(FEWEST_SOCKETS, files - OTHER_FILES)))
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self.egresses = Egresses(self.network, self.timeout)
        self._answered: Cache[tuple[str, int], bool] = Cache(self.settings.dns.cache_size)
        self._silences: Cache[tuple[str, int, int], int] = Cache(self.settings.dns.cache_size)

    async def close(self) -> None:
        self.timeout.close()

    async def turn(self, address: str) -> None:
        """Wait until the policy and the pacer let one more connection or request go to the address."""
        if refusal := self.network.policy.refusal(address):
            raise NotMeasured(refusal)
        await self.network.pacer.turn(address)

    async def connect(
        self,
        host: str,
        address: str,
        port: int,
        protocol: Factory,
        budget: Budget | None,
    ) -> Link:
        """Raises Failed or NotMeasured. The budget's clock stands still while we wait on our own limits."""
        if refusal := self.network.policy.name_refusal(host):
            raise NotMeasured(refusal)
        if refusal := self.network.policy.refusal(address):
            raise NotMeasured(refusal)
        with budget or nullcontext():
            egress, lost_at = await self.egresses.get(is_ipv6(address), port), None
        for _ in range(MOST_ATTEMPTS):
            began = monotonic()
            try:
                return await self._dial(egress, address, port, protocol, budget, lost_at)
            except OSError as error:
                code = error.errno
            with budget or nullcontext():
                # A cap on the number or the rate of our connections may refuse them.
                if not (code in REFUSED and self._sockets.crowded) or lost_at or egress.fault:
                    await self._judge(egress, address, port, code, began)
                if code in REFUSED:
                    await asyncio.sleep(random.uniform(0, WINDOW))
            lost_at = began
        doubt.note(Doubt.SILENCE)
        raise NotMeasured(HostReason.LOSING_CONNECTIONS)

    @asynccontextmanager
    async def streams(
        self,
        host: str,
        address: str,
        port: int,
        budget: Budget | None = None,
        limit: int = 2**16,
        genuine: Callable[[], bool] = bool,
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        """`connect`, as asyncio's streams. `genuine` says at their end whether to vouch for the link."""
        reader = asyncio.StreamReader(limit)
        protocol = asyncio.StreamReaderProtocol(reader)
        with closing(await self.connect(host, address, port, lambda: protocol, budget)) as link:
            writer = asyncio.StreamWriter(link.transport, protocol, reader, asyncio.get_running_loop())
            try:
                yield reader, writer
                if genuine():
                    link.vouch()
            finally:
                writer.transport.abort()

    def on_sound_paths(self) -> AbstractAsyncContextManager[None]:
        """Guard a visit that domains share. Raises NotMeasured if our own trouble may have touched it."""
        return self.network.monitor.on_sound_paths(NotMeasured)

    async def _dial(
        self,
        egress: Egress,
        address: str,
        port: int,
        protocol: Factory,
        budget: Budget | None,
        lost_at: float | None,
    ) -> Link:
        slots = self._slots.get(address)
        if slots is None:
            slots = self._slots[address] = asyncio.Semaphore(self.settings.web.connections_per_address)
        with ExitStack() as held:
            with budget or nullcontext():
                await slots.acquire()
                held.callback(slots.release)
                await self.turn(address)
                await self._sockets.acquire()
                held.callback(self._sockets.release)
            if (path := self.network.transport.paths[is_ipv6(address), False]).down:
                raise NotMeasured(path.no_internet)
            if self._silences_of(address, port) >= DEAD_AFTER:
                raise self._blame(address, port, Doubt.SILENCE)
            began = monotonic()
            with egress.attempt(address) as attempt:
                async with self.timeout(self.settings.web.timeout):
                    transport, _ = await asyncio.get_running_loop().create_connection(protocol, address, port)
            if monotonic() - began > SYN_REPEATED_AFTER and _was_retransmitted(transport):
                lost_at = began
            self._sockets.connected(address, lost_at)
            held.callback(self._sockets.disconnected)
            self._answered.put((address, port), True, MEMORY_SECONDS)
            self._silences.put(self._key(address, port), 0, 0)
            return Link(address, transport, held.pop_all(), partial(self.egresses.vouch, egress, attempt))

    async def _judge(self, egress: Egress, address: str, port: int, code: int | None, began: float) -> None:
        """Raises Failed or NotMeasured for an attempt that failed, unless our own crowd may be the cause."""
        if code in EXHAUSTED and egress.used > NEVER:
            self._sockets.ran_out()
            return await asyncio.sleep(WINDOW)
        if code not in SILENT + REFUSED:
            raise NotMeasured(HostReason.CANNOT_CONNECT(family=egress.family, error=os.strerror(code or 0)))
        if silent := code in SILENT:
            await self.network.root_controls.confirm(address)
        is_open = await egress.is_open(address, silent=silent)
        if egress.fault:
            if silent and egress.used > NEVER:
                self._sockets.locked_out()
            raise NotMeasured(egress.fault)
        if self._sockets.loss.heavy_around(began):
            return None
        failure = Doubt.SILENCE if silent else Doubt.REFUSED
        # Networks seldom fake a refusal, except on the SMTP port.
        if (
            is_open
            or (is_open is None and not silent and not egress.is_smtp)
            or self._answered.get((address, port))
        ):
            if silent and is_open:
                count = self._silences_of(address, port) + 1
                self._silences.put(self._key(address, port), count, MEMORY_SECONDS, [failure])
            raise self._blame(address, port, failure)
        if is_open is False:
            doubt.note(failure)
        raise NotMeasured(egress.unproven)

    def _blame(self, address: str, port: int, failure: Doubt) -> Failed | NotMeasured:
        doubt.note(failure)
        if self._answered.get((address, port)):
            return NotMeasured(ServerReason.LIMITING)
        return Refused(ServerReason.REFUSES) if failure is Doubt.REFUSED else Failed(ServerReason.SILENT)

    def _key(self, address: str, port: int) -> tuple[str, int, int]:
        return address, port, self.network.monitor.outages

    def _silences_of(self, address: str, port: int) -> int:
        with doubt.within(DoubtScope(doubt.recheck())):  # a mere look at the count raises no doubt
            return self._silences.get(self._key(address, port)) or 0


def _was_retransmitted(transport: asyncio.Transport) -> bool:
    """The kernel's count tells a lost packet from a starved event loop."""
    with suppress(OSError):
        if sock := transport.get_extra_info("socket"):
            return any(sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 104)[_TCPI_TOTAL_RETRANS])
    return False
