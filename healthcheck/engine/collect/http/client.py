"""One request on one connection."""

import ssl
from contextlib import suppress
from importlib.metadata import version

from yarl import URL

from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.dialer import Dialer, Failed, Link, Refused
from healthcheck.engine.collect.handshake import Handshake, why_failed
from healthcheck.engine.collect.http import challenges, codings
from healthcheck.engine.collect.http.connection import Connection, TlsConnection
from healthcheck.engine.collect.http.controls import WebControls
from healthcheck.engine.collect.http.reader import Reader
from healthcheck.engine.collect.http.response import HttpFailed, Response, listed
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.model.web_reasons import HttpReason, TlsReason

OTHER_WEB_PORTS = (80, 443, 8080, 8443)
REDIRECT_BYTES = 16_384


class TooSlow(NotMeasured):
    """The server took the connection, and then kept us waiting. A browser might wait longer."""


class HttpConnection:
    """A connection to the origin of a URL."""

    def __init__(
        self, origin: URL, link: Link, stream: Connection | TlsConnection, handshake: Handshake | None
    ) -> None:
        self.origin, self.link, self.handshake = origin, link, handshake
        self.send, self.reader = stream.send, Reader(stream.receive)

    @property
    def reusable(self) -> bool:
        return self.reader.reusable and not self.link.transport.is_closing()


class Client(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.dialer, self._certificates = services.get(Dialer), services.get(Certificates)
        self.controls = services.get(WebControls)
        contact = self.settings.net.contact
        if contact and not contact.isprintable():
            raise BadInput("setting net.contact: it must be one line of text")
        purpose = f"domain health survey; +{contact}" if contact else "domain health survey"
        self._headers = (
            f"User-Agent: healthcheck/{version('healthcheck')} ({purpose})\r\n"
            f"Accept: */*\r\nAccept-Encoding: {codings.ACCEPTED}\r\n"
        )

    def port_of(self, url: URL) -> int:
        web = self.settings.web
        port = url.explicit_port or (web.https_port if url.scheme == "https" else web.http_port)
        if port not in (web.http_port, web.https_port, *OTHER_WEB_PORTS):
            raise NotMeasured(HttpReason.ODD_PORT)
        return port

    async def open(self, origin: URL, host: str, address: str, budget: Budget) -> HttpConnection:
        """Connect, and shake hands if the origin is HTTPS. Raises HttpFailed or NotMeasured."""
        attempts: list[Connection] = []

        def attempt() -> Connection:
            attempts.append(Connection())
            return attempts[-1]

        try:
            link = await self.dialer.connect(host, address, self.port_of(origin), attempt, budget)
        except Failed as failure:
            raise HttpFailed(str(failure), "refused" if isinstance(failure, Refused) else "silent") from None
        connection = attempts[-1]
        if origin.scheme == "http":
            return HttpConnection(origin, link, connection, None)
        try:
            secured = TlsConnection(connection, host)
            handshake = await self._shake_hands(secured)
            if trusted := self._certificates.proves(handshake.chain, host):
                link.vouch()
            with budget:
                await self.controls.confirm_certificate(address, trusted)
            return HttpConnection(origin, link, secured, handshake)
        except BaseException:
            link.close()
            raise

    async def request(self, connection: HttpConnection, response: Response, limit: int) -> None:
        """Fill in the response. Once it has a status, nothing that the body does is an error."""
        url, timeout = response.url, self.settings.web.timeout
        request = f"GET {url.raw_path_qs} HTTP/1.1\r\nHost: {url.host_port_subcomponent}\r\n"
        connection.send(f"{request}{self._headers}\r\n".encode())
        try:
            async with self.dialer.timeout(timeout):
                await connection.reader.read_head(response)
        except TimeoutError:
            raise TooSlow(HttpReason.TOO_SLOW) from None
        if response.is_redirect:
            limit = min(limit, REDIRECT_BYTES)
            own_site = f"https://{response.host}", f"https://www.{response.host}"
            if not connection.handshake and response.headers["Location"].rstrip("/") in own_site:
                connection.link.vouch()  # a portal sends visitors to itself
        sent, ended = bytearray(), False
        with suppress(TimeoutError, NotMeasured):
            async with self.dialer.timeout(timeout):
                ended = await connection.reader.read_body(response, sent, limit)
        body = codings.decode(bytes(sent), listed(response.headers, "Content-Encoding"), limit + 1)
        response.wire_bytes, response.body = len(sent), (body or b"")[:limit]
        response.complete = ended and body is not None and len(body) <= limit
        response.turned_away = challenges.turns_away(response.status or 0, response.headers, response.body)

    async def _shake_hands(self, connection: TlsConnection) -> Handshake:
        try:
            async with self.dialer.timeout(self.settings.web.timeout):
                return await connection.shake_hands()
        except TimeoutError:
            raise TooSlow(TlsReason.TOO_SLOW) from None
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError):
            raise HttpFailed(TlsReason.HUNG_UP, "broken") from None
        except ssl.SSLError as error:
            raise HttpFailed(why_failed(error), "handshake") from None
