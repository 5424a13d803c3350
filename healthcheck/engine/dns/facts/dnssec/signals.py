"""The signals with which a DNS operator vouches for a zone's request for its first DS (RFC 9615)."""

from enum import Enum, auto
from typing import NamedTuple

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.dnssec.replies import cds_and_cdnskey, ds_set
from healthcheck.engine.dns.facts.dnssec.trust import Security, resolution
from healthcheck.engine.dns.facts.hosts import MOST_NAMES
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.engine.dns.wire.dnssec import DELETE
from healthcheck.engine.dns.wire.proof import signer_of
from healthcheck.engine.dns.wire.records import CDNSKEY, CDS
from healthcheck.engine.dns.wire.reply import NOERROR, Reply
from healthcheck.names import is_within


class Signal(Enum):
    VALID = auto()
    ABSENT = auto()
    TOO_LONG = auto()
    UNREACHABLE = auto()
    AT_ZONE_CUT = auto()
    INSECURE = auto()
    BOGUS = auto()
    MISMATCH = auto()


class Request(NamedTuple):
    """The data of the CDS and the CDNSKEY records at one name."""

    cds: frozenset[bytes]
    cdnskey: frozenset[bytes]

    @classmethod
    def of(cls, name: str, cds: Reply, cdnskey: Reply) -> "Request":
        return cls(
            frozenset([record.rdata for record in cds.answer.of(CDS, name)]),
            frozenset([record.rdata for record in cdnskey.answer.of(CDNSKEY, name)]),
        )


def signal_name(domain: str, host: str) -> str:
    return f"_dsboot.{domain}._signal.{host}"


async def signals(zone: Zone) -> dict[str, Signal] | None:
    """The signal under each name server outside the domain. None unless the zone asks for a first DS."""
    above = await zone.get(ds_set)
    if above.records or above.root:
        return None
    pairs = await zone.get(cds_and_cdnskey)
    if all(
        record.algorithm == DELETE
        for pair in pairs
        for record in pair.first.answer.of(CDS, zone.name) + pair.second.answer.of(CDNSKEY, zone.name)
    ):
        return None
    above.require_answer()
    at_apex = {
        Request.of(zone.name, p.first, p.second)
        for p in pairs
        if p.first.authoritative and p.second.authoritative
    }
    hosts = sorted(host for host in (await zone.get(delegation)).hosts if not is_within(host, zone.name))
    started = {host: zone.start(_signal(zone, host, at_apex)) for host in hosts[:MOST_NAMES]}
    return {host: await signal for host, signal in started.items()}


async def _signal(zone: Zone, host: str, at_apex: set[Request]) -> Signal:
    name = signal_name(zone.name, host)
    cds = await lookup(zone, name, CDS, dnssec=True)
    cdnskey = cds if cds.rcode != NOERROR else await lookup(zone, name, CDNSKEY, dnssec=True)
    if failure := cds.failure or cdnskey.failure:
        return Signal.TOO_LONG if failure is Failure.BAD_NAME else Signal.UNREACHABLE
    if not (cds.records or cdnskey.records):
        return Signal.ABSENT
    if cds.links[0].zone == name or signer_of(cds.links[0].reply, name, CDS) == name:
        return Signal.AT_ZONE_CUT
    security = max([(await resolution(zone, name, rtype)).security for rtype in (CDS, CDNSKEY)])
    if security is not Security.SECURE:
        return Signal.BOGUS if security is Security.BOGUS else Signal.INSECURE
    signalled = Request(frozenset(r.rdata for r in cds.records), frozenset(r.rdata for r in cdnskey.records))
    return Signal.VALID if at_apex == {signalled} else Signal.MISMATCH
