"""Lookups for which no answer means "not measured", and never "no such record"."""

from healthcheck.errors import NotMeasured
from healthcheck.wire.labels import Unreadable, encode_name
from healthcheck.wire.records import TXT, R, RType
from healthcheck.zone.lookups import lookup
from healthcheck.zone.zone import Zone


def no_answer(rtype: RType[R]) -> str:
    return f"a lookup of {rtype.name} records failed"


async def records(zone: Zone, name: str, rtype: RType[R]) -> list[R]:
    answer = await lookup(zone, name, rtype)
    if answer.failed and _can_exist(name):
        raise NotMeasured(no_answer(rtype))
    return answer.records


async def texts(zone: Zone, name: str) -> list[str]:
    distinct = {record.strings: record.text for record in await records(zone, name, TXT)}
    return sorted(distinct.values())


def _can_exist(name: str) -> bool:
    try:
        encode_name(name)
    except Unreadable:
        return False
    return True
