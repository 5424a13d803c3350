"""Bytes to and from a web server, with or without TLS.

asyncio's streams drop what came before a reset, and its TLS keeps nothing of a failed handshake. Both matter
when a server demands a client certificate, or answers and hangs up at once.
"""

import asyncio
import ssl
from contextlib import suppress

from healthcheck.engine.collect.handshake import (
    Handshake,
    answers_certificate_request,
    client_context,
    negotiated,
    requests_certificate,
)
from healthcheck.errors import NotMeasured
from healthcheck.model.web_reasons import TlsReason

BUFFER_BYTES = 65_536
MOST_TLS_OVERHEAD = 262_144  # bytes of a handshake, or of records in a row that carry no data
CERTIFICATE_ALERTS = (
    "TLSV13_ALERT_CERTIFICATE_REQUIRED",
    "SSLV3_ALERT_BAD_CERTIFICATE",
    "SSLV3_ALERT_HANDSHAKE_FAILURE",
)


class CertificateDemanded(NotMeasured):
    def __init__(self, handshake: Handshake) -> None:
        super().__init__(TlsReason.CLIENT_CERTIFICATE)
        self.handshake = handshake


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.ended = self.replied = False
        self._received = bytearray()
        self._news = asyncio.Event()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self.replied = True
        self._received += data
        self._news.set()
        if len(self._received) > BUFFER_BYTES:
            self._transport.pause_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended = True
        self._news.set()

    def send(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    async def receive(self) -> bytes:
        """The bytes that have come, or none once the connection has ended, in whatever way."""
        if not self.ended:
            await self._news.wait()
            self._news.clear()
        data = bytes(self._received)
        self._received.clear()
        if len(data) > BUFFER_BYTES and not self._transport.is_closing():
            self._transport.resume_reading()
        return data


class TlsConnection:
    def __init__(self, connection: Connection, host: str) -> None:
        self._connection = connection
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = client_context().wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._error: ssl.SSLError | None = None
        self._may_demand_certificate = False  # it has asked for one, and has sent no data since

    async def shake_hands(self) -> Handshake:
        """Do the handshake, or raise OSError or NotMeasured. Its last message goes with the request."""
        received = b""
        while len(received) < MOST_TLS_OVERHEAD:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                received += await self._exchange()
            except ssl.SSLError:
                if (version := requests_certificate(received)) and self._tls.cipher():
                    raise CertificateDemanded(negotiated(self._tls, version)) from None
                raise
            else:
                self._handshake, last_flight = negotiated(self._tls), self._outgoing.read()
                self._outgoing.write(last_flight)
                self._may_demand_certificate = (
                    answers_certificate_request(last_flight)
                    if self._handshake.version == "TLSv1.3"
                    else bool(requests_certificate(received))
                )
                return self._handshake
        raise NotMeasured(TlsReason.TOO_LONG)

    def send(self, data: bytes) -> None:
        with suppress(ssl.SSLError):  # the connection has ended, as `receive` will tell
            self._tls.write(data)
        self._connection.send(self._outgoing.read())

    async def receive(self) -> bytes:
        """Like Connection.receive, but it may raise NotMeasured."""
        overhead = 0
        while not (data := self._decrypt()) and not self._error:
            if overhead > MOST_TLS_OVERHEAD:
                raise NotMeasured(TlsReason.EMPTY_RECORDS)
            overhead += len(await self._exchange())
        if data:
            self._may_demand_certificate = False
        elif self._may_demand_certificate or getattr(self._error, "reason", None) in CERTIFICATE_ALERTS:
            raise CertificateDemanded(self._handshake)
        return data

    def _decrypt(self) -> bytes:
        pieces = []
        try:
            while not self._error:
                if not (piece := self._tls.read(BUFFER_BYTES)):
                    raise ssl.SSLZeroReturnError
                pieces.append(piece)
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError as error:
            self._error = error.with_traceback(None)
        return b"".join(pieces)

    async def _exchange(self) -> bytes:
        if self._outgoing.pending:
            self._connection.send(self._outgoing.read())
        if data := await self._connection.receive():
            self._incoming.write(data)
        else:
            self._incoming.write_eof()
        return data
