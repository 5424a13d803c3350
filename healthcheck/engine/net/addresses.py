"""IP addresses as the product holds them: text, in the form that inet_ntop gives."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address, ip_network
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import Generic, TypeVar

from healthcheck.errors import BadInput

V = TypeVar("V")


def is_ipv6(address: str) -> bool:
    return ":" in address


def is_mapped(address: str) -> bool:
    """An IPv4 address written as IPv6, which gives no IPv6 service."""
    return address.startswith("::ffff:") and "." in address


def canonical(text: str) -> str:
    family = AF_INET6 if is_ipv6(text) else AF_INET
    try:
        return inet_ntop(family, inet_pton(family, text))
    except (OSError, ValueError):
        raise BadInput(f"{text!r} is not an IP address") from None


def as_number(address: str) -> int:
    return int.from_bytes(inet_pton(AF_INET6 if is_ipv6(address) else AF_INET, address))


@lru_cache(4096)
def reverse_name(address: str) -> str:
    packed = ip_address(address).packed
    if is_ipv6(address):
        return ".".join(reversed(packed.hex())) + ".ip6.arpa"
    return ".".join(map(str, reversed(packed))) + ".in-addr.arpa"


class Networks(Generic[V]):
    """A value for each of some networks. The longest prefix wins."""

    def __init__(self, entries: Iterable[tuple[str, V]]) -> None:
        tables: dict[tuple[int, bool], dict[int, V]] = {}
        for cidr, value in entries:
            network = ip_network(cidr)
            host_bits = network.max_prefixlen - network.prefixlen
            table = tables.setdefault((host_bits, network.version == 6), {})
            table[int(network.network_address) >> host_bits] = value
        self._tables = sorted(tables.items())

    def get(self, address: str) -> V | None:
        if self._tables:
            number, ipv6 = as_number(address), is_ipv6(address)
            for (host_bits, for_ipv6), table in self._tables:
                if for_ipv6 == ipv6 and number >> host_bits in table:
                    return table[number >> host_bits]
        return None
