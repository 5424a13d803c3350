"""One signature against one public key. Importing this is slow, so it is done when the first is verified."""

from collections.abc import Callable
from functools import lru_cache, partial

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from healthcheck.engine.dns.wire.dnssec import MOST_EXPONENT_BITS, Verdict, rsa_numbers

MOST_MODULUS_BITS = 8192  # twice what DNSSEC allows

Verify = Callable[[bytes, bytes], None]  # of a signature and its data; raises InvalidSignature


class _TooCostly(Exception):
    pass


def _rsa(digest: hashes.HashAlgorithm, key: bytes) -> Verify:
    exponent, modulus = rsa_numbers(key)
    if exponent.bit_length() > MOST_EXPONENT_BITS or modulus.bit_length() > MOST_MODULUS_BITS:
        raise _TooCostly
    public, scheme = rsa.RSAPublicNumbers(exponent, modulus).public_key(), padding.PKCS1v15()
    return lambda signature, data: public.verify(signature, data, scheme, digest)


def _ecdsa(curve: ec.EllipticCurve, scheme: ec.ECDSA, key: bytes) -> Verify:
    public, half = ec.EllipticCurvePublicKey.from_encoded_point(curve, b"\x04" + key), len(key) // 2

    def verify(signature: bytes, data: bytes) -> None:
        if len(signature) != len(key):
            raise InvalidSignature
        numbers = int.from_bytes(signature[:half]), int.from_bytes(signature[half:])
        public.verify(encode_dss_signature(*numbers), data, scheme)

    return verify


LOADERS: dict[int, Callable[[bytes], Verify]] = {
    5: partial(_rsa, hashes.SHA1()),
    7: partial(_rsa, hashes.SHA1()),
    8: partial(_rsa, hashes.SHA256()),
    10: partial(_rsa, hashes.SHA512()),
    13: partial(_ecdsa, ec.SECP256R1(), ec.ECDSA(hashes.SHA256())),
    14: partial(_ecdsa, ec.SECP384R1(), ec.ECDSA(hashes.SHA384())),
    15: lambda key: ed25519.Ed25519PublicKey.from_public_bytes(key).verify,
    16: lambda key: ed448.Ed448PublicKey.from_public_bytes(key).verify,
}


@lru_cache(512)  # providers sign many zones with one key
def _load(algorithm: int, key: bytes) -> Verify:
    return LOADERS[algorithm](key)


@lru_cache(256)  # a parent's denials and a provider's records recur from domain to domain
def verify(algorithm: int, key: bytes, signature: bytes, data: bytes) -> Verdict:
    try:
        _load(algorithm, key)(signature, data)
    except UnsupportedAlgorithm:  # some systems switch off SHA-1
        return Verdict.UNSUPPORTED
    except _TooCostly:
        return Verdict.UNTRIED
    except (InvalidSignature, ValueError):  # the latter for a malformed key
        return Verdict.INVALID
    return Verdict.VALID
