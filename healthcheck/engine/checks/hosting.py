"""Cases that judge only the name servers say the same of every domain on them, so domains share verdicts.

Whether a domain may share is decided from its servers' first replies alone, which every domain waits for.
"""

from typing import NamedTuple

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.servers import first_replies, own_names
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.model.finding import Finding
from healthcheck.model.result import Result
from healthcheck.names import is_within

SECONDS = 10  # short, since it comes on top of the lifetime of the lookups that were judged


class Key(NamedTuple):
    cases: frozenset[str]
    servers: tuple[Server, ...]


class Verdicts(NamedTuple):
    findings: list[Finding]
    inapplicable: list[str]


async def key_of(zone: Zone, cases: frozenset[str]) -> Key | None:
    """The key of the shared verdicts, unless something about the domain could change them."""
    delegated, first = await zone.get(delegation), await zone.get(first_replies)
    if first.gap or is_within(zone.name, "arpa") or await zone.get(own_names) != delegated.hosts.keys():
        return None
    for name, addresses in delegated.hosts.items():
        if not addresses or is_within(name, zone.name):
            return None
    answering = [reply for reply in first.soa.values() if reply.received]
    return Key(cases, delegated.servers) if len(answering) == len(delegated.servers) else None


def recall(zone: Zone, key: Key) -> Verdicts | None:
    verdicts: Verdicts | None = zone.network.shared.get(key)
    return verdicts


def remember(zone: Zone, key: Key, findings: list[Finding], result: Result) -> None:
    """Keep the verdicts for other domains, if they were all measured at every server."""
    if zone.skipped or zone.budget.exhausted:
        return
    if all(map(key.cases.isdisjoint, result.unmeasured.values())):
        verdicts = Verdicts(
            [finding for finding in findings if finding.testcase in key.cases],
            [case for case in result.inapplicable if case in key.cases],
        )
        zone.network.shared.put(key, verdicts, SECONDS)
