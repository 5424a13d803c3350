"""Builds the tree: each new zone gets its servers, delegation, glue, reverse names and AS data."""

import errno
from collections.abc import Mapping, Sequence
from ipaddress import ip_address, ip_network
from itertools import count
from typing import Self

from healthcheck.config.dns import Asn
from healthcheck.demo.background import BackgroundLoop
from healthcheck.demo.dns.server import AuthoritativeServer
from healthcheck.demo.dns.signing import Signer
from healthcheck.demo.dns.zone import Zone
from healthcheck.names import ROOT, child_of, is_within, lineage, parent_of

ROOT_SERVERS = {"a.root-servers": "127.53.0.1", "b.root-servers": "127.53.0.2"}
FIRST_PRIVATE_AS = 64512
Addresses = str | Sequence[str] | None


class Tree:
    """Serves from the moment it is made until it is closed. Names have no final dot."""

    def __init__(self) -> None:
        self.background = BackgroundLoop()
        self.zones: dict[str, Zone] = {}
        self.servers: dict[str, AuthoritativeServer] = {}
        self.hosts: dict[str, list[str]] = {}
        self.port = self._claim_port(ROOT_SERVERS["a.root-servers"])
        self._networks = count(1)
        self._described: set[str] = set()
        self._reverse, self._origins = Zone("arpa"), Zone(Asn().cymru_zone)
        self.root = self.zone(ROOT, ns=ROOT_SERVERS, sign=True)
        for zone in self._reverse, self._origins:
            self._publish(zone, {f"ns.{zone.name}": None})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers.values():
            server.listen(udp=False, tcp=False)
        self.background.close()

    @property
    def hints(self) -> str:
        return "".join(f". 3600 IN NS {name}.\n{name}. 3600 IN A {ip}\n" for name, ip in ROOT_SERVERS.items())

    @property
    def trust_anchor(self) -> str:
        return _ds_records(self.root)

    def zone(
        self,
        name: str,
        records: str = "",
        ns: Sequence[str] | Mapping[str, Addresses] | None = None,
        sign: Signer | bool = False,
        delegate: bool = True,
    ) -> Zone:
        """A healthy zone, by default on two servers of its own. `records` replace its first ones."""
        if ns is None:
            ns = [child_of(name, "ns1"), child_of(name, "ns2")]
        zone = Zone(name)
        if sign:
            zone.sign(Signer() if sign is True else sign)
        self._publish(zone, ns if isinstance(ns, Mapping) else dict.fromkeys(ns), delegate)
        zone.replace(records)
        return zone

    def host(self, name: str, addresses: Addresses = None, asn: int | None = None) -> list[str]:
        """Give a name its addresses, by default a new one in a network and an AS of its own."""
        if name not in self.hosts:
            if addresses is None:
                high, low = divmod(next(self._networks), 256)
                addresses = f"127.{53 + high}.{low}.1"
            self.hosts[name] = [addresses] if isinstance(addresses, str) else list(addresses)
            self.zone_of(name).add(self._address_records(name))
            for address in self.hosts[name]:
                self._describe(address, name, asn)
        return self.hosts[name]

    def server(self, host: str) -> AuthoritativeServer:
        """The name server at an address, or at a host's first. It is started if need be."""
        address = self.hosts[host][0] if host in self.hosts else host
        if address not in self.servers:
            if not ip_address(address).is_loopback:
                raise ValueError(f"{address} is not a loopback address")
            self.servers[address] = AuthoritativeServer(address, self.port, self.background)
            self.servers[address].listen()
        return self.servers[address]

    def servers_of(self, zone: str) -> list[AuthoritativeServer]:
        return [server for server in self.servers.values() if zone in server.zones]

    def zone_of(self, name: str) -> Zone:
        return next(self.zones[ancestor] for ancestor in lineage(name) if ancestor in self.zones)

    def fork(self, zone: str, host: str) -> Zone:
        """A copy of the zone that only this server has, so that the two can differ."""
        twin = self.server(host).zones[zone] = self.zones[zone].copy()
        return twin

    def _claim_port(self, address: str) -> int:
        """Any that is free for both TCP and UDP. Holding it on one address keeps other trees off it."""
        while True:
            server = AuthoritativeServer(address, 0, self.background)
            try:
                server.listen()
            except OSError as error:
                server.listen(udp=False, tcp=False)
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                self.servers[address] = server
                return server.port

    def _publish(self, zone: Zone, ns: Mapping[str, Addresses], delegate: bool = True) -> None:
        name = zone.name
        for top in {lineage(each)[-2] for each in (name, *ns) if name != ROOT} - {name, *self.zones}:
            self.zone(top, ns=[f"ns1.nic.{top}", f"ns2.nic.{top}"], sign=True)
        self.zones[name] = zone
        known = [host for host in self.hosts if is_within(host, name) and self.zone_of(host) is zone]
        zone.add("".join(map(self._address_records, known)))
        for host, addresses in ns.items():
            for address in self.host(host, addresses):
                if address == "::1" or address.startswith("127."):
                    self.server(address).zones[name] = zone
        servers = "".join(f"{zone.origin} NS {host}.\n" for host in ns)
        zone.add(f"@ SOA {next(iter(ns))}. hostmaster 1 14400 3600 1209600 3600\n{servers}")
        if delegate and name != ROOT:
            glue = "".join(self._address_records(host) for host in ns if is_within(host, name))
            self.zone_of(parent_of(name)).add(servers + glue + _ds_records(zone))

    def _address_records(self, host: str) -> str:
        return "".join(f"{host}. {'AAAA' if ':' in ip else 'A'} {ip}\n" for ip in self.hosts[host])

    def _describe(self, address: str, host: str, asn: int | None) -> None:
        """The first host at an address gives it its reverse name and its AS."""
        if address in self._described:
            return
        self._described.add(address)
        ip = ip_address(address)
        asn = asn or FIRST_PRIVATE_AS + len(self._described)
        backwards = ip.reverse_pointer.rsplit(".", 2)[0]
        branch, prefix = ("origin", 24) if ip.version == 4 else ("origin6", 48)
        network = ip_network((ip, prefix), strict=False)
        self._reverse.add(f"{ip.reverse_pointer}. PTR {host}.")
        self._origins.add(f'{backwards}.{branch} TXT "{asn} | {network} | ZZ | demo | 2020-01-01"')


def _ds_records(zone: Zone) -> str:
    keys = zone.signer.entry_keys if zone.signer else []
    return "".join(f"{zone.origin} IN DS {key.ds(zone.name)}\n" for key in keys)
