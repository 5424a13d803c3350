"""One request on one connection."""

import asyncio
import zlib
from contextlib import suppress
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http_exceptions import BadStatusLine
from yarl import URL

from healthcheck.collect.collector import Kit, Service
from healthcheck.collect.dialer import Dialer, Failed, Link
from healthcheck.collect.handshake import Handshake, client_context, handshake_of, why_failed
from healthcheck.collect.http.response import Response
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.resolve.budget import Budget

OTHER_WEB_PORTS = (80, 443, 8080, 8443)
LONGEST_HEADER, MOST_HEADERS = 32_768, 256
REDIRECT_BYTES = 16_384
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
NO_TIMEOUT = 86_400


class HungUp(Failed):
    """On a connection that was used before, this is no fault."""


class Line:
    """A connection to the origin of a URL."""

    def __init__(
        self, origin: URL, link: Link, protocol: ResponseHandler, handshake: Handshake | None
    ) -> None:
        self.origin, self.link, self.protocol, self.handshake = origin, link, protocol, handshake

    def close(self) -> None:
        self.protocol.abort()
        self.link.close()


_line: ContextVar[Line] = ContextVar("line")


class _LineConnector(aiohttp.BaseConnector):
    """Gives aiohttp the current line. It has no resolver, pool or sockets, so no way around the policy."""

    async def connect(self, req: aiohttp.ClientRequest, traces: Any, timeout: Any) -> Connection:
        protocol = _line.get().protocol
        if not protocol.is_connected():
            raise aiohttp.ServerDisconnectedError
        return Connection(self, req.connection_key, protocol, self._loop)

    def _release(self, key: Any, protocol: ResponseHandler, *, should_close: bool = False) -> None:
        if should_close or protocol.should_close:
            protocol.abort()


class Client(Service):
    def __init__(self, kit: Kit) -> None:
        super().__init__(kit)
        self.dialer = kit.get(Dialer)
        contact = self.settings.net.contact
        if contact and not contact.isprintable():
            raise BadInput("setting net.contact: it must be one line of text")
        purpose = f"domain health survey; +{contact}" if contact else "domain health survey"
        self._session = aiohttp.ClientSession(
            connector=_LineConnector(),
            headers={
                "User-Agent": f"healthcheck/{version('healthcheck')} ({purpose})",
                "Accept-Encoding": "gzip",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
            max_headers=MOST_HEADERS,
        )

    async def close(self) -> None:
        await self._session.close()

    def port_of(self, url: URL) -> int:
        web = self.settings.web
        port = url.explicit_port or (web.https_port if url.scheme == "https" else web.http_port)
        if port not in (web.http_port, web.https_port, *OTHER_WEB_PORTS):
            raise NotMeasured("the URL names a port that we do not visit")
        return port

    async def open(self, origin: URL, host: str, address: str, budget: Budget) -> Line:
        loop, port = asyncio.get_running_loop(), self.port_of(origin)
        protocol = ResponseHandler(loop)
        if origin.scheme == "http":
            return Line(
                origin,
                await self.dialer.connect(host, address, port, lambda: protocol, budget),
                protocol,
                None,
            )
        link = await self.dialer.connect(host, address, port, asyncio.Protocol, budget)
        try:
            return Line(origin, link, protocol, await self._secure(link, protocol, host))
        except BaseException:
            link.close()
            raise

    async def request(self, line: Line, response: Response, limit: int) -> None:
        """Fill in the response. Once it has a status, nothing that the body does is an error."""
        token = _line.set(line)
        try:
            async with self.dialer.patience(self.settings.web.timeout):
                reply = await self._session.get(response.url, allow_redirects=False)
        except TimeoutError:
            raise NotMeasured("the server did not respond within our time limit") from None
        except aiohttp.ClientResponseError as error:
            if _caused_by(error, BadStatusLine):
                raise Failed("does not speak HTTP") from None
            raise NotMeasured("the response is in a form that we cannot read") from None
        except (aiohttp.ClientError, OSError):
            raise HungUp("hangs up without a response") from None
        finally:
            _line.reset(token)
        response.status, response.headers = reply.status, reply.headers
        try:
            await self._read(reply, response, min(limit, REDIRECT_BYTES) if response.is_redirect else limit)
        finally:
            reply.release()

    async def _secure(self, link: Link, protocol: ResponseHandler, host: str) -> Handshake:
        try:
            if link.transport.is_closing():
                raise ConnectionResetError
            async with self.dialer.patience(self.settings.web.timeout):
                transport = await asyncio.get_running_loop().start_tls(
                    link.transport,
                    protocol,
                    client_context(),
                    server_hostname=host,
                    ssl_handshake_timeout=NO_TIMEOUT,
                )
            if transport is None:
                raise ConnectionResetError
        except TimeoutError:
            raise NotMeasured("the TLS handshake did not end within our time limit") from None
        except OSError as error:
            raise Failed(f"fails the TLS handshake ({why_failed(error)})") from None
        protocol.connection_made(transport)
        return handshake_of(transport)

    async def _read(self, reply: aiohttp.ClientResponse, response: Response, limit: int) -> None:
        """aiohttp's own decompression would hide the size on the wire."""
        coding = reply.headers.get("Content-Encoding", "").lower()
        if coding in ("br", "zstd"):
            return
        inflater = zlib.decompressobj(GZIP_OR_ZLIB) if coding in ("gzip", "x-gzip", "deflate") else None
        body = bytearray()
        with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, zlib.error):
            async with self.dialer.patience(self.settings.web.timeout):
                while max(len(body), response.wire_bytes) <= limit:
                    chunk = await reply.content.readany()
                    if not chunk:
                        response.complete = True
                        break
                    response.wire_bytes += len(chunk)
                    body += inflater.decompress(chunk, limit + 1 - len(body)) if inflater else chunk
        response.body = bytes(body[:limit])


def _caused_by(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (isinstance(error, kind) or _caused_by(error.__cause__, kind))
