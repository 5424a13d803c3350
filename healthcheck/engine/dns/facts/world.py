"""What the domains of one process share: the way out, routes, and what does not depend on the domain."""

from typing import Any

from healthcheck.cache import Cache
from healthcheck.config import Settings
from healthcheck.engine.dns.facts.origin_files import open_origins
from healthcheck.engine.dns.resolve.hints import read_hints
from healthcheck.engine.dns.resolve.reach import Reach
from healthcheck.engine.dns.resolve.resolver import Cut, Resolver
from healthcheck.engine.dns.resolve.transport import Transport
from healthcheck.engine.net.pacing import Pacer
from healthcheck.engine.net.policy import Policy
from healthcheck.engine.net.sharing import Quota
from healthcheck.engine.net.watch import Watch
from healthcheck.model.optout import OptOut
from healthcheck.names import ROOT


class World:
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
        self.watch = Watch(settings.net.patience, self.forget, lambda: self.transport.strained)
        self.reach = Reach(self.transport, roots, self.watch)

    def obey(self, optouts: list[OptOut]) -> None:
        if self.policy.obey(optouts):
            self.transport.policy_changed()
            self.forget()

    def forget(self) -> None:
        """What was learnt holds only for what we could reach at the time."""
        self.resolver.clear()
        self.shared.clear()

    def close(self) -> None:
        self.watch.close()
        self.pacer.close()
        self.transport.close()
