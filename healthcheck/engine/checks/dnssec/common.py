"""What several DNSSEC cases share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from healthcheck.engine.checks.registry import Inapplicable
from healthcheck.engine.checks.tags import Observations, Tag
from healthcheck.engine.dns.facts.dnssec.replies import Keys
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.dnssec import RRset, Verdict
from healthcheck.engine.dns.wire.keyring import Keyring
from healthcheck.errors import NotMeasured

T = TypeVar("T")


ALGORITHMS = {  # IANA's mnemonic and description
    0: ("DELETE", "Delete DS"),
    1: ("RSAMD5", "RSA/MD5"),
    2: ("DH", "Diffie-Hellman"),
    3: ("DSA", "DSA/SHA1"),
    5: ("RSASHA1", "RSA/SHA-1"),
    6: ("DSA-NSEC3-SHA1", "DSA-NSEC3-SHA1"),
    7: ("RSASHA1-NSEC3-SHA1", "RSASHA1-NSEC3-SHA1"),
    8: ("RSASHA256", "RSA/SHA-256"),
    10: ("RSASHA512", "RSA/SHA-512"),
    12: ("ECC-GOST", "GOST R 34.10-2001"),
    13: ("ECDSAP256SHA256", "ECDSA Curve P-256 with SHA-256"),
    14: ("ECDSAP384SHA384", "ECDSA Curve P-384 with SHA-384"),
    15: ("ED25519", "Ed25519"),
    16: ("ED448", "Ed448"),
    17: ("SM2SM3", "SM2 signing algo w SM3 hash algo"),
    18: ("MLDSA44", "ML-DSA-44"),
    23: ("ECC-GOST12", "GOST R 34.10-2012"),
    252: ("INDIRECT", "Reserved for Indirect Keys"),
    253: ("PRIVATEDNS", "private algorithm"),
    254: ("PRIVATEOID", "private algorithm OID"),
} | dict.fromkeys([4, 9, 11, *range(123, 252), 255], ("RESERVED", "Reserved"))


def validate(rtype: str) -> str:
    """A false signature looks like any other, so it takes a validator to show it."""
    return f"delv +cd {{domain}} {rtype}"


def dig(rtype: str) -> str:
    return f"dig @{{address}} {{domain}} {rtype} +norecurse +dnssec +multiline"


DIG_DNSKEY = dig("DNSKEY")
DIG_CDS = dig("CDS") + "; " + dig("CDNSKEY")
DIG_DS = "dig {domain} DS +dnssec +trace"


def algorithm_args(number: int, described: bool = False) -> dict[str, Any]:
    mnemonic, description = ALGORITHMS.get(number, ("UNASSIGNED", "Unassigned"))
    args = {"algo_num": number, "algo_mnemo": mnemonic}
    return args | {"algo_descr": description} if described else args


def require_keys(found: Keys) -> None:
    """For the cases that judge only a zone with keys, even if they are asked for by name."""
    if not found.holders:
        found.require_answer()
        raise Inapplicable


def each_of(items: Iterable[T], judge: Callable[[T], Observations]) -> Observations:
    """If one item cannot be measured, the others are still judged before that is raised."""
    doubt = None
    for item in items:
        try:
            yield from judge(item)
        except NotMeasured as error:
            doubt = error
    if doubt:
        raise doubt


def verdicts_on(signed: RRset, ring: Keyring) -> list[Verdict]:
    """On each signature, for the cases that look for its key before all else."""
    return [ring.judge(signed, s) if s.key_tag in ring.by_tag else Verdict.NO_KEY for s in signed.signatures]


def signature_faults(
    signed: RRset,
    verdicts: list[Verdict],
    tags: Mapping[Verdict, Tag],
    servers: list[Server],
    spare: Tag | None = None,
) -> Observations:
    """Beside a valid signature a bad one is only `spare`, since resolvers pass over it.

    Raises NotMeasured at the end, if we could not verify a signature and no tag says so.
    """
    for signature, verdict in zip(signed.signatures, verdicts, strict=True):
        if spare and verdict > Verdict.UNSUPPORTED and Verdict.VALID in verdicts:
            yield spare.among(servers, keytag=signature.key_tag)
        elif verdict in tags:
            named = algorithm_args(signature.algorithm) if verdict is Verdict.UNSUPPORTED else {}
            yield tags[verdict].among(servers, keytag=signature.key_tag, **named)
    for verdict in verdicts:
        if verdict not in tags:
            verdict.require_measured()
