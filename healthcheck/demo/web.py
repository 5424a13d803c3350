"""A small HTTP and HTTPS server on loopback, on which each host behaves in its own way."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from html import escape
from http import HTTPStatus
from typing import NamedTuple, Self

from healthcheck.demo.pki import Authority

Script = Callable[[asyncio.StreamWriter], Awaitable[None]]  # writes what it likes, and then we hang up
Pages = Mapping[str, bytes | Script]  # by path; "*" stands for every other

SECURITY_HEADERS = {
    "Strict-Transport-Security": "max-age=31536000; includeSubDomains",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class Request(NamedTuple):
    url: str
    address: str  # ours
    headers: dict[str, str]  # with names in lower case


@dataclass
class Site:
    """Without `tls`, handshakes for the host fail."""

    http: Pages = field(default_factory=dict)
    https: Pages = field(default_factory=dict)
    tls: ssl.SSLContext | None = None


def reply(body: str | bytes = "", status: int = 200, headers: Mapping[str, str] | None = None) -> bytes:
    content = body.encode() if isinstance(body, str) else body
    fields = {
        "Server": "demo/1.0",
        "Content-Type": "text/html; charset=utf-8",
        "Content-Length": len(content),
        **(headers or {}),
    }
    lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", *(f"{k}: {v}" for k, v in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + content


def text(body: str) -> bytes:
    return reply(body, headers={"Content-Type": "text/plain; charset=utf-8"})


def redirect(location: str, headers: Mapping[str, str] | None = None) -> bytes:
    return reply(status=301, headers={"Location": location, **(headers or {})})


def healthy_pages(host: str) -> dict[str, bytes | Script]:
    expires = datetime.now(UTC) + timedelta(days=180)
    return {
        "/": reply(f"<!doctype html><title>{escape(host)}</title><h1>Welcome</h1>", headers=SECURITY_HEADERS),
        "/robots.txt": text("User-agent: *\nDisallow:\n"),
        "/.well-known/security.txt": text(f"Contact: mailto:security@{host}\nExpires: {expires:%FT%TZ}\n"),
    }


class WebServer:
    """Enter it, then `listen` on each address. Sites may be added and changed at any time."""

    def __init__(self, authority: Authority, http_port: int = 0, https_port: int = 0) -> None:
        self.authority = authority
        self.http_port, self.https_port = http_port, https_port  # 0 until one has been chosen
        self.sites: dict[str, Site] = {}
        self.requests: list[Request] = []
        self._held = ExitStack()
        self._writers: set[asyncio.StreamWriter] = set()

    async def __aenter__(self) -> Self:
        self.http_port, self.https_port = (
            port or self._free_port() for port in (self.http_port, self.https_port)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._held.close()
        for writer in self._writers:
            writer.transport.abort()

    def add(self, *hosts: str) -> Site:
        """A healthy site with these names, which may then be broken."""
        tls = self.authority.issue(*hosts).context()
        site = Site({"*": redirect(f"https://{hosts[0]}/")}, healthy_pages(hosts[0]), tls)
        self.sites.update(dict.fromkeys(hosts, site))
        return site

    async def listen(
        self, addresses: Iterable[str], *, http: bool = True, https: bool | ssl.SSLContext = True
    ) -> None:
        """OpenSSL settles versions and ciphers before it knows the host. For odd ones, pass a context."""
        for address in addresses:
            if http:
                await self._start("http", address, self.http_port, None)
            if https:
                context = self.authority.issue(address).context() if https is True else https
                if https is True:
                    context.sni_callback = self._choose_certificate
                await self._start("https", address, self.https_port, context)

    def _free_port(self) -> int:
        """It stays bound, without listening, so that no other process is given it."""
        reserved = self._held.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        return int(reserved.getsockname()[1])

    async def _start(self, scheme: str, address: str, port: int, tls: ssl.SSLContext | None) -> None:
        server = await asyncio.start_server(partial(self._serve, scheme, address), address, port, ssl=tls)
        self._held.callback(server.close)

    def _choose_certificate(
        self, connection: ssl.SSLObject | ssl.SSLSocket, host: str | None, _: object
    ) -> int | None:
        site = self.sites.get(host or "")
        if site and site.tls:
            connection.context = site.tls
        elif host:
            return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        return None

    async def _serve(
        self, scheme: str, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._writers.add(writer)
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError, asyncio.CancelledError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                _, path, _ = first.split()
                headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
                host = headers.get("host", "").partition(":")[0]
                self.requests.append(Request(f"{scheme}://{host}{path}", address, headers))
                pages: Pages = getattr(self.sites.get(host, Site()), scheme)
                page = pages.get(path) or pages.get("*") or reply("Not found", 404)
                if not isinstance(page, bytes):
                    await page(writer)
                    break
                writer.write(page)
                await writer.drain()
        self._writers.discard(writer)
        writer.close()
