"""Scenes for the test cases on weak keys, false denials, signed addresses, signals and renewal."""

from base64 import b64decode
from math import lcm
from time import time

from cryptography.hazmat.primitives.asymmetric import rsa

from healthcheck.demo.dns import Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.dnssec.signals import signal_name
from tests.engine.checks.dnssec.tampering import (
    DAY,
    KSK,
    OTHER,
    ZSK,
    also_denying,
    altered,
    denying,
    dnskey,
    forged,
    signing_on_line,
    stripped,
    without,
)
from tests.engine.checks.scenes import DOMAIN, NS1, Scene

NUMBERS = rsa.generate_private_key(65537, 2048).private_numbers()
P, Q = NUMBERS.p, NUMBERS.q
PRIMORIAL = lcm(*(n for n in range(2, 168) if all(n % d for d in range(2, n))))
REQUEST = f"@ CDS {KSK.ds(DOMAIN)}\n@ CDNSKEY {KSK.dnskey}\n"
HOSTS = ["ns1.host.test", "ns2.host.test"]
LONG_HOST = ".".join(["n" * 57] * 4) + ".host.test"
INSIDE = {NS1: None, "ns.sub.a.test": None}


def rsa_key(exponent, modulus):
    exponent, modulus = (n.to_bytes((n.bit_length() + 7) // 8) for n in (exponent, modulus))
    return dnskey(8, b"\0" + len(exponent).to_bytes(2) + exponent + modulus)


def rough(start, step):
    """The first number in the sequence that has no small factor."""
    while any(start % divisor == 0 for divisor in range(2, 65538)):
        start += step
    return start


def signing(added="", ds=True, then=None, **options):
    def change(tree):
        tree.zones[DOMAIN].sign(Signer([KSK, ZSK], **options))
        tree.zones[DOMAIN].add(added)
        tree.zones["test"].add(f"a DS {KSK.ds(DOMAIN)}" if ds else "")
        if then:
            then(tree)

    return change


def with_key(tags, record):
    return Scene("dnssec19", f"DS19_KEY_OK {tags}", change=signing(record))


def absent(behaviour):
    return b.when(lambda query: query.name.startswith("no-such-name"), behaviour)


def proof(rdtype, *records):
    """A behaviour by which these records deny a name."""
    return absent(lambda query, reply: also_denying("\n".join(records))(query, without(rdtype)(query, reply)))


def nsec3(owner, following, salt="-"):
    return f"{owner * 32}.a.test. NSEC3 1 0 0 {salt} {following * 32} A"


def subzone(sign, ds=None):
    def change(tree):
        zone = tree.zone("sub.a.test", ns=INSIDE, sign=sign)
        if ds:
            tree.zones[DOMAIN].replace(f"sub DS {ds}")
        assert zone.name in tree.server(NS1).zones

    return signing(then=change)


def signalling(records=(REQUEST, REQUEST), sign=True, behaviour=None, cut=False):
    """A change by which the zone asks for a first DS, with these records under its two name servers."""

    def publish(tree):
        host = tree.zone("host.test", ns=["ns.host.test"], sign=sign)
        for name, text in zip(HOSTS, records, strict=False):
            host.add(text.replace("@", signal_name(DOMAIN, name) + "."))
        if cut:
            tree.zone(signal_name(DOMAIN, HOSTS[0]), REQUEST, ns=["ns.host.test"], sign=True)
        if behaviour:
            tree.server("ns.host.test").behave(behaviour)

    return signing(REQUEST, ds=False, then=publish)


def signals(tags, *args, ns=HOSTS, **options):
    prefixed = " ".join(f"DS24_{tag}" for tag in tags.split())
    return Scene("dnssec24", prefixed, ns=ns, change=signalling(*args, **options))


def lifetime(tags, days, left):
    return Scene(
        "dnssec51", tags, change=signing(inception=int((left - days) * DAY), expiration=int(left * DAY))
    )


def address(tag, behaviour):
    at_first = b.when(lambda query: query.name == NS1, behaviour)
    return Scene(
        "dnssec22", f"DS22_NS_ADDRESS_VALIDATES DS22_NS_ADDRESS_{tag}", every=at_first, change=signing()
    )


ONLY_SOA = {"windows": [(0, b"\2")]}
SCENES = [
    with_key("", rsa_key(65537, P * Q)),
    with_key("DS19_BADKEY_BLOCKLIST", dnskey(15, b64decode("l02Woi0iS8Aa25FQkUd9RMzZHJpBoRQwAQEX1SxZJA4="))),
    with_key("DS19_BADKEY_RSA_INVALID", rsa_key(1, P * Q)),
    with_key("DS19_BADKEY_PATTERN", rsa_key(65537, (P << 1024) + 1)),
    with_key("DS19_BADKEY_SMALL_FACTORS", rsa_key(65537, P * Q * 65521)),
    with_key("DS19_BADKEY_FERMAT", rsa_key(65537, P * rough(P + 2**500, 2))),
    with_key("DS19_BADKEY_ROCA", rsa_key(65537, rough(P * PRIMORIAL + pow(65537, Q, PRIMORIAL), PRIMORIAL))),
    with_key("DS19_BADKEY_SMALL_D", rsa_key(pow(2**127 - 1, -1, (P - 1) * (Q - 1)), P * Q)),
    Scene("dnssec20", "DS20_BITMAP_OK", change=signing()),
    Scene("dnssec20", "DS20_BITMAP_OK", change=signing(nsec3=True)),
    Scene("dnssec20", "", every=signing_on_line, change=signing()),
    Scene(
        "dnssec20", "DS20_NSEC_BITMAP_MISMATCHES_RRTYPE", ns1=denying("NSEC", **ONLY_SOA), change=signing()
    ),
    Scene(
        "dnssec20",
        "DS20_NSEC3_BITMAP_MISMATCHES_RRTYPE",
        ns1=denying("NSEC3", **ONLY_SOA),
        change=signing(nsec3=True),
    ),
    Scene("dnssec22", "DS22_NS_ADDRESS_VALIDATES", change=signing()),
    Scene("dnssec22", "", change=signing(ds=False)),
    Scene("dnssec22", "", ns=HOSTS, change=signing()),
    address("UNSIGNED", stripped("A")),
    address("RRSIG_NOT_VALID_BY_DNSKEY", forged("A")),
    address("RRSIG_EXPIRED", altered("A", expiration=1_700_000_000)),
    address("RRSIG_NOT_YET_VALID", altered("A", inception=int(time()) + DAY)),
    Scene("dnssec22", "DS22_NS_ADDRESS_VALIDATES", ns=INSIDE, change=subzone(True)),
    Scene("dnssec22", "DS22_NS_ADDRESS_VALIDATES DS22_NS_ADDRESS_INSECURE", ns=INSIDE, change=subzone(False)),
    Scene(
        "dnssec22",
        "DS22_NS_ADDRESS_VALIDATES DS22_NS_ADDRESS_CHAIN_BROKEN",
        ns=INSIDE,
        change=subzone(True, OTHER.ds("sub.a.test")),
    ),
    Scene("dnssec23", "DS23_DENIAL_PROOF_CONSISTENT", change=signing()),
    Scene("dnssec23", "DS23_DENIAL_PROOF_CONSISTENT", change=signing("* A 127.9.9.1", nsec3=True)),
    Scene(
        "dnssec23",
        "DS23_DENIAL_PROOF_CONSISTENT",
        every=proof("NSEC3", nsec3("1", "5"), nsec3("5", "1")),
        change=signing(nsec3=True),
    ),
    Scene("dnssec23", "DS23_NO_DENIAL_PROOF", every=absent(without("NSEC")), change=signing()),
    Scene(
        "dnssec23",
        "DS23_NSEC_RANGES_OVERLAP",
        every=proof("NSEC", "a.test. NSEC z.a.test. A", "m.a.test. NSEC p.a.test. A"),
        change=signing(),
    ),
    *(
        Scene("dnssec23", f"DS23_NSEC3_{tag}", every=proof("NSEC3", *records), change=signing(nsec3=True))
        for tag, *records in [
            ("RANGES_OVERLAP", nsec3("1", "5"), nsec3("3", "7")),
            ("DUPLICATE_NEXT", nsec3("1", "5"), nsec3("3", "5")),
            ("MIXED_PARAMETERS", nsec3("1", "5"), nsec3("3", "7", "ab")),
            ("CHAIN_NOT_PUBLISHED", nsec3("1", "5", "ab")),
        ]
    ),
    Scene("dnssec24", "", change=signing(REQUEST)),
    Scene("dnssec24", "", change=signing("@ CDS 0 0 0 00", ds=False)),
    Scene("dnssec24", "DS24_ONLY_IN_DOMAIN_NS", change=signing(REQUEST, ds=False)),
    signals("SIGNAL_VALIDATED BOOTSTRAP_READY"),
    signals("NO_SIGNAL", ()),
    signals("SIGNAL_VALIDATED SIGNAL_MISSING", [REQUEST]),
    signals("SIGNAL_VALIDATED SIGNAL_MISMATCH", [REQUEST, f"@ CDS {OTHER.ds(DOMAIN)}"]),
    signals("SIGNAL_VALIDATED SIGNAL_NAME_TOO_LONG", ns=[HOSTS[0], LONG_HOST]),
    signals("SIGNAL_VALIDATED SIGNAL_AT_ZONE_CUT", ["", REQUEST], cut=True),
    signals("SIGNAL_ZONE_INSECURE", sign=False),
    signals("SIGNAL_CHAIN_BROKEN", behaviour=forged("CDS")),
    signals("SIGNAL_ZONE_UNREACHABLE", behaviour=b.when("CDS", b.lame)),
    lifetime("", 2, left=1),  # as Cloudflare signs
    lifetime("", 14, left=1.5),  # just before Knot renews
    lifetime("", 170, left=8),
    lifetime("", 30, left=-1),
    lifetime("DS51_RENEWAL_OVERDUE", 30, left=2),
]
