"""All that we ever say to a mail server: EHLO, STARTTLS and QUIT."""

import asyncio
import re
import socket
import ssl

from msgspec import Struct

from healthcheck import doubt
from healthcheck.doubt import Doubt
from healthcheck.engine.collect.handshake import Handshake, client_context, handshake_of, why_failed
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.mail_reasons import SmtpReason

LONGEST_LINE, MOST_LINES = 4096, 100
LONGEST_BANNER = 300
NO_TIMEOUT = 86_400  # the whole visit has one
UNKNOWN_COMMAND = (500, 502)
CLOSING = 421
_REPLY_LINE = re.compile(r"([2-5][0-9][0-9])(?:(-)|\s|\Z)(.*)", re.DOTALL)


class Visit(Struct, omit_defaults=True):
    """What one connection showed, as far as it got. The fields are those of MailServer."""

    name: str  # that we asked for in the handshake
    banner: str | None = None
    starttls: bool | None = None
    handshake: Handshake | None = None
    unreachable: str | None = None
    tls_failure: str | None = None
    unmeasured: str | None = None
    interrupted: bool = False


def our_name(configured: str | None, writer: asyncio.StreamWriter) -> str:
    """Our name in EHLO. RFC 5321 §4.1.4 asks for an address where the host has no full name."""
    name = configured or socket.gethostname()
    if configured or "." in name:
        return name
    address = writer.get_extra_info("sockname")[0]
    return f"[IPv6:{address}]" if is_ipv6(address) else f"[{address}]"


class Dialogue:
    """Our side of an SMTP session. It fills in the visit, and raises NotMeasured where it must stop."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, visit: Visit) -> None:
        self._reader, self._writer, self._visit = reader, writer, visit

    async def greeting(self) -> None:
        code, _ = await self._reply()
        if code != 220:
            raise self._turned_away(code)

    async def try_starttls(self, ehlo_name: str) -> None:
        visit = self._visit
        code, lines = await self._command(f"EHLO {ehlo_name}")
        if code != 250 and code not in UNKNOWN_COMMAND:
            raise self._turned_away(code)
        if code != 250 or "STARTTLS" not in [line.upper() for line in lines[1:]]:
            visit.starttls = False
        elif (code := (await self._command("STARTTLS"))[0]) == 220:
            await self._shake_hands()
        elif code in UNKNOWN_COMMAND:
            visit.starttls, visit.tls_failure = False, SmtpReason.STARTTLS_UNKNOWN(code=code)
        else:
            raise self._turned_away(code)
        self._quit()

    async def _shake_hands(self) -> None:
        visit = self._visit
        name = None if "\\" in visit.name else visit.name  # with odd bytes, it is no host name
        if self._writer.is_closing():
            raise ConnectionResetError
        try:
            await self._writer.start_tls(
                client_context(), server_hostname=name, ssl_handshake_timeout=NO_TIMEOUT
            )
        except ssl.SSLError as error:
            visit.starttls, visit.tls_failure = False, why_failed(error)
            doubt.note(Doubt.BROKEN)
        else:
            visit.starttls, visit.handshake = True, handshake_of(self._writer)

    async def _command(self, line: str) -> tuple[int, list[str]]:
        self._writer.write(f"{line}\r\n".encode())
        return await self._reply()

    async def _reply(self) -> tuple[int, list[str]]:
        lines: list[str] = []
        while len(lines) < MOST_LINES:
            try:
                line = (await self._reader.readuntil(b"\n")).decode(errors="replace").rstrip()
            except asyncio.LimitOverrunError:
                break
            if not (parts := _REPLY_LINE.match(line)):
                raise NotMeasured(SmtpReason.UNREADABLE)
            lines.append(parts[3].strip())
            if self._visit.banner is None:
                self._visit.banner = lines[0][:LONGEST_BANNER]
            if not parts[2]:
                return int(parts[1]), lines
        raise NotMeasured(SmtpReason.TOO_LONG)

    def _turned_away(self, code: int) -> NotMeasured:
        """Leave after a refusal. That is no verdict, as even a 5xx may be meant for us alone."""
        self._quit()
        if code == CLOSING:
            doubt.note(Doubt.BROKEN)
        return NotMeasured(SmtpReason.TURNED_AWAY(code=code))

    def _quit(self) -> None:
        if not self._writer.is_closing():
            self._writer.write(b"QUIT\r\n")
