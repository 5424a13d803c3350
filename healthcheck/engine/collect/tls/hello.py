"""A ClientHello of our own making, and what the ServerHello chooses.

Today's OpenSSL cannot offer SSL 3, RC4 or 3DES. A hello needs no cipher, and costs no key exchange.
"""

import os
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

SSL3, TLS10, TLS11, TLS12 = range(0x300, 0x304)
ALERT, HANDSHAKE = 21, 22
CLIENT_HELLO, SERVER_HELLO = 1, 2
SERVER_NAME, GROUPS, POINT_FORMATS, SIGNATURES, PADDING, EXTENDED_MASTER_SECRET = 0, 10, 11, 13, 21, 23
RENEGOTIATION_SCSV = 0x00FF


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(word, 16) for word in text.split())


# From IANA's TLS Cipher Suites registry. A suite that is weak in two ways is listed under the worse.
WEAK_SUITES = {
    "NULL": _numbers("01 02 3B C001 C006 C00B C010 C015"),
    "anonymous": _numbers("17 18 19 1A 1B 34 3A 46 6C 6D 89 9B A6 A7 C016 C017 C018 C019"),
    "export": _numbers("03 06 08 0B 0E 11 14"),
    "DES": _numbers("09 0C 0F 12 15"),
    "RC4": _numbers("04 05 C002 C007 C00C C011"),
    "3DES": _numbers("0A 0D 10 13 16 C003 C008 C00D C012"),
}
KIND_OF_SUITE = {suite: kind for kind, suites in WEAK_SUITES.items() for suite in suites}
# AES, Camellia, SEED and IDEA in CBC mode, which is all that is left to versions before TLS 1.2.
OLD_SUITES = (
    *_numbers("C013 C014 C009 C00A C004 C005 C00E C00F 2F 35 33 39 32 38 41 84 45 88 96 07"),
    *KIND_OF_SUITE,
)
_CURVES = _numbers("1D 17 18 19")
_SIGNATURES = _numbers("403 503 603 804 805 806 807 809 401 501 601 402 201 202 203")


class Choice(NamedTuple):
    version: int
    suite: int


def client_hello(host: str, version: int, suites: Iterable[int]) -> bytes:
    body = struct.pack("!H32sx", version, os.urandom(32)) + _list([*suites, RENEGOTIATION_SCSV]) + b"\1\0"
    extensions = {
        SERVER_NAME: _sized(b"\0" + _sized(host.encode())),
        GROUPS: _list(_CURVES),
        POINT_FORMATS: b"\1\0",
        EXTENDED_MASTER_SECRET: b"",
        PADDING: bytes(400),  # some load balancers hang on hellos of 256 to 511 bytes (RFC 7685)
    }
    if version >= TLS12:
        extensions[SIGNATURES] = _list(_SIGNATURES)
    body += _sized(b"".join(kind.to_bytes(2) + _sized(data) for kind, data in extensions.items()))
    message = bytes([CLIENT_HELLO]) + _sized(body, 3)
    return struct.pack("!BH", HANDSHAKE, min(version, TLS10)) + _sized(message)


def choice_in(received: bytes) -> Choice | None:
    """The ServerHello's choice, or None for a refusal.

    Raises EOFError if more must be read first, and ValueError if the bytes are not TLS.
    """
    message = b""
    while len(received) >= 5:
        kind, length = struct.unpack_from("!B2xH", received)
        record, received = received[5 : 5 + length], received[5 + length :]
        if kind == ALERT and record[:1] == b"\2":  # a warning may come before the hello
            return None
        if kind == HANDSHAKE:
            message += record
        elif kind != ALERT:
            raise ValueError
    if message and message[0] != SERVER_HELLO:
        raise ValueError
    try:
        version, session_id_length = struct.unpack_from("!4xH32xB", message)
        return Choice(version, *struct.unpack_from("!H", message, 39 + session_id_length))
    except struct.error:
        raise EOFError from None


def _sized(data: bytes, width: int = 2) -> bytes:
    return len(data).to_bytes(width) + data


def _list(numbers: Sequence[int]) -> bytes:
    return _sized(struct.pack(f"!{len(numbers)}H", *numbers))
