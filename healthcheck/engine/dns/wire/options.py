"""EDNS options: NSID (RFC 5001), cookies (RFC 7873) and Extended DNS Errors (RFC 8914)."""

import secrets

from healthcheck.engine.dns.wire.reply import Reply

NSID, COOKIE, EXTENDED_ERROR = 3, 10, 15
BADCOOKIE = 23
CLIENT_COOKIE = secrets.token_bytes(8)


def option(code: int, data: bytes = b"") -> bytes:
    return code.to_bytes(2) + len(data).to_bytes(2) + data


IDENTIFY = option(NSID) + option(COOKIE, CLIENT_COOKIE)


def options_in(reply: Reply, code: int) -> list[bytes]:
    """The data of each option with this code. One that runs past the record is cut short."""
    data, at, found = reply.edns.options if reply.edns else b"", 0, []
    while at + 4 <= len(data):
        end = at + 4 + int.from_bytes(data[at + 2 : at + 4])
        if int.from_bytes(data[at : at + 2]) == code:
            found.append(data[at + 4 : end])
        at = end
    return found
