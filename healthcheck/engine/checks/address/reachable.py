from functools import lru_cache

from healthcheck.engine.checks.causes.delegation import LOCAL_ADDRESS, NO_WORKING_SERVER, PRIVATE_NETWORK
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, critical, error, info
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.servers import all_servers
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.net.addresses import Networks
from healthcheck.engine.net.policy import Policy


class A01(Tags, prefix="A01_", cause=LOCAL_ADDRESS):
    GLOBALLY_REACHABLE_ADDR = info("These addresses are globally reachable: {ns_list}.")
    DOCUMENTATION_ADDR = error(
        "These addresses are reserved for documentation: {ns_list}.",
        title="A name server has an address reserved for documentation",
    )
    LOCAL_USE_ADDR = error(
        "These addresses work only within a local network: {ns_list}.",
        title="A name server has a local address",
    )
    ADDR_NOT_GLOBALLY_REACHABLE = error(
        "These addresses cannot be reached from the internet: {ns_list}.",
        title="A name server has an address that is not globally reachable",
    )
    NO_GLOBALLY_REACHABLE_ADDR = error(
        "No name server has an address that the internet can reach.",
        title="No name server has a public address",
        cause=PRIVATE_NETWORK,
    )
    NO_NAME_SERVERS_FOUND = critical(
        "No name server with an address was found.",
        title="No name server with an address was found",
        cause=NO_WORKING_SERVER,
    )


# From IANA's special-purpose registries, where they say more than our address policy does.
_SPECIAL_RANGES = {
    A01.DOCUMENTATION_ADDR: "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 3fff::/20",
    A01.LOCAL_USE_ADDR: (
        "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 "
        "::1/128 fc00::/7 fe80::/10"
    ),
    A01.GLOBALLY_REACHABLE_ADDR: (
        "192.0.0.9/32 192.0.0.10/32 64:ff9b::/96 2001:1::1/128 2001:1::2/128 2001:1::3/128 "
        "2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
    ),
}
_SPECIAL = Networks((network, tag) for tag, ranges in _SPECIAL_RANGES.items() for network in ranges.split())
_INTERNET = Policy(["global"])


@lru_cache(4096)
def _kind(address: str) -> Tag:
    """Unlike in the specification, multicast and unallocated IPv6 addresses are not reachable."""
    ordinary = A01.ADDR_NOT_GLOBALLY_REACHABLE if _INTERNET.refusal(address) else A01.GLOBALLY_REACHABLE_ADDR
    return _SPECIAL.get(address) or ordinary


@check(
    "address01",
    A01,
    area="address",
    version=1,
    needs=[all_servers, delegation],
    hosting=True,
    cites="RFC 6890, RFC 8190",
    reproduce="dig +short {host} A {host} AAAA",
)
def reachable_addresses(known: NsSet, delegated: NsSet) -> Observations:
    """Every name server address is globally reachable."""
    kinds: dict[Tag, list[Server]] = {}
    for server in known.servers:
        kinds.setdefault(_kind(server.address), []).append(server)
    for kind, servers in kinds.items():
        yield kind.among(servers)
    if A01.GLOBALLY_REACHABLE_ADDR not in kinds:
        delegated.whole()  # the domain's own list may be unknown, but no resolver can get at it either
        yield A01.NO_GLOBALLY_REACHABLE_ADDR() if known.servers else A01.NO_NAME_SERVERS_FOUND()
