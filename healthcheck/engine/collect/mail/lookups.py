"""Lookups for which no answer means "not measured", and never "no such record"."""

from typing import Any

from healthcheck.engine.dns.facts.dnssec.trust import Security, validate
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Answer, Failure
from healthcheck.engine.dns.wire.records import TXT, R, RType
from healthcheck.errors import NotMeasured
from healthcheck.model.mail_reasons import LookupReason

LONGEST_RECORD = 4096  # characters that are stored of one
FAULTS = {Failure.REFUSED: LookupReason.REFUSED, Failure.LOOP: LookupReason.ALIAS_LOOP}


class Unanswered(NotMeasured):
    """A lookup that failed. Its `fault` is what every resolver meets; silence proves none."""

    def __init__(self, rtype: RType[Any], failure: Failure) -> None:
        super().__init__(LookupReason.FAILED(type=rtype.name))
        self.fault = FAULTS.get(failure)


def records_in(answer: Answer[R], rtype: RType[R]) -> list[R]:
    if answer.failure and answer.failure is not Failure.BAD_NAME:
        raise Unanswered(rtype, answer.failure)
    return answer.records


async def records(zone: Zone, name: str, rtype: RType[R]) -> list[R]:
    return records_in(await lookup(zone, name, rtype), rtype)


async def texts(zone: Zone, name: str) -> list[str]:
    distinct = {record.strings: record.text for record in await records(zone, name, TXT)}
    return sorted(distinct.values())


async def security(zone: Zone, name: str, rtype: RType[Any]) -> Security | None:
    """What a validating resolver makes of the lookup, or None if we cannot tell."""
    try:
        return await validate(zone, name, rtype)
    except NotMeasured:
        return None
