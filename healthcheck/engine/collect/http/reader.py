"""HTTP/1.1 responses, read as Chromium reads them.

HTTP libraries refuse what could smuggle a request past a proxy, such as a repeated Content-Length or a space
before a colon. Browsers show those pages, so we must read them.
"""

import re
from collections.abc import Awaitable, Callable

from multidict import CIMultiDict

from healthcheck.engine.collect.http.response import HttpFailed, Response, listed
from healthcheck.errors import NotMeasured
from healthcheck.model.web_reasons import HttpFailure, HttpReason

MOST_HEAD_BYTES = 262_144  # of a response and the interim ones before it, together
LONGEST_CHUNK_LINE = 16_384
JUNK_BEFORE_STATUS = 4
WITHOUT_BODY = (204, 205, 304)
_STATUS = re.compile(r"http(?:/(\d)\.(\d))?[^ \r\n]*+ *+(\d{1,9})?", re.IGNORECASE | re.ASCII)
_FOLD = re.compile(r"(?<![\r\n])[\r\n]++[ \t]++")
_FIELD = re.compile(r"[\r\n]([!#$%&'*+.^_`|~\w-]++)[ \t]*+:([^\r\n]*+)", re.ASCII)
_HEAD_END = re.compile(rb"\n\r?\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16}) *(?:;|\r?\n)")


class HungUp(HttpFailed):
    """The server hung up without a response. On a connection that was used before, that is no fault."""

    def __init__(self) -> None:
        super().__init__(HttpFailure.HUNG_UP, "broken")


class Reader:
    """The responses of one connection."""

    def __init__(self, receive: Callable[[], Awaitable[bytes]]) -> None:
        self.reusable = True  # whether the connection is fit for another request
        self._receive = receive
        self._buffer = bytearray()
        self._persistent = self._chunked = False

    async def read_head(self, response: Response) -> None:
        """Fill in the status and the headers, or raise HttpFailed or NotMeasured."""
        self.reusable = False
        room = MOST_HEAD_BYTES
        while True:
            head = await self._head(room, whole=response.url.scheme == "https")
            room -= len(head)
            text = head.decode(errors="surrogateescape")
            line = _STATUS.search(text)
            assert line
            if not 100 <= (status := int(line[3] or 0) or 200) < 200:
                break
        if "\0" in text:
            raise HttpFailed(HttpFailure.NUL_IN_HEADERS, "protocol")
        fields = _FIELD.findall(_FOLD.sub(" ", text[line.start() :]))
        headers = CIMultiDict((name, value.strip(" \t")) for name, value in fields)
        modern = (line[1] or "", line[2] or "") >= ("1", "1")
        self._chunked = modern and "chunked" in listed(headers, "Transfer-Encoding")
        self._persistent = modern and "close" not in listed(headers, "Connection")
        for name, values in (
            ("Content-Length", () if self._chunked else listed(headers, "Content-Length")),
            ("Location", headers.getall("Location", ())),
        ):
            if len(set(values)) > 1:
                raise HttpFailed(HttpFailure.HEADERS_DIFFER(header=name), "protocol")
        response.status, response.headers = status, headers

    async def read_body(self, response: Response, body: bytearray, limit: int) -> bool:
        """Add to `body` until it ends or is longer than the limit. The result is whether it ended."""
        length = next(iter(listed(response.headers, "Content-Length")), "")
        if response.status in WITHOUT_BODY:
            ended = True
        elif self._chunked:
            ended = await self._chunks(body, limit)
        elif length.isascii() and length.isdigit() and len(length) < 20:
            ended = await self._copy(int(length), body, limit)
        else:
            await self._copy(limit + 1, body, limit)
            return len(body) <= limit
        self.reusable = ended and self._persistent and not self._buffer
        return ended

    async def _head(self, room: int, *, whole: bool) -> bytes:
        """The status line and headers. Without `whole`, a hang-up ends them too."""
        searched = 0
        while True:
            start = self._buffer[: JUNK_BEFORE_STATUS + 4].lower().find(b"http")
            if start < 0 and len(self._buffer) >= JUNK_BEFORE_STATUS + 4:
                raise HttpFailed(HttpFailure.NOT_HTTP, "protocol")
            if start >= 0 and (end := _HEAD_END.search(self._buffer, max(start, searched), room)):
                return self._take(end.end())
            if len(self._buffer) >= room:
                raise NotMeasured(HttpReason.HEADERS_TOO_LONG)
            searched = len(self._buffer) - 2
            if not await self._more():
                if start < 0 or whole:
                    raise HungUp
                return self._take(room)

    async def _chunks(self, body: bytearray, limit: int) -> bool:
        framing = 0
        while framing <= limit + LONGEST_CHUNK_LINE and (
            size := _CHUNK_SIZE.match(line := await self._line())
        ):
            framing += len(line)
            if not (length := int(size[1], 16)):
                self._persistent &= await self._line() in (b"\r\n", b"\n")  # trailers are left unread
                return True
            if not await self._copy(length, body, limit) or await self._line() not in (b"\r\n", b"\n"):
                break
        return False

    async def _line(self) -> bytes:
        """The next line, or nothing if it has no end."""
        while (end := self._buffer.find(b"\n", 0, LONGEST_CHUNK_LINE)) < 0:
            if len(self._buffer) >= LONGEST_CHUNK_LINE or not await self._more():
                break
        return self._take(end + 1)

    async def _copy(self, length: int, body: bytearray, limit: int) -> bool:
        end = len(body) + length
        while len(body) < end and len(body) <= limit and (self._buffer or await self._more()):
            body += self._take(min(end, limit + 1) - len(body))
        return len(body) == end <= limit

    async def _more(self) -> bool:
        data = await self._receive()
        self._buffer += data
        return bool(data)

    def _take(self, length: int) -> bytes:
        data = bytes(self._buffer[:length])
        del self._buffer[:length]
        return data
