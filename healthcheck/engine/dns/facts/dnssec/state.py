"""DNSSEC in one word, for statistics."""

from collections.abc import Iterator

from healthcheck.engine.dns.facts.common_lookups import common_lookups
from healthcheck.engine.dns.facts.dnssec.chain import Security, entry
from healthcheck.engine.dns.facts.dnssec.replies import Pair, ds_set, keys, nsec_and_nsec3param, soa_and_ns
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.engine.dns.wire.dnssec import Verdict, rrset
from healthcheck.engine.dns.wire.records import NSEC, NSEC3, SOA, Ds
from healthcheck.errors import NotMeasured
from healthcheck.model.dns import Dnssec
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT, is_within


async def dnssec_state(zone: Zone) -> Dnssec | None:
    """Valid if all that we look up validates at every server that has the zone. None if we cannot tell."""
    try:
        return await _state(zone)
    except NotMeasured:
        return None


async def _state(zone: Zone) -> Dnssec | None:
    asked = zone.get(ds_set), zone.get(keys)
    above, found = await asked[0], await asked[1]
    serving = [each for each in found.replies if each.serving]
    algorithms = tuple(sorted({key.algorithm for each in serving for _, key in each.ring.keys}))
    signed, start = any(each.signed for each in serving), await zone.get(entry)
    if start.security is Security.BOGUS:
        return Dnssec("broken", algorithms)
    if not any(each.reply.received for each in serving):
        return None
    if zone.name == ROOT and not signed:
        return Dnssec("unsigned")
    if start.security is Security.INSECURE:
        if not (above.records or any(each.reply.authoritative for each in above.replies)):
            return Dnssec("unsigned") if above.undelegated and not signed else None
        return Dnssec("island", algorithms) if signed else Dnssec("unsigned")
    if await _validates(zone, start.records):
        return Dnssec("valid", algorithms)
    return None if zone.name == ROOT else Dnssec("broken", algorithms)  # our anchor or clock may be wrong


async def _validates(zone: Zone, ds_records: list[Ds]) -> bool:
    """Whether the zone validates. One bogus reply says no; if a reply is missing, it raises NotMeasured."""
    serving = [each for each in (await zone.get(keys)).replies if each.serving]
    worst = max(each.ring.validate_keys(each.rrset, ds_records) for each in serving if each.reply.received)
    if worst > Verdict.UNSUPPORTED:
        return False
    asked = zone.get(soa_and_ns), zone.get(nsec_and_nsec3param), zone.get(common_lookups)
    apexes, denials, tried = await asked[0], await asked[1], await asked[2]
    worst = max([worst, *_data_verdicts(zone.name, apexes, denials)])
    attempts = [attempt for common in tried for attempt in common.attempts]
    if any(attempt.outcome.invalid for attempt in attempts) or not worst.holds():
        return False
    replies = [each.reply for each in serving]
    replies += [
        reply for pair in apexes + denials if pair.keys.serving for reply in (pair.first, pair.second)
    ]
    silent = any(
        a.outcome.failure is Failure.SILENT and is_within(a.outcome.name, zone.name) for a in attempts
    )
    if silent or any(common.gap for common in tried) or not all(reply.received for reply in replies):
        raise NotMeasured(DnsReason.IGNORED)
    return True


def _data_verdicts(name: str, apexes: list[Pair], denials: list[Pair]) -> Iterator[Verdict]:
    for _, group, reply, _ in apexes:
        if reply.authoritative and (soa := rrset(reply.answer, SOA, name)).rdatas:
            yield group.ring.validate(soa)
    for _, group, nsec, nsec3param in denials:
        for reply, rtype in (nsec, NSEC3), (nsec3param, NSEC):
            if reply.authoritative and (records := reply.authority.of(rtype)):
                yield group.ring.validate(rrset(reply.authority, rtype, records[0].name))
