"""Which AS announces an address, and in which prefix: from the local file, or else a Cymru-style zone."""

from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from socket import AF_INET6, inet_ntop, inet_pton

from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.origin_files import Origin
from healthcheck.engine.dns.facts.servers import nameservers
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import FAILURE_TTL, LONGEST_TTL
from healthcheck.engine.dns.wire.records import TXT
from healthcheck.engine.net.addresses import is_ipv6, is_mapped, reverse_name
from healthcheck.errors import NotMeasured

BLOCK_BITS = {4: 24, 6: 48}
Origins = dict[str, Origin | None]  # by address; None where the source failed
UNREADABLE = Origin()  # this very object stands for records that we could not read


async def origins_of(zone: Zone, addresses: Iterable[str]) -> Origins:
    """For mail and web servers, which are many. One lookup serves all addresses of a block."""
    addresses = [address for address in addresses if not is_mapped(address)]
    if zone.network.origins:
        return {address: zone.network.origins(address) for address in addresses}
    blocks = {address: _block_of(address) for address in addresses}
    whole = await zone.share_each(_block_origin, set(blocks.values()))
    found: Origins = {
        a: origin for a, block in blocks.items() if block in whole and (origin := whole[block][0])
    }
    return found | await _exact_origins(zone, [address for address in addresses if address not in found])


async def server_origins(zone: Zone) -> Origins:
    """Test cases compare the name servers' prefixes, so each address is looked up itself."""
    return await _exact_origins(zone, [server.address for server in await zone.get(nameservers)])


async def _exact_origins(zone: Zone, addresses: list[str]) -> Origins:
    found = await zone.share_each(_origin, [address for address in addresses if not is_mapped(address)])
    return {address: origin for address, (origin,) in found.items()}


def _block_of(address: str) -> str:
    """The first address of its /24 or /48. No longer prefix is routed across the internet."""
    if is_ipv6(address):
        return inet_ntop(AF_INET6, inet_pton(AF_INET6, address)[: BLOCK_BITS[6] // 8].ljust(16, b"\0"))
    return address.rpartition(".")[0] + ".0"


async def _block_origin(zone: Zone, block: str) -> tuple[tuple[Origin | None], float]:
    """The origin of a block's first address, if its prefix holds the whole block."""
    (origin,), seconds = await _origin(zone, block)
    network = ip_network(origin.prefix) if origin and origin.prefix else None
    return (origin if network and network.prefixlen <= BLOCK_BITS[network.version] else None,), seconds


async def _origin(zone: Zone, address: str) -> tuple[tuple[Origin | None], float]:
    if zone.network.origins:
        return (zone.network.origins(address),), LONGEST_TTL
    service = "origin6" if is_ipv6(address) else "origin"
    base = zone.network.settings.asn.cymru_zone.lower().removesuffix(".")
    try:
        answer = await lookup(zone, f"{reverse_name(address).rsplit('.', 2)[0]}.{service}.{base}", TXT)
        if answer.failed or (not answer.records and (answer.aliases or answer.reply.answer)):
            return (None,), FAILURE_TTL
        return (_most_specific([record.text for record in answer.records], address),), answer.ttl
    except (NotMeasured, ValueError):
        return (None,), FAILURE_TTL


def _most_specific(records: list[str], address: str) -> Origin:
    """Each record reads "AS... | prefix | ...". Raises ValueError if a prefix does not hold the address."""
    best, longest = UNREADABLE if records else Origin(), -1
    for record in records:
        try:
            numbers, prefix, *_ = record.split("|")
            asns, network = tuple(sorted(map(int, numbers.split()))), ip_network(prefix.strip(), strict=False)
        except ValueError:
            continue
        if ip_address(address) not in network:
            raise ValueError(f"{address} is not in {network}")
        if network.prefixlen > longest:
            best, longest = Origin(asns, str(network)), network.prefixlen
    return best
