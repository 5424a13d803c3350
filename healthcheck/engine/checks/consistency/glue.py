from collections import defaultdict
from typing import NamedTuple

from healthcheck.engine.checks.causes.delegation import GLUE_DIFFERS, MISSING_GLUE
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice
from healthcheck.engine.dns.facts.delegation import glue
from healthcheck.engine.dns.facts.hosts import MOST_NAMES
from healthcheck.engine.dns.facts.lookups import lookup, lookup_addresses
from healthcheck.engine.dns.facts.servers import all_servers, apex, ask_addresses
from healthcheck.engine.dns.facts.zone import Server, Zone, servers_of
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason
from healthcheck.names import is_within


class Glue(Tags, cause=GLUE_DIFFERS):
    NO_RESPONSE = debug("{ns} does not answer.")
    CHILD_NS_FAILED = debug("{ns} gives no usable reply about a name server's address.")
    CHILD_ZONE_LAME = error(
        "No server of the domain tells the addresses of its name servers.",
        title="No server tells the name servers' addresses",
        cause=FAILED_QUERIES,
    )
    IN_BAILIWICK_ADDR_MISMATCH = error(
        "The glue has {parent_addresses}, but the zone has {zone_addresses}.",
        title="The glue differs from the zone's address records",
    )
    OUT_OF_BAILIWICK_ADDR_MISMATCH = error(
        "The glue has {parent_addresses}, but a lookup gives {zone_addresses}.",
        title="The glue differs from an outside name server's addresses",
    )
    EXTRA_ADDRESS_CHILD = notice(
        "The zone has addresses that the glue lacks: {ns_ip_list}.",
        title="The glue lacks addresses that the zone has",
        cause=MISSING_GLUE,
        blames=False,
    )
    ADDRESSES_MATCH = info("The glue matches the address records.")


class Published(NamedTuple):
    """The addresses of the name servers where they belong, with no alias followed."""

    addresses: dict[str, set[str]]
    silent: set[Server]
    failed: set[Server]
    lame: bool


async def published_addresses(zone: Zone) -> Published:
    known, glued = (await zone.get(all_servers)).whole(), await zone.get(glue)
    addresses: dict[str, set[str]] = defaultdict(set)
    silent, failed, told = set[Server](), set[Server](), set[str]()
    inside = [name for name in known.hosts if is_within(name, zone.name)]
    if len(known.hosts) > MOST_NAMES:
        raise NotMeasured(DnsReason.MANY_NAMES(most=MOST_NAMES))
    for (name, rtype), replies in (await ask_addresses(zone, known.servers, inside)).items():
        for server, reply in replies.items():
            if reply.referral(name, zone.name):
                records = (await lookup(zone, name, rtype)).records
            elif reply.aa and reply.rcode in (NOERROR, NXDOMAIN):
                records = reply.answer.of(rtype)
            else:
                (failed if reply.received else silent).add(server)
                continue
            told.add(name)
            addresses[name].update(record.address for record in records if record.name == name)
    if len(told) < len(inside) and zone.skipped:
        raise NotMeasured(min(zone.skipped))
    for name, given in glued.items():
        if given and name not in inside:
            for answer in await lookup_addresses(zone, name):
                addresses[name].update([record.address for record in answer.records if record.name == name])
    return Published(addresses, silent, failed, lame=len(told) < len(inside))


@check(
    "consistency05",
    Glue,
    area="consistency",
    version=1,
    needs=[apex, glue, published_addresses],
    cites="RFC 1034 §4.2.2, RFC 1912 §2.3",
    reproduce="dig +trace +additional {domain} NS",
)
def glue_matches(name: str, glued: Hosts, published: Published) -> Observations:
    """The parent's glue matches the address records of the name servers."""
    yield from map(Glue.NO_RESPONSE.at, published.silent)
    yield from map(Glue.CHILD_NS_FAILED.at, published.failed)
    if published.lame:
        yield Glue.CHILD_ZONE_LAME()
        return
    match = True
    for host in sorted(glued.keys() | published.addresses.keys()):
        given, actual, inside = glued.get(host, ()), published.addresses[host], is_within(host, name)
        if not actual.issuperset(given):
            match = False
            tag = Glue.IN_BAILIWICK_ADDR_MISMATCH if inside else Glue.OUT_OF_BAILIWICK_ADDR_MISMATCH
            yield tag.among(
                servers_of({host: tuple(set(given) - actual)}),
                parent_addresses=servers_of({host: given}),
                zone_addresses=servers_of({host: tuple(actual)}) or "none",
            )
        if inside and (extra := actual.difference(given)):
            match = False
            yield Glue.EXTRA_ADDRESS_CHILD.among(servers_of({host: tuple(extra)}))
    if match:
        yield Glue.ADDRESSES_MATCH()
    if not glued:
        raise Inapplicable
