"""DMARC records, and the tree walk that finds the one that applies (RFC 9989 §4.7, §4.10)."""

import re
from typing import NamedTuple

from healthcheck.engine.collect.mail.lookups import Unanswered, texts
from healthcheck.engine.collect.mail.taglist import parse_tags, report_hosts, uris_in
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Dmarc
from healthcheck.model.mail_reasons import RecordReason
from healthcheck.names import MAX_NAME, child_of, is_within, lineage

MOST_ANCESTORS = 7
MOST_DESTINATIONS = 5
MOST_IGNORED, LONGEST_IGNORED = 5, 80
WHEN_TESTING = {"reject": "quarantine", "quarantine": "none", "none": "none"}
POLICY_TAGS = ("p", "sp", "np")
OBSOLETE_TAGS = ("pct", "rf", "ri")
_VERSION = re.compile(r"[vV][ \t]*=[ \t]*DMARC1[ \t]*(?:;|\Z)")
_VALUES = {
    "adkim": re.compile("[rs]"),
    "aspf": re.compile("[rs]"),
    "t": re.compile("[yn]"),
    "psd": re.compile("[ynu]"),
    "fo": re.compile(r"[01ds](?: *: *[01ds]){0,3}"),
}


class Published(NamedTuple):
    name: str
    text: str
    psd: str | None


def is_dmarc(text: str) -> bool:
    return bool(_VERSION.match(text))


def parse_dmarc(text: str, inherited_from: str | None = None) -> Dmarc:
    """Read a record that `is_dmarc`, for its own domain or, if inherited, for one below. Raises nothing."""
    tags, repeated, ignored = parse_tags(text.lower())
    for name, value in tags.items():
        if (name in _VALUES and not _VALUES[name].fullmatch(value)) or (
            name in ("rua", "ruf") and None in uris_in(value)
        ):
            ignored.append(f"{name}={value}")
    found = Dmarc(
        "valid",
        text,
        inherited_from=inherited_from,
        reports=any(uris_in(tags.get("rua", ""))),
        ignored=_excerpts(ignored + [f"{name}={value}" for name, value in repeated.items()]),
        obsolete=[name for name in OBSOLETE_TAGS if name in tags],
    )
    for name in POLICY_TAGS:
        if name in repeated:
            found.reason = RecordReason.DMARC_REPEATED(tag=name)
        elif tags.get(name, "none") not in WHEN_TESTING:
            found.reason = RecordReason.DMARC_BAD_POLICY(tag=name, value=tags[name][:LONGEST_IGNORED])
    if found.reason:
        found.status, found.policy = "invalid", "none" if found.reports else None
    else:
        policy = (inherited_from and tags.get("sp")) or tags.get("p", "none")
        found.policy = WHEN_TESTING[policy] if tags.get("t") == "y" else policy
    return found


async def dmarc(zone: Zone) -> Dmarc:
    published = await texts(zone, child_of(zone.name, "_dmarc"))
    own = list(filter(is_dmarc, published))
    if len(own) == 1:
        found = parse_dmarc(own[0])
        await _verify_destinations(zone, found)
        return found
    try:
        above = await _record_above(zone)
        found = parse_dmarc(above.text, above.name) if above else Dmarc("absent")
    except NotMeasured as error:
        found = Dmarc("unmeasured", reason=str(error))
    if own:
        found.status, found.record, found.reason = "invalid", own[0], RecordReason.SEVERAL(count=len(own))
    else:
        found.ignored += _excerpts([text for text in published if "dmarc1" in text.lower()])
    return found


def destinations(domain: str, found: Dmarc) -> list[str]:
    """The hosts outside the domain that are to get its reports."""
    hosts = report_hosts(found.record, ("rua", "ruf"), ("mailto:",))
    return [host for host in hosts if not is_within(host, domain)][:MOST_DESTINATIONS]


def consent_name(domain: str, host: str) -> str:
    return f"{domain}._report._dmarc.{host}"


async def _verify_destinations(zone: Zone, found: Dmarc) -> None:
    """Receivers send reports to another organisation only if it has agreed (RFC 7489 §7.1)."""
    for host in destinations(zone.name, found):
        try:
            if not await _has_agreed(zone, host):
                found.unauthorised.append(host[:MAX_NAME])
        except NotMeasured as error:
            found.unverified = str(error)


async def _has_agreed(zone: Zone, host: str) -> bool:
    if is_within(zone.name, host):
        return True
    try:
        if any(map(is_dmarc, await texts(zone, consent_name(zone.name, host)))):
            return True
    except Unanswered as error:
        if not error.fault:
            raise
    return is_within(host, await _organisation(zone))


async def _organisation(zone: Zone) -> str:
    """The organisational domain of a domain that has a record of its own."""
    above = await _record_above(zone)
    if above is None:
        return zone.name
    names = lineage(zone.name)
    return names[names.index(above.name) - 1] if above.psd == "y" else above.name


async def _record_above(zone: Zone) -> Published | None:
    """The record of the organisational domain or, failing that, of the public suffix."""
    highest = None
    ancestors = lineage(zone.name)[1:-1][-MOST_ANCESTORS:]
    for below, name in zip([None, *ancestors], ancestors, strict=False):
        found = list(filter(is_dmarc, await texts(zone, f"_dmarc.{name}")))
        if len(found) != 1:
            continue
        record = Published(name, found[0], parse_tags(found[0].lower()).tags.get("psd"))
        if record.psd == "y" and highest and highest.name == below:
            return highest
        if record.psd in ("y", "n"):
            return record
        highest = record
    return highest


def _excerpts(parts: list[str]) -> list[str]:
    return [part[:LONGEST_IGNORED] for part in parts[:MOST_IGNORED]]
