from healthcheck.engine.checks.causes.delegation import (
    NO_IPV4,
    NO_IPV6,
    SAME_ADDRESS,
    TOO_FEW_ADDRESSES,
    TOO_FEW_SERVERS,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.servers import all_servers, own_servers
from healthcheck.engine.net.addresses import is_ipv6, is_mapped
from healthcheck.model.cause import Party

MINIMUM = 2
TRACE_NS = "dig +trace +additional {domain} NS"


class AtParent(Tags, suffix="_DEL", cause=TOO_FEW_SERVERS):
    ENOUGH_NS = info("The delegation lists {count} name servers: {nsname_list}.")
    NOT_ENOUGH_NS = error(
        "The delegation lists fewer than {minimum} name servers.",
        title="The delegation lists too few name servers",
        blames=False,
    )
    ENOUGH_IPV4_NS = info("The delegation lists {count} name servers with IPv4.")
    NOT_ENOUGH_IPV4_NS = error(
        "The delegation lists only one name server with IPv4.",
        title="The delegation has only one IPv4 name server",
        cause=TOO_FEW_ADDRESSES,
        blames=False,
    )
    NO_IPV4_NS = warning(
        "The delegation lists no name server with IPv4.",
        title="The delegation has no IPv4 name server",
        cause=NO_IPV4,
    )
    ENOUGH_IPV6_NS = info("The delegation lists {count} name servers with IPv6.")
    NOT_ENOUGH_IPV6_NS = error(
        "The delegation lists only one name server with IPv6.",
        title="The delegation has only one IPv6 name server",
        cause=TOO_FEW_ADDRESSES,
        blames=False,
    )
    NO_IPV6_NS = notice(
        "The delegation lists no name server with IPv6.",
        title="The delegation has no IPv6 name server",
        cause=NO_IPV6,
    )


class InZone(Tags, suffix="_CHILD", cause=TOO_FEW_SERVERS):
    ENOUGH_NS = info("The zone lists {count} name servers: {nsname_list}.")
    NOT_ENOUGH_NS = error(
        "The zone lists fewer than {minimum} name servers.",
        title="The zone lists too few name servers",
        blames=False,
    )
    ENOUGH_IPV4_NS = info("The zone lists {count} name servers with IPv4.")
    NOT_ENOUGH_IPV4_NS = error(
        "The zone lists only one name server with IPv4.",
        "Give two name servers IPv4 addresses.",
        title="The zone has only one IPv4 name server",
        cause=TOO_FEW_ADDRESSES,
        party=Party.ZONE,
        blames=False,
    )
    NO_IPV4_NS = warning(
        "The zone lists no name server with IPv4.", title="The zone has no IPv4 name server", cause=NO_IPV4
    )
    ENOUGH_IPV6_NS = info("The zone lists {count} name servers with IPv6.")
    NOT_ENOUGH_IPV6_NS = error(
        "The zone lists only one name server with IPv6.",
        "Give two name servers IPv6 addresses.",
        title="The zone has only one IPv6 name server",
        cause=TOO_FEW_ADDRESSES,
        party=Party.ZONE,
        blames=False,
    )
    NO_IPV6_NS = notice(
        "The zone lists no name server with IPv6.", title="The zone has no IPv6 name server", cause=NO_IPV6
    )


class D01(Tags):
    @classmethod
    def all(cls) -> list[Tag]:
        return AtParent.all() + InZone.all()


@check(
    "delegation01",
    D01,
    area="delegation",
    version=1,
    needs=[delegation, own_servers],
    hosting=True,
    cites="RFC 1034 §4.1, RFC 3901 §4",
    reproduce=TRACE_NS,
)
def enough_servers(delegated: NsSet, own: NsSet) -> Observations:
    """The delegation and the zone each list at least two name servers, on IPv4 and on IPv6."""
    for tags, listed in (AtParent, delegated), (InZone, own):
        tag = tags.ENOUGH_NS if len(listed.hosts) >= MINIMUM else tags.NOT_ENOUGH_NS
        yield tag(count=len(listed.hosts), minimum=MINIMUM, nsname_list=listed.hosts)
        ipv4, ipv6 = set[str](), set[str]()
        for name, address in listed.whole().servers:
            if not is_ipv6(address):
                ipv4.add(name)
            elif not is_mapped(address):
                ipv6.add(name)
        for names, by_count in (
            (ipv4, (tags.NO_IPV4_NS, tags.NOT_ENOUGH_IPV4_NS, tags.ENOUGH_IPV4_NS)),
            (ipv6, (tags.NO_IPV6_NS, tags.NOT_ENOUGH_IPV6_NS, tags.ENOUGH_IPV6_NS)),
        ):
            yield by_count[min(len(names), MINIMUM)](count=len(names), minimum=MINIMUM)


class D02(Tags, cause=SAME_ADDRESS):
    DEL_NS_SAME_IP = error(
        "In the delegation, {nsname_list} share the address {ns_ip}.",
        title="Name servers in the delegation share an address",
        blames=False,
    )
    CHILD_NS_SAME_IP = error(
        "In the zone, {nsname_list} share the address {ns_ip}.",
        title="Name servers in the zone share an address",
        blames=False,
    )
    SAME_IP_ADDRESS = error(
        "{nsname_list} share the address {ns_ip}.", title="Name servers share an address", blames=False
    )
    DEL_DISTINCT_NS_IP = info("The name servers in the delegation have distinct addresses.")
    CHILD_DISTINCT_NS_IP = info("The name servers in the zone have distinct addresses.")
    DISTINCT_IP_ADDRESS = info("All name servers have distinct addresses.")


@check(
    "delegation02",
    D02,
    area="delegation",
    version=1,
    needs=[delegation, own_servers, all_servers],
    hosting=True,
    cites="RFC 1034 §4.1",
    reproduce=TRACE_NS,
)
def distinct_addresses(delegated: NsSet, own: NsSet, both: NsSet) -> Observations:
    """No two name servers share an address."""
    for listed, same, distinct in (
        (delegated, D02.DEL_NS_SAME_IP, D02.DEL_DISTINCT_NS_IP),
        (own, D02.CHILD_NS_SAME_IP, D02.CHILD_DISTINCT_NS_IP),
        (both, D02.SAME_IP_ADDRESS, D02.DISTINCT_IP_ADDRESS),
    ):
        names: dict[str, list[str]] = {}
        # An alias has no address of its own, unless it has glue. It is delegation05's to report.
        servers = [s for s in listed.whole().servers if s.name not in own.aliases or s in delegated.servers]
        for name, address in servers:
            names.setdefault(address, []).append(name)
        if len(names) < len(servers):
            yield from (
                same(ns_ip=ip, nsname_list=sharing) for ip, sharing in names.items() if len(sharing) > 1
            )
        else:
            yield distinct()
    if not both.servers:
        raise Inapplicable
