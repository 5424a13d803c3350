"""DNSSEC in one word, for statistics."""

from collections.abc import Iterator

from healthcheck.errors import NotMeasured
from healthcheck.model.dns import Dnssec
from healthcheck.wire.dnssec import rrset
from healthcheck.wire.records import NSEC, NSEC3, SOA
from healthcheck.wire.verdict import Verdict
from healthcheck.zone.dnssec.anchor import trust_anchor
from healthcheck.zone.dnssec.replies import Anchorage, Pair, anchorage, keys, nsec_and_nsec3param, soa_and_ns
from healthcheck.zone.zone import Zone


async def dnssec_state(zone: Zone) -> Dnssec | None:
    """Valid if the DS leads to the keys, the SOA and the denial of every server that answers for them.

    None if we cannot tell. The signature on the DS is the parent's affair, and is not verified.
    """
    try:
        return await _state(zone)
    except NotMeasured:
        return None


async def _state(zone: Zone) -> Dnssec | None:
    asked = zone.get(anchorage), zone.get(keys)
    above, found = await asked[0], await asked[1]
    answers = [each for each in found.replies if each.reply.authoritative and each.serving]
    algorithms = tuple(sorted({key.algorithm for each in answers for _, key in each.ring.keys}))
    signed, ds_records = any(each.signed for each in answers), above.records
    if above.root and signed and not ds_records:
        anchors = trust_anchor(zone.world.settings.dns.trust_anchor)
        ds_records = [ds for ds in anchors if any(each.ring.key_for(ds) for each in answers)]
    if not answers:
        return None
    if not ds_records:
        return _without_ds(above, signed, algorithms)
    worst = max(each.ring.validate_keys(each.rrset, ds_records) for each in answers)
    if worst <= Verdict.UNSUPPORTED:
        pairs = zone.get(soa_and_ns), zone.get(nsec_and_nsec3param)
        worst = max([worst, *_data_verdicts(zone.name, await pairs[0], await pairs[1])])
    return Dnssec("valid" if worst.holds() else "broken", algorithms)


def _without_ds(above: Anchorage, signed: bool, algorithms: tuple[int, ...]) -> Dnssec | None:
    if any(each.reply.authoritative for each in above.replies):
        return Dnssec("island", algorithms) if signed else Dnssec("unsigned")
    return Dnssec("unsigned") if not signed and (above.root or above.undelegated) else None


def _data_verdicts(name: str, apexes: list[Pair], denials: list[Pair]) -> Iterator[Verdict]:
    for _, group, reply, _ in apexes:
        if reply.authoritative and (soa := rrset(reply.answer, SOA, name)).rdatas:
            yield group.ring.validate(soa)
    for _, group, nsec, nsec3param in denials:
        for reply, rtype in (nsec, NSEC3), (nsec3param, NSEC):
            if reply.authoritative and (records := reply.authority.of(rtype)):
                yield group.ring.validate(rrset(reply.authority, rtype, records[0].name))
