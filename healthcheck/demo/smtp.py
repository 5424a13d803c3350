"""A mail server that greets, offers STARTTLS and takes no mail."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field


@dataclass
class SmtpServer:
    """Without `tls`, it offers no STARTTLS. `replies` replaces those to commands; "" is the greeting."""

    name: str
    tls: ssl.SSLContext | None = None
    replies: dict[str, str] = field(default_factory=dict)
    delay: float = 0  # before the greeting
    connections: int = 0
    commands: list[str] = field(default_factory=list)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            await asyncio.sleep(self.delay)
            await self.converse(reader, writer)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        verb = ""
        while True:
            reply = self.replies.get(verb) or self._usual_reply(verb)
            writer.write(f"{reply}\r\n".encode())
            if verb == "STARTTLS" and self.tls and reply.startswith("220"):
                await writer.start_tls(self.tls)
            if verb == "QUIT" or not (line := (await reader.readline()).decode(errors="replace").strip()):
                return
            self.commands.append(line)
            verb = line.split()[0].upper()

    def _usual_reply(self, verb: str) -> str:
        starttls = "250-STARTTLS\r\n" if self.tls else ""
        return {
            "": f"220 {self.name} ESMTP",
            "EHLO": f"250-{self.name}\r\n{starttls}250 8BITMIME",
            "STARTTLS": "220 Go ahead" if self.tls else "502 Not offered",
            "QUIT": "221 Bye",
        }.get(verb, "502 This server takes no mail")


@asynccontextmanager
async def serve_smtp(mailers: Mapping[str, SmtpServer], port: int = 0) -> AsyncIterator[int]:
    """Run each mailer on its address, all at one port, which is yielded."""
    async with AsyncExitStack() as stack:
        for address, mailer in mailers.items():
            server = await asyncio.start_server(mailer.serve, address, port)
            stack.callback(server.close)
            port = server.sockets[0].getsockname()[1]
        yield port
