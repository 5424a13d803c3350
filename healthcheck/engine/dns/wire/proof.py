"""What one reply proves about one name, given its zone's keys (RFC 4035 §5.3 and §5.4, RFC 5155 §8)."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from healthcheck.engine.dns.wire.denial import (
    OPT_OUT,
    SHA1,
    has_type,
    nsec3_covers,
    nsec3_hash,
    nsec_covers,
    owner_hash,
)
from healthcheck.engine.dns.wire.dnssec import RRset, Verdict, rrset, wildcard_parent
from healthcheck.engine.dns.wire.keyring import Keyring
from healthcheck.engine.dns.wire.records import CNAME, DNAME, DS, NS, NSEC, NSEC3, SOA, Nsec, Nsec3
from healthcheck.engine.dns.wire.reply import NXDOMAIN, Reply, Section
from healthcheck.names import child_of, is_within, labels_of, lineage

MOST_DENIALS = 8  # that are read in one reply; a proof needs three at most
MOST_TRUSTED_ITERATIONS = 150  # past this, Unbound and BIND take a denial for unsigned


class Proven(Enum):
    RECORDS = auto()  # or an alias
    ABSENCE = auto()
    UNSIGNED = auto()  # the name is, or may be, an unsigned zone or within one


Denier = Callable[[str, int, bool], Proven]  # of a name, a type, and whether the whole name is to be absent


class Bogus(Exception):
    """The reply fails for a signature on the records of `rtype`, or else for want of a proof."""

    def __init__(self, rtype: int | None = None, verdict: Verdict | None = None) -> None:
        self.rtype, self.verdict = rtype, verdict


class _Gap(NamedTuple):
    """The proof that a name does not exist."""

    encloser: str  # its closest ancestor that does
    opt_out: bool = False


def prove(ring: Keyring, reply: Reply, name: str, rtype: int) -> Proven:
    """Raises Bogus, or NotMeasured if a signature is beyond us."""
    for held in rtype, CNAME:
        if (records := rrset(reply.answer, held, name)).rdatas:
            if held == CNAME and (source := _dname_behind(reply.answer, name)):
                return _prove_records(ring, reply, source, DNAME, rrset(reply.answer, DNAME, source))
            return _prove_records(ring, reply, name, held, records)
    return validate_denial(ring, reply)(name, rtype, reply.rcode == NXDOMAIN)


def validate_denial(ring: Keyring, reply: Reply) -> Denier:
    """Raises as `prove` does. What it returns raises Bogus for what the reply does not deny."""
    if reply.authority.of(SOA, ring.zone):
        _require_signed(ring, reply.authority, SOA, ring.zone)
    chain = _chain_in(ring, reply)
    return partial(_prove_absence, chain) if chain else lambda *_: Proven.UNSIGNED


def signer_of(reply: Reply, name: str, rtype: int) -> str | None:
    """The zone that claims to have signed what the reply says of the name. A DS is signed above it."""
    signatures = reply.answer.signatures(rtype, name) or reply.answer.signatures(CNAME, name)
    signatures = signatures or reply.answer.signatures(DNAME) or reply.authority.signatures(SOA)
    signatures = signatures or reply.authority.signatures(NSEC) or reply.authority.signatures(NSEC3)
    above = lineage(name)[rtype == DS :]
    return next((signature.signer for signature in signatures if signature.signer in above), None)


def _dname_behind(answer: Section, name: str) -> str | None:
    """The owner of the DNAME from which the name's CNAME was made. That CNAME has no signature."""
    for dname in answer.of(DNAME):
        prefix = name.removesuffix("." + dname.name)
        if prefix != name and [a.target for a in answer.of(CNAME, name)] == [child_of(dname.target, prefix)]:
            return dname.name
    return None


def _prove_records(ring: Keyring, reply: Reply, name: str, rtype: int, records: RRset) -> Proven:
    best = Verdict.NO_KEY if records.signatures else Verdict.MISSING
    possible = [signature for signature in records.signatures if signature.labels <= len(labels_of(name))]
    for source in sorted({wildcard_parent(signature) or "" for signature in possible}):
        alike = [signature for signature in possible if (wildcard_parent(signature) or "") == source]
        best = min(best, ring.validate(RRset(records.rdatas, alike)))
        if best is Verdict.VALID:
            return _prove_expansion(ring, reply, name, source) if source else Proven.RECORDS
    best.require_measured()
    raise Bogus(rtype, best)


def _prove_expansion(ring: Keyring, reply: Reply, name: str, source: str) -> Proven:
    """A wildcard below `source` answers only if no closer name exists."""
    chain = _chain_in(ring, reply)
    if chain is None:
        return Proven.UNSIGNED
    gap = chain.gap_below(source, name) if is_within(source, ring.zone) else None
    if gap is None:
        raise Bogus
    return Proven.UNSIGNED if gap.opt_out else Proven.RECORDS


def _prove_absence(chain: "_Nsecs | _Nsec3s", name: str, rtype: int, no_name: bool) -> Proven:
    # With NSEC, Unbound forgives an NXDOMAIN that proves no more than the absence of the type.
    if (not no_name or isinstance(chain, _Nsecs)) and (types := chain.types_at(name)) is not None:
        # Only the parent can deny a DS, and it can deny nothing else at a delegation.
        wrong_side = has_type(types, SOA) if rtype == DS else _is_delegation(types)
        if wrong_side or _lists(types, rtype):
            raise Bogus
        return Proven.UNSIGNED if _is_delegation(types) else Proven.ABSENCE
    if gap := chain.gap(name):
        wildcard = child_of(gap.encloser, "*")
        if no_name:
            proven = chain.gap_below(gap.encloser, wildcard) is not None
        else:
            types = chain.types_at(wildcard)
            proven = gap.opt_out if types is None else not _lists(types, rtype)
        if proven:
            return Proven.UNSIGNED if gap.opt_out else Proven.ABSENCE
    raise Bogus


def _lists(types: bytes, rtype: int) -> bool:
    return has_type(types, rtype) or has_type(types, CNAME)


def _is_delegation(types: bytes) -> bool:
    return has_type(types, NS) and not has_type(types, SOA)


def _ends_the_zone(types: bytes) -> bool:
    """Whether the names below are none of this zone's affair."""
    return has_type(types, DNAME) or _is_delegation(types)


def _require_signed(ring: Keyring, section: Section, rtype: int, name: str) -> None:
    records = rrset(section, rtype, name)
    verdict = ring.validate(RRset(records.rdatas, [s for s in records.signatures if not wildcard_parent(s)]))
    if not verdict.holds():
        raise Bogus(rtype, min(verdict, Verdict.NO_KEY) if records.signatures else verdict)


def _chain_in(ring: Keyring, reply: Reply) -> "_Nsecs | _Nsec3s | None":
    """The reply's denials, all validly signed. None if they cost more hashing than resolvers will do."""
    nsecs = [record for record in reply.authority.of(NSEC) if is_within(record.name, ring.zone)]
    nsec3s = [
        record
        for record in reply.authority.of(NSEC3)
        if record.algorithm == SHA1 and record.flags <= OPT_OUT and owner_hash(record, ring.zone)
    ]
    del nsecs[MOST_DENIALS:], nsec3s[MOST_DENIALS:]
    for record in nsecs or nsec3s:
        _require_signed(ring, reply.authority, record.type, record.name)
    if nsecs or not nsec3s:
        return _Nsecs(nsecs)
    return _Nsec3s(nsec3s, ring.zone) if nsec3s[0].iterations <= MOST_TRUSTED_ITERATIONS else None


class _Nsecs:
    def __init__(self, records: list[Nsec]) -> None:
        self._records = records

    def types_at(self, name: str) -> bytes | None:
        """The bitmap of a name that is shown to exist. One that only has names below it has no record."""
        for record in self._records:
            if record.name == name:
                return record.bitmap
        cover = self._cover(name)
        return b"" if cover and is_within(cover.next_name, name) else None

    def gap(self, name: str) -> _Gap | None:
        if cover := self._cover(name):
            for above in lineage(name):
                if is_within(cover.name, above) or is_within(cover.next_name, above):
                    return None if above == name else _Gap(above)
        return None

    def gap_below(self, encloser: str, name: str) -> _Gap | None:
        gap = self.gap(name)
        return gap if gap and gap.encloser == encloser else None

    def _cover(self, name: str) -> Nsec | None:
        for record in self._records:
            if nsec_covers(record, name) and not (
                is_within(name, record.name) and _ends_the_zone(record.bitmap)
            ):
                return record
        return None


class _Nsec3s:
    """Records with other parameters than the first are passed over, so each name is hashed one way."""

    def __init__(self, records: list[Nsec3], zone: str) -> None:
        self._like = like = records[0]
        self._records = [r for r in records if (r.iterations, r.salt) == (like.iterations, like.salt)]
        self._types = {owner_hash(record, zone): record.bitmap for record in self._records}
        self._zone = zone

    def types_at(self, name: str) -> bytes | None:
        return self._types.get(nsec3_hash(name, self._like))

    def gap(self, name: str) -> _Gap | None:
        for above in lineage(name):
            if is_within(above, self._zone) and (types := self.types_at(above)) is not None:
                # BIND refuses a reply that both shows and denies the encloser, as from a broken chain.
                unsound = above == name or _ends_the_zone(types) or self._cover(above)
                return None if unsound else self.gap_below(above, name)
        return None

    def gap_below(self, encloser: str, name: str) -> _Gap | None:
        ancestors = lineage(name)
        cover = self._cover(ancestors[ancestors.index(encloser) - 1])
        return _Gap(encloser, bool(cover.flags & OPT_OUT)) if cover else None

    def _cover(self, name: str) -> Nsec3 | None:
        hashed = nsec3_hash(name, self._like)
        return next((record for record in self._records if nsec3_covers(record, self._zone, hashed)), None)
