"""Signatures and DS records judged by a zone's keys, with a bound on the work (CVE-2023-50387)."""

from collections.abc import Iterable, Sequence
from time import time

from healthcheck.engine.dns.wire.dnssec import (
    DELETE,
    DIGESTS,
    PROTOCOL,
    ZONE_KEY,
    RRset,
    Verdict,
    key_digest,
    key_tag,
    seconds_between,
    signed_bytes,
)
from healthcheck.engine.dns.wire.records import Dnskey, Ds, Rrsig

SUPPORTED_ALGORITHMS = frozenset({5, 7, 8, 10, 13, 14, 15, 16})
SHA1_DIGEST = 1
MOST_VERIFICATIONS = 400  # servers that sign as they answer each send their own signatures
MOST_FAILURES = 16  # for one key tag and type, so that a crowded tag leaves work for the others


class Verifier:
    """The work on one domain. Equal signatures are verified once, whichever server sent them."""

    def __init__(self) -> None:
        self.now = int(time())
        self._verdicts: dict[tuple[frozenset[bytes], Rrsig], dict[bytes, Verdict]] = {}  # by key
        self._failures: dict[tuple[int, int], int] = {}
        self._left = MOST_VERIFICATIONS

    def verify(self, rdatas: frozenset[bytes], signature: Rrsig, keys: dict[bytes, Dnskey]) -> Verdict:
        """Whether any of the keys, given by their data, made the signature."""
        known = self._verdicts.setdefault((rdatas, signature), {})
        best = Verdict.INVALID
        for rdata, verdict in known.items():
            if rdata in keys:
                best = min(best, verdict)
        for rdata, key in keys.items():
            if best is Verdict.VALID:
                break
            if rdata not in known:
                if not self._left or self._failures.get(_crowd(signature), 0) >= MOST_FAILURES:
                    return Verdict.UNTRIED
                known[rdata] = self._attempt(rdatas, signature, key)
                best = min(best, known[rdata])
        return best

    def _attempt(self, rdatas: frozenset[bytes], signature: Rrsig, key: Dnskey) -> Verdict:
        from healthcheck.engine.dns.wire.crypto import verify

        verdict = verify(key.algorithm, key.key, signature.signature, signed_bytes(rdatas, signature))
        self._left -= 1
        if verdict is not Verdict.VALID:
            self._failures[_crowd(signature)] = self._failures.get(_crowd(signature), 0) + 1
        return verdict


def _crowd(signature: Rrsig) -> tuple[int, int]:
    return signature.key_tag, signature.covers


class Keyring:
    def __init__(self, zone: str, keys: Iterable[Dnskey], verifier: Verifier) -> None:
        self.zone = zone
        self.verifier = verifier
        self.keys = [(key_tag(key), key) for key in keys]
        self.by_tag: dict[int, list[Dnskey]] = {}
        self._signers: dict[tuple[int, int], dict[bytes, Dnskey]] = {}  # by tag and algorithm
        self._digests: dict[tuple[int, int], dict[bytes, Dnskey]] = {}  # by tag and digest type
        for tag, key in self.keys:
            self.by_tag.setdefault(tag, []).append(key)
            self._signers.setdefault((tag, key.algorithm), {})[key.rdata] = key

    def key_for(self, ds: Ds) -> Dnskey | None:
        """The key that a DS or CDS points to. If we cannot compute its digest, tag and algorithm decide."""
        named = self._signers.get((ds.key_tag, ds.algorithm))
        if not named or ds.digest_type not in DIGESTS:
            return next(iter(named.values())) if named else None
        kind = ds.key_tag, ds.digest_type
        if kind not in self._digests:
            self._digests[kind] = {key_digest(key, ds.digest_type): key for key in self.by_tag[ds.key_tag]}
        key = self._digests[kind].get(ds.digest)
        return key if key and key.algorithm == ds.algorithm else None

    def judge(self, rrset: RRset, signature: Rrsig, key: Dnskey | None = None) -> Verdict:
        """The verdict on one signature, by any of the keys or by this one."""
        now = self.verifier.now
        if seconds_between(signature.inception, now) < 0:
            return Verdict.NOT_YET_VALID
        if seconds_between(now, signature.expiration) < 0:
            return Verdict.EXPIRED
        if signature.algorithm not in SUPPORTED_ALGORITHMS:
            return Verdict.UNSUPPORTED
        keys = self._signers.get((signature.key_tag, signature.algorithm))
        if not keys:
            return Verdict.INVALID if signature.key_tag in self.by_tag else Verdict.NO_KEY
        if signature.signer != self.zone or (key and key.rdata not in keys):
            return Verdict.INVALID
        return self.verifier.verify(rrset.rdatas, signature, {key.rdata: key} if key else keys)

    def best(self, rrset: RRset, signatures: Sequence[Rrsig], key: Dnskey | None = None) -> Verdict:
        best = Verdict.UNTRIED if len(signatures) > MOST_FAILURES else Verdict.MISSING
        for signature in signatures[:MOST_FAILURES]:
            if (best := min(best, self.judge(rrset, signature, key))) is Verdict.VALID:
                break
        return best

    def validate(self, rrset: RRset) -> Verdict:
        """As a resolver that trusts the keys would: signatures that name none of them are passed over."""
        by_signer: dict[tuple[int, int], list[Rrsig]] = {}
        for signature in rrset.signatures:
            by_signer.setdefault((signature.key_tag, signature.algorithm), []).append(signature)
        best = Verdict.MISSING
        for signer, signatures in by_signer.items():
            if best is not Verdict.VALID and any(map(signs_zones, self._signers.get(signer, {}).values())):
                best = min(best, self.best(rrset, signatures))
        return best

    def validate_keys(self, dnskeys: RRset, ds_records: Iterable[Ds]) -> Verdict:
        """Whether a key that some DS points to has signed the set of keys (RFC 4035 §5.2)."""
        best = Verdict.NO_KEY
        for ds in ds_records:
            if best is not Verdict.VALID and (key := self.key_for(ds)) and signs_zones(key):
                verdict = self.best(dnskeys, dnskeys.by_tag.get(ds.key_tag, ()), key)
                best = min(best, verdict if ds.digest_type in DIGESTS else max(verdict, Verdict.UNSUPPORTED))
        return best


def usable_ds(records: Iterable[Ds]) -> list[Ds]:
    """The DS records that resolvers follow: none unverifiable, nor SHA-1 beside better (RFC 4509 §3)."""
    known = [ds for ds in records if ds.algorithm in SUPPORTED_ALGORITHMS and ds.digest_type in DIGESTS]
    return [ds for ds in known if ds.digest_type != SHA1_DIGEST] or known


def same_keys(cds: list[Ds], cdnskeys: list[Dnskey], ring: Keyring) -> bool:
    offered = Keyring(ring.zone, cdnskeys, ring.verifier)
    named = {DELETE if record.algorithm == DELETE else offered.key_for(record) for record in cds}
    return named == {DELETE if key.algorithm == DELETE else key for key in cdnskeys}


def signs_zones(key: Dnskey) -> bool:
    return bool(key.flags & ZONE_KEY) and key.protocol == PROTOCOL
