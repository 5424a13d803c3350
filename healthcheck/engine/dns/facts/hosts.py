"""A set of name servers, and how the addresses of those outside a zone are found."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from healthcheck.engine.dns.facts.zone import Server, Zone, servers_of
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.resolve.resolver import Answer, Lookup, Resolver
from healthcheck.engine.dns.wire.records import AAAA, A
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason

MOST_NAMES = 100
MOST_ADDRESSES_A_NAME = 16


class NsSet(NamedTuple):
    hosts: Hosts  # every name, even one without an address
    servers: tuple[Server, ...]
    gap: str | None = None  # why some addresses may be missing, through no fault of the domain
    aliases: frozenset[str] = frozenset()  # names inside the domain that are CNAMEs

    @classmethod
    def of(cls, hosts: Hosts, gap: str | None = None) -> "NsSet":
        if any(len(addresses) > MOST_ADDRESSES_A_NAME for addresses in hosts.values()):
            hosts = {name: tuple(sorted(found)[:MOST_ADDRESSES_A_NAME]) for name, found in hosts.items()}
            gap = gap or DnsReason.MANY_ADDRESSES(most=MOST_ADDRESSES_A_NAME)
        return cls(hosts, servers_of(hosts), gap)

    def whole(self) -> "NsSet":
        """The set, for a check that counts addresses. Raises NotMeasured if some may be missing."""
        if self.gap:
            raise NotMeasured(self.gap)
        return self


async def look_up_hosts(zone: Zone, names: Iterable[str], resolver: Resolver | None = None) -> NsSet:
    """The addresses of the names, with aliases followed. A lookup that fails gives none."""
    resolver = resolver or zone.network.resolver
    hosts: Hosts = dict.fromkeys(sorted(names), ())
    gaps = []
    if len(hosts) > MOST_NAMES:
        gaps.append(str(zone.budget.run_out(DnsReason.MANY_NAMES(most=MOST_NAMES))))

    async def find(lookup: Lookup) -> Answer[Any]:
        try:
            with zone.budget:
                return await resolver.lookup(lookup)
        except NotMeasured as error:
            gaps.append(str(error))
            zone.skipped.add(str(error))
            return Answer(0, [])

    lookups = [Lookup(name, rtype) for name in list(hosts)[:MOST_NAMES] for rtype in (A, AAAA)]
    for lookup, answer in (await zone.each(lookups, resolver.cached, find)).items():
        if answer.records:
            hosts[lookup.name] += tuple({record.address for record in answer.records})
    return NsSet.of(hosts, min(gaps, default=None))


def merged(*parts: Hosts) -> Hosts:
    hosts: Hosts = {}
    for part in parts:
        for name, addresses in part.items():
            known = hosts.get(name)
            hosts[name] = (
                tuple(dict.fromkeys(known + addresses)) if known and known != addresses else addresses
            )
    return hosts
