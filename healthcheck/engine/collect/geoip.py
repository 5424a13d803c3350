"""The `geoip` collector: the AS and the place of each name, mail and web server address."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal

import maxminddb

from healthcheck.engine.collect.collector import Collector, SharedServices
from healthcheck.engine.collect.hosts import web_hosts
from healthcheck.engine.collect.mail.hosts import mail_hosts
from healthcheck.engine.dns.facts.origins import Origins, origins_of, server_origins
from healthcheck.engine.dns.facts.servers import nameservers
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.model.result import Place, Result

MOST_OF_A_KIND = 64
Kind = Literal["nameserver", "mailserver", "webserver"]


class GeoDatabase:
    """A city or country database, in the layout that MaxMind and DB-IP share."""

    def __init__(self, file: str) -> None:
        try:
            self.database = maxminddb.open_database(file)
        except OSError as error:
            raise BadInput(f"setting geoip.file: {file}: {error.strerror}") from None
        except (maxminddb.InvalidDatabaseError, ValueError):
            raise BadInput(f"setting geoip.file: {file} is not an unpacked .mmdb database") from None
        metadata = self.database.metadata()
        if "ASN" in metadata.database_type.upper():
            raise BadInput(
                f"setting geoip.file: {file} holds AS numbers and no places; it belongs in asn.file"
            )
        self._has_ipv6 = metadata.ip_version == 6
        self.locate = lru_cache(10_000)(self._locate)

    def _locate(self, address: str) -> dict[str, Any]:
        """The fields of a Place. The country where a network is only registered is not its place."""
        entry: Any = self.database.get(address) if self._has_ipv6 or not is_ipv6(address) else None
        return {
            "code": _within(entry, "country", "iso_code"),
            "country": _within(entry, "country", "names", "en"),
            "city": _within(entry, "city", "names", "en"),
            "latitude": _within(entry, "location", "latitude"),
            "longitude": _within(entry, "location", "longitude"),
        }


def _within(entry: Any, *path: str) -> Any:
    for key in path:
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry


class GeoipCollector(Collector):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._places = GeoDatabase(self.settings.geoip.file) if self.settings.geoip.file else None

    async def close(self) -> None:
        if self._places:
            self._places.database.close()

    async def collect(self, zone: Zone, result: Result) -> None:
        servers = await _servers(zone)
        origins: Origins = {}
        with _skipping(zone):
            origins |= await zone.get(server_origins)
        with _skipping(zone):
            origins |= await origins_of(zone, {address for _, _, address in servers} - origins.keys())
        places = []
        for kind, name, address in servers:
            where = self._places.locate(address) if self._places else {}
            place = Place(kind, name, address, 6 if is_ipv6(address) else 4, **where)
            if origin := origins.get(address):
                place.asn, place.asname = origin.asns, origin.name
            places.append(place)
        result.geoip = places


async def _servers(zone: Zone) -> list[tuple[Kind, str, str]]:
    """The domain's servers. A kind that cannot be looked up is left out, and the others stay."""
    named, mail, web = zone.get(nameservers), zone.get(mail_hosts), zone.get(web_hosts)
    found: dict[Kind, list[tuple[str, str]]] = {}
    with _skipping(zone):
        found["nameserver"] = list(await named)
    with _skipping(zone):
        found["mailserver"] = [(host.name, address) for host in await mail for address in host.addresses]
    with _skipping(zone):
        found["webserver"] = [
            (name, one) for name, addresses in (await web).items() for one in addresses.known
        ]
    return [
        (kind, name, address)
        for kind, servers in found.items()
        for name, address in list(dict.fromkeys(servers))[:MOST_OF_A_KIND]
    ]


@contextmanager
def _skipping(zone: Zone) -> Iterator[None]:
    try:
        yield
    except NotMeasured as reason:
        zone.skipped.add(str(reason))


COLLECTOR = GeoipCollector
