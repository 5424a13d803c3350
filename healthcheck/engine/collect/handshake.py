"""Our side of TLS. It accepts whatever it can, so that what is wrong can be described afterwards."""

import ctypes
import ssl
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from healthcheck.model.web_reasons import TlsReason

OP_LEGACY_SERVER_CONNECT = 0x4  # named in the ssl module from Python 3.12
GROUPS = "X25519:P-256:P-384:P-521:X448"  # browsers' first; only the first has its key sent unasked
SSL_CTRL_SET_GROUPS_LIST = 92
MOST_CERTIFICATES = 10
HANDSHAKE_RECORD, ENCRYPTED_RECORD, CERTIFICATE_REQUEST = 22, 23, 13
VERSIONS = {0x300: "SSLv3", 0x301: "TLSv1", 0x302: "TLSv1.1", 0x303: "TLSv1.2"}
Chain = tuple[bytes, ...]  # in DER, as it was sent, the server's own first


class Handshake(NamedTuple):
    version: str  # such as TLSv1.3
    cipher: str
    chain: Chain


@cache
def client_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.options |= OP_LEGACY_SERVER_CONNECT
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = ssl.TLSVersion.TLSv1
    _offer_groups(context)
    return context


def _offer_groups(context: ssl.SSLContext) -> None:
    """Offer GROUPS, whatever this host prefers: a key exchange with P-384 costs ten times one with X25519.

    Before Python 3.15 the ssl module can only name a single group, which would shut out some servers. So
    OpenSSL is called with the SSL_CTX, the first field of the context. A static build keeps its own order.
    """
    if sys.version_info >= (3, 15):
        context.set_groups(GROUPS)
    elif sys.implementation.name == "cpython":
        with suppress(AttributeError, OSError):
            control = ctypes.CDLL(ssl._ssl.__file__).SSL_CTX_ctrl  # type: ignore[attr-defined]
            control.argtypes = ctypes.c_void_p, ctypes.c_int, ctypes.c_long, ctypes.c_char_p
            pointer = ctypes.c_void_p.from_address(id(context) + object.__basicsize__)
            control(pointer, SSL_CTRL_SET_GROUPS_LIST, 0, GROUPS.encode())


def handshake_of(connection: Any) -> Handshake:
    """What a transport or a StreamWriter has negotiated."""
    return negotiated(connection.get_extra_info("ssl_object"))


def negotiated(tls: Any, version: str | None = None) -> Handshake:
    """What an SSLObject has negotiated. It knows the version only if the handshake has ended."""
    return Handshake(version or tls.version(), tls.cipher()[0], _chain_sent(tls)[:MOST_CERTIFICATES])


def _chain_sent(tls: Any) -> Chain:
    """The certificates that the server sent.

    Python 3.13 made `get_unverified_chain` public. Python 3.11 and 3.12 have it only on the private object
    beneath, and no other way to the chain. Those releases get only security fixes, so it will stay there.
    """
    if sys.version_info >= (3, 13):
        return tuple(tls.get_unverified_chain())
    der = ssl._ssl.ENCODING_DER  # type: ignore[attr-defined]
    return tuple(one.public_bytes(der) for one in tls._sslobj.get_unverified_chain() or ())


def requests_certificate(received: bytes) -> str | None:
    """The version of a server that asked for our certificate in the clear, as is done before TLS 1.3."""
    messages, position = b"".join(_records(received, HANDSHAKE_RECORD)), 0
    while position < len(messages):
        if messages[position] == CERTIFICATE_REQUEST:
            return VERSIONS.get(int.from_bytes(messages[4:6]))
        position += 4 + int.from_bytes(messages[position + 1 : position + 4])
    return None


def answers_certificate_request(last_flight: bytes) -> bool:
    """TLS 1.3 encrypts the request. It shows in our reply, where an empty Certificate precedes Finished."""
    return len(list(_records(last_flight, ENCRYPTED_RECORD))) > 1


def _records(data: bytes, wanted: int) -> Iterator[bytes]:
    position = 0
    while position + 5 <= len(data):
        kind, length = struct.unpack_from("!B2xH", data, position)
        position += 5 + length
        if kind == wanted:
            yield data[position - length : position]


def why_failed(error: OSError) -> str:
    """The reason for a failed handshake, with OpenSSL's name for the error."""
    name = getattr(error, "reason", None)
    return TlsReason.FAILED(error=name) if name else TlsReason.HUNG_UP
