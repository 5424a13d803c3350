"""The network as all domains of a process use it: policy, pacing, transport, resolver and caches."""

from typing import Any

from healthcheck.cache import Cache
from healthcheck.config import Settings
from healthcheck.engine.dns.facts.origin_files import open_origins
from healthcheck.engine.dns.resolve.hints import read_hints
from healthcheck.engine.dns.resolve.resolver import Cut, Resolver
from healthcheck.engine.dns.resolve.root_controls import RootControls
from healthcheck.engine.dns.resolve.transport import Transport
from healthcheck.engine.net.monitor import PathMonitor
from healthcheck.engine.net.pacing import Pacer
from healthcheck.engine.net.policy import Policy
from healthcheck.engine.net.sharing import Quota
from healthcheck.model.optout import OptOut
from healthcheck.names import ROOT


class Network:
    def __init__(self, settings: Settings, quota: Quota | None = None) -> None:
        self.settings = settings
        self.hints = read_hints(settings.dns.hints)
        self.origins = open_origins(settings.asn.file) if settings.asn.file else None
        self.policy = Policy(settings.net.allow)
        self.pacer = Pacer(settings.net, quota)
        self.transport = Transport(settings.dns, self.policy, self.pacer)
        self.resolver = Resolver(Cut(ROOT, self.hints), self.transport, self.policy, settings)
        self.shared: Cache[tuple[Any, Any], Any] = Cache(settings.dns.cache_size)
        roots = [address for addresses in self.hints.values() for address in addresses]
        self.monitor = PathMonitor(settings.net.patience, self.forget, lambda: self.transport.strained)
        self.root_controls = RootControls(self.transport, roots, self.monitor)

    def obey(self, optouts: list[OptOut]) -> None:
        if self.policy.obey(optouts):
            self.transport.policy_changed()
            self.forget()

    def forget(self) -> None:
        """Empty the caches, which hold only for what we could reach at the time."""
        self.resolver.clear()
        self.shared.clear()

    def close(self) -> None:
        self.monitor.close()
        self.pacer.close()
        self.transport.close()
