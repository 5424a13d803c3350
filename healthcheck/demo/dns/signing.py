"""DNSSEC keys, and signatures made when they are first asked for."""

import time
from dataclasses import dataclass, field

import dns.dnssec
import dns.name
import dns.rrset
from dns.dnssecalgs import get_algorithm_cls
from dns.dnssectypes import DSDigest
from dns.name import Name
from dns.rdatatype import CDNSKEY, CDS, DNSKEY
from dns.rrset import RRset

DAY = 86400
KSK, ZSK = 257, 256
ECDSA_P256 = 13
RSA_ALGORITHMS = (5, 7, 8, 10)


class Key:
    def __init__(self, algorithm: int = ECDSA_P256, flags: int = KSK, bits: int = 2048) -> None:
        size = [bits] if algorithm in RSA_ALGORITHMS else []
        self.private = get_algorithm_cls(algorithm).generate(*size)  # type: ignore[attr-defined]
        self.dnskey = self.private.public_key().to_dnskey(flags)
        self.tag = dns.dnssec.key_id(self.dnskey)

    def ds(self, zone: Name | str, digest: int = 2) -> str:
        """The data of a DS or CDS record for this key."""
        owner = dns.name.from_text(str(zone))
        return dns.dnssec.make_ds(
            owner, self.dnskey, DSDigest(digest), policy=dns.dnssec.allow_all_policy
        ).to_text()


@dataclass(frozen=True)
class Signer:
    """How a zone is signed. Signatures last from `inception` to `expiration`, in seconds from now."""

    keys: list[Key] = field(default_factory=lambda: [Key(flags=KSK), Key(flags=ZSK)])
    nsec3: bool = False
    iterations: int = 0
    salt: bytes = b""
    inception: int = -DAY
    expiration: int = 20 * DAY

    @property
    def entry_keys(self) -> list[Key]:
        return [key for key in self.keys if key.dnskey.flags == KSK] or self.keys

    @property
    def data_keys(self) -> list[Key]:
        return [key for key in self.keys if key.dnskey.flags != KSK] or self.keys

    def sign(self, rrset: RRset, zone: Name) -> RRset:
        now = int(time.time())
        signatures = [
            dns.dnssec.sign(
                rrset,
                key.private,
                zone,
                key.dnskey,
                now + self.inception,
                now + self.expiration,
                policy=dns.dnssec.allow_all_policy,
                deterministic=False,
            )
            for key in (self.entry_keys if rrset.rdtype in (DNSKEY, CDS, CDNSKEY) else self.data_keys)
        ]
        return dns.rrset.from_rdata_list(rrset.name, rrset.ttl, signatures)
