"""Whether the names that a domain relies on lie under domains that somebody has registered.

The lookup of a name shows which zone answered for it. Only if that zone is above the name's registrable
domain is the registry asked about the domain itself, so a sound name costs no query of its own.
"""

import re
from collections.abc import Iterable
from typing import Any

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import MOST_NAMES
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.servers import own_names, own_servers
from healthcheck.engine.dns.facts.status import UNTESTABLE, status
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Answer, Failure
from healthcheck.engine.dns.wire.records import MX, NS, SOA, A, RType
from healthcheck.engine.dns.wire.reply import NXDOMAIN
from healthcheck.errors import NotMeasured
from healthcheck.model.operators import registrable_domain
from healthcheck.model.takeover import Risk, Takeover, TakeoverReason, Use
from healthcheck.names import ROOT, is_within

CLOSED_TLDS = ("arpa", "gov", "int", "mil")
RESERVED_LABEL = "nic"  # for the registry itself
_REGISTRABLE_LABEL = re.compile(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")

Reference = tuple[Use, str, str, RType[Any]]  # the use, the name as it is written, and the lookup made for it


async def takeover_of(zone: Zone, references: Iterable[Reference], gap: str | None = None) -> Takeover | None:
    """The risks among the references, or None if there are none. `gap` says why some are missing."""
    found = Takeover(unmeasured=gap)
    for use, name, asked, rtype in dict.fromkeys(references):
        try:
            if domain := await _unregistered(zone, await lookup(zone, asked, rtype), use):
                found.risks.append(Risk(use, name, domain))
        except NotMeasured as reason:
            found.unmeasured = str(reason)
    return found if found.risks or found.unmeasured else None


async def server_takeover(zone: Zone) -> Takeover | None:
    """The risks among the name servers that the parent or the zone lists."""
    names, aliases = set((await zone.get(delegation)).hosts), frozenset[str]()
    try:
        if not (gap := UNTESTABLE.get(await zone.get(status))):
            names, aliases = names | await zone.get(own_names), (await zone.get(own_servers)).aliases
    except NotMeasured as reason:
        gap = str(reason)
    outside = sorted(name for name in names if name in aliases or not is_within(name, zone.name))
    return await takeover_of(zone, [("ns", name, name, A) for name in outside[:MOST_NAMES]], gap)


async def _unregistered(zone: Zone, answer: Answer[Any], use: Use) -> str | None:
    """The unregistered domain in which a lookup ended, if it did."""
    if answer.failure in (Failure.LOOP, Failure.BAD_NAME):
        return None
    end = answer.links[-1]
    if is_within(end.name, zone.name):
        if answer.failure is Failure.SILENT:  # it may be an alias
            raise NotMeasured(TakeoverReason.UNKNOWN)
        return None
    domain = registrable_domain(end.name)
    if domain is None or is_within(end.zone, domain) or not _is_open_to_anyone(domain):
        return None
    if answer.failed:
        raise NotMeasured(TakeoverReason.UNKNOWN)
    delegated = await _answered(zone, domain, NS)
    if delegated.records or delegated.aliases:
        return None
    registry = next((soa.name for soa in delegated.reply.authority.of(SOA)), delegated.links[-1].zone)
    if registry == ROOT or is_within(registry, domain):  # the root denies a whole top-level domain
        return None
    if delegated.rcode == NXDOMAIN or (use == "ns" and await _has_only_glue(zone, domain, registry)):
        return domain
    return None


def _is_open_to_anyone(domain: str) -> bool:
    label, *_, top = domain.split(".")
    return top not in CLOSED_TLDS and label != RESERVED_LABEL and bool(_REGISTRABLE_LABEL.fullmatch(label))


async def _has_only_glue(zone: Zone, domain: str, registry: str) -> bool:
    """Whether an undelegated domain exists only for the glue that was left below it.

    Registries also keep their own servers' names in their zone, and some hold a customer's A and MX records.
    """
    if any(is_within(ns.target, domain) for ns in (await _answered(zone, registry, NS)).records):
        return False
    return not ((await _answered(zone, domain, A)).records or (await _answered(zone, domain, MX)).records)


async def _answered(zone: Zone, name: str, rtype: RType[Any]) -> Answer[Any]:
    answer = await lookup(zone, name, rtype)
    if answer.failed:
        raise NotMeasured(TakeoverReason.UNKNOWN)
    return answer
