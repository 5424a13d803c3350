"""The base classes of collectors and of the services that they share."""

from typing import Any, Literal, TypeVar

from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.sharing import Visits
from healthcheck.model.operators import known_operators, use_own_file
from healthcheck.model.result import Result

S = TypeVar("S", bound="Service")


class SharedServices:
    """One process's services, each made when it is first asked for."""

    def __init__(self, network: Network, visits: Visits | None) -> None:
        use_own_file(network.settings.operators.file)
        known_operators()  # so that a wrong file stops the crawl, and not each domain
        self.network = network
        self.visits = visits  # None outside a fleet
        self._made: dict[type[Any], Any] = {}

    def get(self, service: type[S]) -> S:
        if service not in self._made:
            self._made[service] = service(self)
        made: S = self._made[service]
        return made

    async def close(self) -> None:
        for service in reversed(self._made.values()):
            await service.close()


class Service:
    """Something that outlives a domain, such as a collector or the HTTP client that several use."""

    def __init__(self, services: SharedServices) -> None:
        self.services = services
        self.network = services.network
        self.settings = services.network.settings

    async def close(self) -> None:
        """Release what it holds."""


class Collector(Service):
    """Fills in one part of a result. The module of a collector's name has its class as `COLLECTOR`."""

    findings: Literal["dnscheck", "mailcheck", "webcheck"] | None = None  # where those of its test cases go
    visits_hosts = False  # whether it contacts anything but name servers
    needs_served_domain = True  # whether it is left out where no name server works
    seconds: float = 120  # its deadline, on the domain's clock

    async def collect(self, zone: Zone, result: Result) -> None:
        """Fill in the result's section. If this raises, the collector and its cases are not measured."""
        raise NotImplementedError
