"""dnssec19: keys that others can sign with."""

from healthcheck.engine.checks.causes.dnssec import BREAKABLE_KEY, WEAK_KEYS
from healthcheck.engine.checks.dnssec.common import DIG_DNSKEY, require_keys
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tags, error, info
from healthcheck.engine.dns.facts.dnssec.replies import Keys, is_signed, keys
from healthcheck.engine.dns.wire.dnssec import RSA_ALGORITHMS
from healthcheck.engine.dns.wire.weak_keys import Weakness, weakness_of
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason

MOST_RSA_KEYS = 32


class DS19(Tags, prefix="DS19_", cause=BREAKABLE_KEY):
    KEY_OK = info("Key {keytag} has none of the known weaknesses.")
    BADKEY_BLOCKLIST = error(
        "Key {keytag} is an example from an RFC, which prints its private half.",
        title="A key's private half is published",
    )
    BADKEY_RSA_INVALID = error(
        "The exponent of RSA key {keytag} is below 3, or not below its modulus.",
        title="An RSA key has an impossible exponent",
        cause=WEAK_KEYS,
    )
    BADKEY_PATTERN = error(
        "The modulus of RSA key {keytag} repeats one byte 16 times, so it is not random.",
        title="An RSA key is not random",
    )
    BADKEY_SMALL_FACTORS = error(
        "The modulus of RSA key {keytag} has a small prime factor.", title="An RSA key has a small factor"
    )
    BADKEY_FERMAT = error(
        "The primes of RSA key {keytag} are so close that Fermat's method finds them.",
        title="An RSA key's primes are too close",
    )
    BADKEY_ROCA = error(
        "RSA key {keytag} was made by a chip with the ROCA flaw (CVE-2017-15361).",
        title="An RSA key has the ROCA flaw",
    )
    BADKEY_SMALL_D = error(
        "The private exponent of RSA key {keytag} is so small that Wiener's method finds it.",
        title="An RSA key's private exponent is too small",
    )


VERDICTS = {
    None: DS19.KEY_OK,
    Weakness.PUBLISHED: DS19.BADKEY_BLOCKLIST,
    Weakness.INVALID: DS19.BADKEY_RSA_INVALID,
    Weakness.PATTERN: DS19.BADKEY_PATTERN,
    Weakness.SMALL_FACTORS: DS19.BADKEY_SMALL_FACTORS,
    Weakness.CLOSE_PRIMES: DS19.BADKEY_FERMAT,
    Weakness.ROCA: DS19.BADKEY_ROCA,
    Weakness.SMALL_PRIVATE_EXPONENT: DS19.BADKEY_SMALL_D,
}


@check(
    "dnssec19",
    DS19,
    area="dnssec",
    version=1,
    needs=[keys],
    when=is_signed,
    cites="RFC 3110 §2, RFC 6781 §3.4",
    reproduce=DIG_DNSKEY,
)
def keys_are_secret(found: Keys) -> Observations:
    """No key is a published example, and no RSA key can be factored by a known short cut."""
    require_keys(found)
    left = MOST_RSA_KEYS
    for keytag, key in {
        key.rdata: (tag, key) for each in found.holders for tag, key in each.ring.keys
    }.values():
        left -= key.algorithm in RSA_ALGORITHMS
        if left < 0:
            raise NotMeasured(DnsReason.TOO_COSTLY)
        yield VERDICTS[weakness_of(key.algorithm, key.key)](keytag=keytag)
