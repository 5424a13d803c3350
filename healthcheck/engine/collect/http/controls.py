"""The controls for a device that lets the real web server accept, and then cuts or decrypts what follows."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from time import monotonic

from healthcheck import doubt
from healthcheck.cache import Cache
from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.dialer import Dialer
from healthcheck.engine.collect.egress import CONTROL_SECONDS, Egress
from healthcheck.engine.collect.http.connection import Connection, TlsConnection
from healthcheck.engine.collect.http.response import HttpFailed, Response
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason

TRUST_SECONDS = 300  # for which a trusted certificate, or a control, shows whether TLS gets through unread


class Replies(Egress):
    """A web port that counts as open only while servers reply on it."""

    @property
    def block(self) -> str:
        return HostReason.PORT_CUT(port=self.port, family=self.family)

    async def _accepts(self, address: str, seconds: float) -> bool:
        connection = Connection()
        with suppress(OSError, NotMeasured):
            async with self.timeout(seconds):
                with closing(await _connect(connection, address, self.port)):
                    if self.is_https:
                        await TlsConnection(connection, address).shake_hands()
                    else:
                        host = f"[{address}]" if is_ipv6(address) else address
                        connection.send(f"GET /robots.txt HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
                        await connection.receive()
        return connection.replied


class WebControls(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._timeout = services.get(Dialer).timeout
        self._ports: dict[tuple[bool, int], Replies] = {}
        self._decrypted: Cache[bool, bool] = Cache(2)  # by whether it is IPv6

    @asynccontextmanager
    async def first_exchange(self, response: Response, port: int, budget: Budget) -> AsyncIterator[None]:
        """Guard a new connection's request. A hang-up raises NotMeasured if no other server replies."""
        began = monotonic()
        try:
            yield
        except HttpFailed as failure:
            if failure.kind == "broken" and response.ip and not response.handshake:
                replies = self._replies(response.ip, port)
                with budget:
                    await replies.is_open(response.ip, silent=False)
                if replies.fault:
                    raise NotMeasured(replies.fault) from None
            raise
        finally:
            if response.ip and (response.status or response.handshake):
                self._replies(response.ip, port).got_through(response.ip, began)

    async def confirm_certificate(self, address: str, trusted: bool) -> None:
        """Raises NotMeasured for an untrusted certificate, if those of the controls are untrusted too."""
        ipv6 = is_ipv6(address)
        if trusted:
            self._decrypted.put(ipv6, False, TRUST_SECONDS)
        elif await self._decrypted.once(ipv6, partial(self._test_trust, address)):
            raise NotMeasured(HostReason.TLS_DECRYPTED)

    async def _test_trust(self, doubted: str) -> tuple[bool, float]:
        port = self._replies(doubted, self.settings.web.https_port)
        return await replaces_certificates(port, self.services), TRUST_SECONDS

    def _replies(self, address: str, port: int) -> Replies:
        if (key := (is_ipv6(address), port)) not in self._ports:
            self._ports[key] = Replies(self.network, self._timeout, *key)
        return self._ports[key]


async def replaces_certificates(egress: Egress, services: SharedServices) -> bool:
    """Whether some control shakes hands, and none has a trusted certificate."""
    if egress.settings.tls.ca_file:  # it need not hold the controls' roots
        return False
    proofs = []
    with doubt.within(None):
        for name, address in (await egress.named_controls()).items():
            with suppress(OSError, NotMeasured):
                async with egress.timeout(CONTROL_SECONDS):
                    with closing(await _connect(connection := Connection(), address, egress.port)):
                        handshake = await TlsConnection(connection, name).shake_hands()
                proofs.append(services.get(Certificates).proves(handshake.chain, name))
    return bool(proofs) and not any(proofs)


async def _connect(connection: Connection, address: str, port: int) -> asyncio.Transport:
    return (await asyncio.get_running_loop().create_connection(lambda: connection, address, port))[0]
