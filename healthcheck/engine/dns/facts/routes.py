"""The routes to servers, judged by the validated prefixes in `rpki.file`."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from healthcheck.engine.dns.facts.origins import Origins, origins_of
from healthcheck.engine.dns.facts.rpki_file import ValidatedPrefixes, current_prefixes
from healthcheck.engine.dns.facts.servers import all_servers
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.addresses import is_mapped
from healthcheck.errors import NotMeasured
from healthcheck.model.routes import Route, RouteReason, Routes

MOST_SERVERS = 64
KEPT_SECONDS = 60  # until the file is looked at again


async def has_rpki(zone: Zone) -> bool:
    return bool(zone.network.settings.rpki.file)


async def server_routes(zone: Zone) -> Routes | None:
    known = await zone.get(all_servers)
    return await routes_to(zone, known.servers, known.gap)


async def routes_to(zone: Zone, servers: Iterable[tuple[str, str]], gap: str | None) -> Routes | None:
    """The routes to each name and address, or None without the file. `gap` says why some are missing."""
    if not await has_rpki(zone):
        return None
    prefixes = await zone.share(_prefixes, None)
    if isinstance(prefixes, str):
        return Routes(unmeasured=prefixes)
    listed = [(host, address) for host, address in servers if not is_mapped(address)][:MOST_SERVERS]
    routes = Routes(unmeasured=gap)
    origins: Origins = {}
    with suppress(NotMeasured):
        origins = await origins_of(zone, [address for _, address in listed])
    for host, address in listed:
        if (origin := origins.get(address)) is None:
            routes.unmeasured = RouteReason.NO_ORIGIN
            continue
        for asn in origin.asns:
            if zone.network.origins:  # a file's blocks merge and split the routes
                validity = prefixes.origin_validity(address, origin.prefix, asn)
            else:
                validity = prefixes.validity(origin.prefix, asn)
            routes.announced.append(Route(host, address, origin.prefix, asn, validity))
    return routes


async def _prefixes(zone: Zone, _: None) -> tuple[ValidatedPrefixes | str, float]:
    """Or the reason that there are none. Reading takes seconds, in which the event loop must go on."""
    try:
        return await asyncio.to_thread(current_prefixes, zone.network.settings.rpki), KEPT_SECONDS
    except NotMeasured as reason:
        return str(reason), KEPT_SECONDS
