"""The DNS collector and its `dns` section: what statistics and the impact need beyond the findings."""

from contextlib import suppress

from healthcheck.engine.checks.nameserver.exposure import MOST_VERSIONS, versions
from healthcheck.engine.checks.registry import select
from healthcheck.engine.collect.collector import Collector, SharedServices
from healthcheck.engine.dns.facts.common_lookups import CommonLookup, common_lookups
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.dnssec.ds_change import ds_change
from healthcheck.engine.dns.facts.dnssec.published import add_published
from healthcheck.engine.dns.facts.dnssec.replies import keys
from healthcheck.engine.dns.facts.dnssec.state import dnssec_state
from healthcheck.engine.dns.facts.origins import Origins, server_origins
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.servers import (
    all_servers,
    fallen_silent,
    first_replies,
    soa_records,
    soa_replies,
)
from healthcheck.engine.dns.facts.status import serves, status
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.engine.dns.wire.dnssec import seconds_between
from healthcheck.errors import NotMeasured
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.impact import State
from healthcheck.model.result import Result

MOST_LISTED = 256  # name servers


class DnsCollector(Collector):
    findings = "dnscheck"
    needs_served_domain = False

    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.seconds += self.settings.budget.seconds  # the domain's budget ends its work before that
        disabled = select(self.settings.checks.disabled, "setting checks.disabled")
        self._asks_versions = all(versions not in case.needs for case in disabled)

    async def collect(self, zone: Zone, result: Result) -> None:
        section = zone.start(dns_section(zone, self._asks_versions))
        if await zone.budget.wait(section, zone.budget.seconds):
            result.dns = section.result()


COLLECTOR = DnsCollector


async def dns_section(zone: Zone, asks_versions: bool) -> Dns:
    dns, ignoring = Dns(), set[Server]()
    with suppress(NotMeasured):
        dns.parent = (await zone.get(parent)).zone
        dns.status = await zone.get(status)
    if dns.status == "served":
        dns.dnssec = await dnssec_state(zone)
        await _add_records(zone, dns, asks_versions)
    if dns.status:
        with suppress(NotMeasured):
            tried = await zone.get(common_lookups)
            ignoring = await _ignoring(zone, tried) if dns.status == "served" else ignoring
            # Servers that have all gone quiet since their first reply may have had enough of us.
            gone = await fallen_silent(zone, ignoring)
            if not gone or gone != (await zone.get(soa_records)).keys():
                dns.answers = {common.topic: _state_of(common) for common in tried}
    with suppress(NotMeasured):
        dns.nameservers = await _listed(zone, dns.status == "served", ignoring)
    return dns


async def _add_records(zone: Zone, dns: Dns, asks_versions: bool) -> None:
    with suppress(NotMeasured):
        if soas := sorted((await zone.get(soa_records)).items()):
            first = soas[0][1].serial  # serials wrap around as signatures' times do (RFC 1982)
            newest = max((soa for _, soa in soas), key=lambda soa: seconds_between(first, soa.serial))
            dns.serial, dns.rname = newest.serial, newest.rname
    with suppress(NotMeasured):
        if dns.dnssec:
            await add_published(zone, dns.dnssec)
    with suppress(NotMeasured):
        dns.ds_change = await ds_change(zone)
    with suppress(NotMeasured):
        if asks_versions:
            revealed = {text for version in await zone.get(versions) for _, text in version.texts}
            dns.software = tuple(sorted(revealed)[:MOST_VERSIONS])


def _state_of(common: CommonLookup) -> State | None:
    if common.gap:
        return None
    if common.fails:
        return "down"
    return "degraded" if any(attempt.outcome.fails for attempt in common.attempts) else "working"


async def _ignoring(zone: Zone, tried: list[CommonLookup]) -> set[Server]:
    """The servers that serve the zone, but ignored a question that resolvers put."""
    found = {s for each in (await zone.get(keys)).replies if not each.reply.received for s in each.serving}
    for common in tried:
        for servers, outcome in common.attempts:
            if outcome.failure is Failure.SILENT and outcome.name == common.name:
                found.update(servers)
    return found


async def _listed(zone: Zone, served: bool, ignoring: set[Server]) -> list[NameServer]:
    known = await zone.get(all_servers if served else delegation)
    origins: Origins = await zone.get(server_origins) if served else {}
    listed, replies = [], {}
    with suppress(NotMeasured):
        replies = await zone.get(soa_replies) if served else (await zone.get(first_replies)).soa
    for server in known.servers[:MOST_LISTED]:
        origin, reply = origins.get(server.address), replies.get(server)
        entry = NameServer(server.name, server.address, origin.asns if origin else None)
        if reply and not reply.received:
            entry.silent = "wholly"
        elif reply and not serves(reply, zone.name):
            entry.lame = True
        elif server in ignoring:
            entry.silent = "partly"
        listed.append(entry)
    bare = [NameServer(name) for name, addresses in known.hosts.items() if not addresses]
    return (listed + bare)[:MOST_LISTED]
