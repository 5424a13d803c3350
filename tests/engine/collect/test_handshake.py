"""Our key exchange is the cheap one, and shuts no server out."""

import ssl
from contextlib import suppress

import pytest

from healthcheck.demo.pki import Authority
from healthcheck.engine.collect.handshake import client_context

X25519_KEY_SHARE = bytes.fromhex("0033 0026 0024 001d 0020")


def test_the_first_hello_has_a_key_for_x25519_alone():
    sent = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        client_context().wrap_bio(ssl.MemoryBIO(), sent).do_handshake()
    assert X25519_KEY_SHARE in sent.read()


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
@pytest.mark.parametrize("curve", ["prime256v1", "secp384r1", "secp521r1"])
def test_a_server_with_only_another_curve_is_reached(curve, version):
    context = Authority().issue("a.test").context(newest=version)
    context.set_ecdh_curve(curve)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = client_context().wrap_bio(down, up), context.wrap_bio(up, down, server_side=True)
    for side in [client, server] * 4:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    assert client.version() == version.replace("_", ".")
