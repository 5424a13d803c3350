"""The `dns` section: what statistics need beyond the findings."""

from contextlib import suppress

from healthcheck.errors import NotMeasured
from healthcheck.model.dns import Dns, NameServer
from healthcheck.zone.delegation import delegation
from healthcheck.zone.dnssec.state import dnssec_state
from healthcheck.zone.origins import Origins, server_origins
from healthcheck.zone.parent import parent
from healthcheck.zone.servers import all_servers
from healthcheck.zone.status import status
from healthcheck.zone.zone import Zone


async def dns_section(zone: Zone) -> Dns:
    dns = Dns()
    with suppress(NotMeasured):
        dns.parent = (await zone.get(parent)).zone
        dns.status = await zone.get(status)
    with suppress(NotMeasured):
        known = await zone.get(all_servers if dns.status == "served" else delegation)
        origins: Origins = await zone.get(server_origins) if dns.status == "served" else {}
        for name, address in known.servers:
            origin = origins.get(address)
            dns.nameservers.append(NameServer(name, address, origin.asns if origin else None))
        dns.nameservers += [NameServer(name) for name, addresses in known.hosts.items() if not addresses]
    if dns.status == "served":
        dns.dnssec = await dnssec_state(zone)
    return dns
