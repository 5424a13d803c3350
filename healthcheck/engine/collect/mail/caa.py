"""The CAA records that govern a domain: its own, or those of the nearest ancestor (RFC 8659)."""

import re

from healthcheck.engine.collect.mail.lookups import records
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.caa import CRITICAL, KNOWN_TAGS, read_property
from healthcheck.engine.dns.wire.records import CAA
from healthcheck.model.mail import Caa
from healthcheck.model.mail_reasons import RecordReason
from healthcheck.names import MAX_NAME, lineage

MOST_ISSUERS = 50
_LABEL = r"[a-z0-9][a-z0-9-]*+(?<!-)"
_PARAMETER = rf"{_LABEL}[ \t]*+=[ \t]*+[!-:<-~]*+[ \t]*+"
_ISSUE = re.compile(
    rf"[ \t]*+({_LABEL}(?:\.{_LABEL})*+)?[ \t]*+(?:;[ \t]*+(?:{_PARAMETER}(?:;[ \t]*+{_PARAMETER})*+)?)?"
)


async def caa(zone: Zone) -> Caa:
    for name in lineage(zone.name)[:-1]:
        if found := await records(zone, name, CAA):
            policy = parse_caa([record.rdata for record in found])
            policy.inherited_from = name if name != zone.name else None
            return policy
    return Caa("absent")


def parse_caa(rdatas: list[bytes]) -> Caa:
    issuers = set()
    fault: str | None = None
    for rdata in sorted(rdatas):
        if not (found := read_property(rdata)):
            fault = RecordReason.CAA_NO_TAG
            continue
        flags, tag, value = found
        if tag not in KNOWN_TAGS and flags & CRITICAL:
            fault = RecordReason.CAA_CRITICAL(tag=tag)
        elif tag in ("issue", "issuewild"):
            if not (issue := _ISSUE.fullmatch(value)):
                fault = RecordReason.CAA_MALFORMED(tag=tag, value=value[:80])
            elif issue[1]:
                issuers.add(issue[1][:MAX_NAME])
    return Caa("invalid" if fault else "valid", reason=fault, issuers=sorted(issuers)[:MOST_ISSUERS])
