"""The one way to open a connection to a web or mail server."""

import asyncio
import errno
import os
import resource
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, nullcontext
from weakref import WeakValueDictionary

from healthcheck.cache import Cache
from healthcheck.collect.collector import Kit, Service
from healthcheck.collect.patience import Patience
from healthcheck.errors import NotMeasured
from healthcheck.net.addresses import is_ipv6
from healthcheck.resolve.budget import Budget

OTHER_FILES = 550  # what DNS, the store and Redis may have open
FEWEST_SOCKETS, MOST_SOCKETS = 16, 2000
MEMORY_SECONDS = 120
DEAD_AFTER = 3  # silences in a row, so that a parking address does not cost each of its domains a timeout
SILENT = (None, errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)
REFUSED = (errno.ECONNREFUSED, errno.ECONNRESET)


class Failed(Exception):
    """The server's fault, and so data. The message completes "The server ..."."""


class Refused(Failed):
    """Nothing listens there, unless a firewall on the way only says so."""


class Link:
    """An open connection, which holds its slots until it is closed."""

    def __init__(self, address: str, transport: asyncio.Transport, held: ExitStack) -> None:
        self.address, self.transport, self._held = address, transport, held

    def close(self) -> None:
        self.transport.abort()
        self._held.close()


class Dialer(Service):
    """Whoever holds a link must close it before waiting for another, or the slots could all be taken."""

    def __init__(self, kit: Kit) -> None:
        super().__init__(kit)
        self.patience = Patience()
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._sockets = asyncio.Semaphore(min(MOST_SOCKETS, max(FEWEST_SOCKETS, files - OTHER_FILES)))
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._open_ports: Cache[tuple[bool, int], bool] = Cache(100)
        self._answered: Cache[tuple[str, int], bool] = Cache(self.settings.dns.cache_size)
        self._silences: Cache[tuple[str, int, int], int] = Cache(self.settings.dns.cache_size)

    async def close(self) -> None:
        self.patience.close()

    def gets_through(self, address: str, port: int) -> bool:
        """Whether we have lately connected to that port anywhere in the address's family."""
        return bool(self._open_ports.get((is_ipv6(address), port)))

    async def turn(self, address: str) -> None:
        """Wait until the policy and the pacer let one more connection or request go to the address."""
        if refusal := self.world.policy.refusal(address):
            raise NotMeasured(refusal)
        await self.world.pacer.turn(address)

    async def connect(
        self,
        host: str,
        address: str,
        port: int,
        protocol: Callable[[], asyncio.Protocol],
        budget: Budget | None,
    ) -> Link:
        """Raises Failed or NotMeasured. The budget's clock stands still while we wait on our own limits."""
        if refusal := self.world.policy.name_refusal(host):
            raise NotMeasured(refusal)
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
            return Link(address, await self._open(address, port, protocol), held.pop_all())

    @asynccontextmanager
    async def streams(
        self, host: str, address: str, port: int, budget: Budget | None = None, limit: int = 2**16
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        """`connect`, as asyncio's streams."""
        reader = asyncio.StreamReader(limit)
        protocol = asyncio.StreamReaderProtocol(reader)
        with closing(await self.connect(host, address, port, lambda: protocol, budget)) as link:
            writer = asyncio.StreamWriter(link.transport, protocol, reader, asyncio.get_running_loop())
            try:
                yield reader, writer
            finally:
                writer.transport.abort()

    async def _open(
        self, address: str, port: int, protocol: Callable[[], asyncio.Protocol]
    ) -> asyncio.Transport:
        place, silences = (address, port), (address, port, self.world.reach.outages)
        if self.world.transport.paths[is_ipv6(address), False].down:
            raise NotMeasured(f"this host cannot reach the internet over {_family(address)}")
        if (self._silences.get(silences) or 0) >= DEAD_AFTER:
            raise self._blame(address, port, refused=False)
        try:
            async with self.patience(self.settings.web.timeout):
                transport, _ = await asyncio.get_running_loop().create_connection(protocol, address, port)
        except OSError as error:
            if error.errno in SILENT:
                await self.world.reach.confirm(address)
                self._silences.put(silences, (self._silences.get(silences) or 0) + 1, MEMORY_SECONDS)
            elif error.errno not in REFUSED:
                cause = os.strerror(error.errno or 0)
                raise NotMeasured(f"this host cannot connect over {_family(address)}: {cause}") from None
            raise self._blame(address, port, refused=error.errno in REFUSED) from None
        self._open_ports.put((is_ipv6(address), port), True, MEMORY_SECONDS)
        self._answered.put(place, True, MEMORY_SECONDS)
        self._silences.put(silences, 0, MEMORY_SECONDS)
        return transport

    def _blame(self, address: str, port: int, *, refused: bool) -> Failed | NotMeasured:
        if self._answered.get((address, port)):
            return NotMeasured("the server stopped taking our connections, and may be limiting them")
        if refused:
            return Refused("refuses the connection")
        if self.gets_through(address, port):
            return Failed("does not answer")
        return NotMeasured(
            f"no server has answered on port {port} over {_family(address)}, so it may be blocked here"
        )


def _family(address: str) -> str:
    return "IPv6" if is_ipv6(address) else "IPv4"
