"""Our side of TLS. It accepts whatever it can, so that what is wrong can be described afterwards."""

import ssl
import warnings
from functools import cache
from typing import Any, NamedTuple

OP_LEGACY_SERVER_CONNECT = 0x4  # named in the ssl module from Python 3.12
MOST_CERTIFICATES = 10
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
    return context


def handshake_of(connection: Any) -> Handshake:
    """What a transport or a StreamWriter has negotiated."""
    tls = connection.get_extra_info("ssl_object")
    # SSLObject has this method itself only from Python 3.13.
    sent = tls._sslobj.get_unverified_chain() or ()
    chain = tuple(certificate.public_bytes(ssl._ssl.ENCODING_DER) for certificate in sent[:MOST_CERTIFICATES])  # type: ignore[attr-defined]
    return Handshake(tls.version(), tls.cipher()[0], chain)


def why_failed(error: OSError) -> str:
    reason = getattr(error, "reason", None)
    return reason.lower().replace("_", " ") if reason else "connection closed"
