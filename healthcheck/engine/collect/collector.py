"""What a collector is, and what it has to work with."""

from typing import Any, Literal, TypeVar

from healthcheck.engine.dns.facts.world import World
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.sharing import Visits
from healthcheck.model.result import Result

S = TypeVar("S", bound="Service")


class Kit:
    """One process's services, each made when it is first asked for."""

    def __init__(self, world: World, visits: Visits | None) -> None:
        self.world = world
        self.visits = visits  # None outside a fleet
        self._services: dict[type[Any], Any] = {}

    def get(self, service: type[S]) -> S:
        if service not in self._services:
            self._services[service] = service(self)
        made: S = self._services[service]
        return made

    async def close(self) -> None:
        for service in reversed(self._services.values()):
            await service.close()


class Service:
    """Something that outlives a domain, such as a collector or the HTTP client that several use."""

    def __init__(self, kit: Kit) -> None:
        self.kit = kit
        self.world = kit.world
        self.settings = kit.world.settings

    async def close(self) -> None:
        """Release what it holds."""


class Collector(Service):
    findings: Literal["mailcheck", "webcheck"] | None = None  # where those of its test cases go
    visits_hosts = False  # whether it contacts anything but name servers
    seconds: float = 120  # its deadline, on the domain's clock

    async def collect(self, zone: Zone, result: Result) -> None:
        """Fill in the result's section. If this raises, the collector and its cases are not measured."""
        raise NotImplementedError
