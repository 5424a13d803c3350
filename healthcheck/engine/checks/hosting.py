"""Cases that judge only the name servers say the same of every domain on them, so domains share verdicts."""

from collections.abc import Collection
from typing import NamedTuple

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.servers import all_servers, soa_replies
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.model.finding import Finding
from healthcheck.model.result import Result
from healthcheck.names import is_within

SECONDS = 10  # short, since it comes on top of the lifetime of the lookups that were judged


class Verdicts(NamedTuple):
    findings: list[Finding]
    inapplicable: list[str]


async def hosting(zone: Zone) -> tuple[Server, ...] | None:
    """The domain's servers, unless something about the domain could change what is said of them."""
    known = await zone.get(all_servers)
    if known is not await zone.get(delegation) or known.doubt or is_within(zone.name, "arpa"):
        return None
    for name, addresses in known.hosts.items():
        if not addresses or is_within(name, zone.name):
            return None
    answering = [reply for reply in (await zone.get(soa_replies)).values() if reply.received]
    return known.servers if len(answering) == len(known.servers) else None


def recall(zone: Zone) -> Verdicts | None:
    verdicts: Verdicts | None = zone.network.shared.get((Verdicts, _servers(zone)))
    return verdicts


def remember(zone: Zone, cases: Collection[str], findings: list[Finding], result: Result) -> None:
    if not (servers := _servers(zone)) or zone.skipped or zone.budget.exhausted:
        return
    if not any(case in cases for unmeasured in result.unmeasured.values() for case in unmeasured):
        verdicts = Verdicts(
            [finding for finding in findings if finding.testcase in cases],
            [case for case in result.inapplicable if case in cases],
        )
        zone.network.shared.put((Verdicts, servers), verdicts, SECONDS)


def _servers(zone: Zone) -> tuple[Server, ...] | None:
    """Nothing is gained by waiting for them: on ordinary hosting they are known with the first replies."""
    found = zone.get(hosting)
    return found.result() if found.done() and not found.exception() else None
