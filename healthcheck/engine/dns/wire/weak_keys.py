"""Public keys that give away their private half."""

from base64 import b64decode
from enum import Enum, auto
from functools import cache, lru_cache
from math import gcd, isqrt, prod
from pathlib import Path
from re import DOTALL, search

from healthcheck.engine.dns.wire.dnssec import RSA_ALGORITHMS, rsa_numbers

PUBLISHED = Path(__file__).with_name("published.keys")
LONGEST_RSA_KEY = 1040  # bytes: twice what DNSSEC allows
FERMAT_ROUNDS = 100
SMALL_PRIMES_TO, ROCA_PRIMES_TO, ROCA_GENERATOR = 65537, 167, 65537
_SQUARES_MOD_64 = frozenset(number * number % 64 for number in range(64))


class Weakness(Enum):
    PUBLISHED = auto()
    INVALID = auto()
    PATTERN = auto()
    SMALL_FACTORS = auto()
    CLOSE_PRIMES = auto()
    ROCA = auto()
    SMALL_PRIVATE_EXPONENT = auto()


@lru_cache(512)  # providers sign many zones with one key
def weakness_of(algorithm: int, key: bytes) -> Weakness | None:
    if key in _published():
        return Weakness.PUBLISHED
    if algorithm not in RSA_ALGORITHMS or len(key) > LONGEST_RSA_KEY:
        return None
    exponent, modulus = rsa_numbers(key)
    if not modulus:
        return None  # there is no key to break
    if not 3 <= exponent < modulus:
        return Weakness.INVALID
    if search(rb"(.)\1{15}", key[-(modulus.bit_length() // 8) :], DOTALL):
        return Weakness.PATTERN
    if gcd(modulus, _small_primes_product()) > 1:
        return Weakness.SMALL_FACTORS
    if _has_close_primes(modulus):
        return Weakness.CLOSE_PRIMES
    if all(modulus % prime in powers for prime, powers in _roca_fingerprint()):
        return Weakness.ROCA
    return Weakness.SMALL_PRIVATE_EXPONENT if _has_small_private_exponent(exponent, modulus) else None


@cache
def _published() -> frozenset[bytes]:
    lines = PUBLISHED.read_text(encoding="ascii").splitlines()
    return frozenset(b64decode(line.split()[-1]) for line in lines if not line.startswith(";"))


def _primes_to(limit: int) -> list[int]:
    composite = bytearray(limit + 1)
    for number in range(2, isqrt(limit) + 1):
        composite[number * number :: number] = b"\1" * (limit // number - number + 1)
    return [number for number in range(2, limit + 1) if not composite[number]]


@cache
def _small_primes_product() -> int:
    return prod(_primes_to(SMALL_PRIMES_TO))


@cache
def _roca_fingerprint() -> list[tuple[int, set[int]]]:
    """Modulo each small prime, a modulus from Infineon's generator is a power of 65537 (CVE-2017-15361)."""
    return [(p, {pow(ROCA_GENERATOR, power, p) for power in range(p)}) for p in _primes_to(ROCA_PRIMES_TO)]


def _is_square(number: int) -> bool:
    return number >= 0 and number & 63 in _SQUARES_MOD_64 and isqrt(number) ** 2 == number


def _has_close_primes(modulus: int) -> bool:
    """Fermat's method: the modulus is a difference of squares, the larger just above it."""
    start = isqrt(modulus - 1) + 1
    gap = start * start - modulus
    return any(_is_square(gap + step * (2 * start + step)) for step in range(FERMAT_ROUNDS))


def _has_small_private_exponent(exponent: int, modulus: int) -> bool:
    """Wiener's attack: a convergent k/d of exponent/modulus gives the totient, and so the primes' sum."""
    numerator, denominator = exponent, modulus
    k, k_before, d, d_before = 1, 0, 0, 1
    while denominator and d.bit_length() <= modulus.bit_length() // 4:
        term, rest = divmod(numerator, denominator)
        numerator, denominator = denominator, rest
        k, k_before, d, d_before = term * k + k_before, k, term * d + d_before, d
        if k and (exponent * d - 1) % k == 0:
            primes_sum = modulus - (exponent * d - 1) // k + 1
            if _is_square(primes_sum * primes_sum - 4 * modulus):
                return True
    return False
