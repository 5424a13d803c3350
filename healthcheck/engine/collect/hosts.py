"""The addresses of the hosts that we visit."""

from typing import NamedTuple

from healthcheck.engine.dns.facts.lookups import lookup_addresses
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.web_reasons import HttpReason
from healthcheck.names import MAX_NAME, child_of


class Addresses(NamedTuple):
    """A host's addresses by family. None is a lookup that failed."""

    ipv4: tuple[str, ...] | None
    ipv6: tuple[str, ...] | None
    failure: str = HttpReason.LOOKUP_FAILED

    @property
    def known(self) -> tuple[str, ...]:
        return (self.ipv4 or ()) + (self.ipv6 or ())

    @property
    def absent(self) -> bool:
        return self.ipv4 == self.ipv6 == ()


async def addresses_of(zone: Zone, host: str) -> Addresses:
    try:
        answers = await lookup_addresses(zone, host)
    except NotMeasured as reason:
        return Addresses(None, None, str(reason))
    ipv4, ipv6 = (None if one.failed else tuple(sorted(r.address for r in one.records)) for one in answers)
    return Addresses(ipv4, ipv6)


def web_names(domain: str) -> list[str]:
    www = child_of(domain, "www")
    return [domain] if domain.startswith("www.") or len(www) > MAX_NAME else [www, domain]


async def web_hosts(zone: Zone) -> dict[str, Addresses]:
    """The addresses of `www.` and then the apex, without a name that is known to have none (a fact)."""
    found = await zone.each(web_names(zone.name), lambda name: None, lambda name: addresses_of(zone, name))
    return {name: addresses for name, addresses in found.items() if not addresses.absent}
