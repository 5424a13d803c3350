"""The one address policy. A zone's data must not be able to steer us to this host or its neighbours."""

from collections.abc import Iterable
from time import time

from healthcheck.engine.net.addresses import Networks
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import HostReason
from healthcheck.names import lineage

# No setting opens these: they are not one host, or the kernel would take them for another address.
_NEVER = ("0.0.0.0/8", "224.0.0.0/4", "255.255.255.255/32", "::/128", "::ffff:0:0/96", "ff00::/8")
# From IANA's special-purpose registries. NAT64 and IPv4-compatible forms lie outside 2000::/3.
_NOT_GLOBAL = (
    "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
    "192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 "
    "2001::/23 2001:db8::/32 2002::/16 3fff::/20"
).split()
_FORBIDDEN = Networks((network, True) for network in _NEVER)
_GLOBAL = Networks([("0.0.0.0/0", True), ("2000::/3", True), *((network, False) for network in _NOT_GLOBAL)])


class Policy:
    def __init__(self, allow: Iterable[str]) -> None:
        self._global = "global" in allow
        self._allowed = Networks((network, True) for network in allow if network != "global")
        self._optouts: list[OptOut] = []
        self._domains: dict[bool, dict[str, OptOut]] = {False: {}, True: {}}
        self._networks = {False: Networks[OptOut](()), True: Networks[OptOut](())}

    def refusal(self, address: str, *, dns: bool = False) -> str | None:
        """The reason that nothing may be sent there, or None. `dns` says that it would be a DNS query."""
        allowed = self._allowed.get(address) or (self._global and _GLOBAL.get(address))
        if not allowed or _FORBIDDEN.get(address):
            return HostReason.NOT_ALLOWED
        optout = self._networks[dns].get(address)
        return HostReason.OPTED_OUT(level=optout.level) if optout else None

    def name_refusal(self, name: str, *, dns: bool = False) -> str | None:
        """The reason that the name may not be visited or, with `dns`, even looked up."""
        if domains := self._domains[dns]:
            for tree in lineage(name):
                if tree in domains:
                    return HostReason.OPTED_OUT(level=domains[tree].level)
        return None

    def obey(self, optouts: Iterable[OptOut]) -> bool:
        """Replace the opt-outs, and say whether that changed anything."""
        current = [optout for optout in optouts if optout.expires is None or optout.expires > time()]
        if current == self._optouts:
            return False
        self._optouts = current
        for dns in False, True:
            binding = [optout for optout in current if not dns or optout.level == "no-contact"]
            self._domains[dns] = {o.target: o for o in binding if o.kind == "domain"}
            self._networks[dns] = Networks((o.target, o) for o in binding if o.kind == "network")
        return True
