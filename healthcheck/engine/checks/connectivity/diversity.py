from collections import defaultdict

from healthcheck.engine.checks.causes.delegation import ONE_NETWORK, UNROUTED_ADDRESS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, info, notice, warning
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.origins import UNREADABLE, Origins, server_origins
from healthcheck.engine.dns.facts.servers import all_servers
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason

DIG_NS = "dig {domain} NS +short"

# Zonemaster rates a failure of the source as NOTICE. It is not the domain's, so here it is INFO.


class CN03(Tags, cause=ONE_NETWORK):
    EMPTY_ASN_SET = notice(
        "No AS announces {ns_ip}.", title="No AS announces a name server's address", cause=UNROUTED_ADDRESS
    )
    ERROR_ASN_DATABASE = info("The AS of {ns_ip} could not be looked up.")
    IPV4_ONE_ASN = warning(
        "All IPv4 addresses of the name servers are in one AS, {asn}.",
        title="All IPv4 name servers are in one AS",
    )
    IPV6_ONE_ASN = warning(
        "All IPv6 addresses of the name servers are in one AS, {asn}.",
        title="All IPv6 name servers are in one AS",
    )
    IPV4_SAME_ASN = notice(
        "All IPv4 addresses of the name servers are announced by the same ASes: {asn_list}.",
        title="All IPv4 name servers are in the same ASes",
    )
    IPV6_SAME_ASN = notice(
        "All IPv6 addresses of the name servers are announced by the same ASes: {asn_list}.",
        title="All IPv6 name servers are in the same ASes",
    )
    IPV4_DIFFERENT_ASN = info("The IPv4 addresses of the name servers are in several ASes: {asn_list}.")
    IPV6_DIFFERENT_ASN = info("The IPv6 addresses of the name servers are in several ASes: {asn_list}.")


@check(
    "connectivity03",
    CN03,
    area="connectivity",
    version=1,
    needs=[all_servers, server_origins],
    hosting=True,
    cites="RFC 2182 §3.1",
    reproduce=DIG_NS,
)
def as_diversity(known: NsSet, origins: Origins) -> Observations:
    """The servers are not all in one autonomous system."""
    if not known.whole().servers:
        raise Inapplicable
    failed = False
    for ipv6, one, same, different in (
        (False, CN03.IPV4_ONE_ASN, CN03.IPV4_SAME_ASN, CN03.IPV4_DIFFERENT_ASN),
        (True, CN03.IPV6_ONE_ASN, CN03.IPV6_SAME_ASN, CN03.IPV6_DIFFERENT_ASN),
    ):
        announcers, complete = set(), True
        for address, origin in origins.items():
            if is_ipv6(address) != ipv6:
                continue
            if origin is None or origin is UNREADABLE:
                complete, failed = False, True
                yield CN03.ERROR_ASN_DATABASE(ns_ip=address)
            elif origin.asns:
                announcers.add(origin.asns)
            else:
                yield CN03.EMPTY_ASN_SET(ns_ip=address)
        if len(announcers) > 1:
            yield different(asn_list=[asn for asns in announcers for asn in asns])
        elif announcers and complete:
            asns = announcers.pop()
            yield one(asn=asns[0]) if len(asns) == 1 else same(asn_list=asns)
    if failed:
        raise NotMeasured(DnsReason.ORIGINS_FAILED)


class CN04(Tags, prefix="CN04_", cause=ONE_NETWORK):
    EMPTY_PREFIX_SET = notice(
        "No announced prefix holds {ns_ip}.",
        title="No announced prefix holds a name server's address",
        cause=UNROUTED_ADDRESS,
    )
    ERROR_PREFIX_DATABASE = info("The prefix of {ns_ip} could not be looked up.")
    IPV4_DIFFERENT_PREFIX = info("Each of these has an IPv4 prefix to itself: {ns_list}.")
    IPV6_DIFFERENT_PREFIX = info("Each of these has an IPv6 prefix to itself: {ns_list}.")
    IPV4_SAME_PREFIX = notice(
        "These share the IPv4 prefix {ip_prefix}: {ns_list}.",
        title="Some name servers share an IPv4 prefix",
        blames=False,
    )
    IPV6_SAME_PREFIX = notice(
        "These share the IPv6 prefix {ip_prefix}: {ns_list}.",
        title="Some name servers share an IPv6 prefix",
        blames=False,
    )
    IPV4_SINGLE_PREFIX = warning(
        "All IPv4 addresses of the name servers are in one prefix.",
        title="All IPv4 name servers are in one prefix",
    )
    IPV6_SINGLE_PREFIX = warning(
        "All IPv6 addresses of the name servers are in one prefix.",
        title="All IPv6 name servers are in one prefix",
    )


@check(
    "connectivity04",
    CN04,
    area="connectivity",
    version=1,
    needs=[all_servers, server_origins],
    hosting=True,
    cites="RFC 2182 §3.1",
    reproduce=DIG_NS,
)
def prefix_diversity(known: NsSet, origins: Origins) -> Observations:
    """The servers are not all in one announced prefix."""
    if not known.whole().servers:
        raise Inapplicable
    for ipv6, same, different, single in (
        (False, CN04.IPV4_SAME_PREFIX, CN04.IPV4_DIFFERENT_PREFIX, CN04.IPV4_SINGLE_PREFIX),
        (True, CN04.IPV6_SAME_PREFIX, CN04.IPV6_DIFFERENT_PREFIX, CN04.IPV6_SINGLE_PREFIX),
    ):
        members: dict[str, list[Server]] = defaultdict(list)
        complete = True
        for server in known.servers:
            if is_ipv6(server.address) != ipv6 or server.address not in origins:
                continue
            if (origin := origins[server.address]) and origin.prefix:
                members[origin.prefix].append(server)
            else:
                complete = False
                yield (CN04.EMPTY_PREFIX_SET if origin else CN04.ERROR_PREFIX_DATABASE).at(server)
        for prefix, servers in members.items():
            shared = len(servers) > 1 and len({server.address for server in servers}) > 1
            yield same.among(servers, ip_prefix=prefix) if shared else different.among(servers)
        if complete and len(members) == 1:
            yield single()
    if None in origins.values():
        raise NotMeasured(DnsReason.ORIGINS_FAILED)
