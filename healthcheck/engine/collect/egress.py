"""The controls of web and mail ports.

A root name server ought not to accept a connection. If all that we try do, a portal or proxy answers for
every address. Roots are tried only if the crawl itself has not ruled that out: by a connection that was
refused, or by a reply that no portal gives, such as a trusted certificate for the host.

A server that lately accepted one, or is named in the settings, ought to accept another. If
none does, the port is blocked here. With no such server, a block shows only as many servers failing and none
accepting.
"""

import asyncio
import random
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from time import monotonic

from healthcheck.engine.collect.timeouts import Timeouts
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.resolve.resolver import Lookup
from healthcheck.engine.dns.wire.records import AAAA, A
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.engine.net.monitor import NEVER, POLL, RETEST_GAP, Control
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason

WITNESSES = 3
BLOCKED_AFTER = 5  # addresses that failed, with none accepting in between
CONTROL_SECONDS, PROXY_SECONDS = 3, 0.5  # a proxy is near, so it accepts quickly
GRACE_SECONDS, FIRST_GRACE_SECONDS = 1, 10  # for other domains to show that a port is open
PROXY_GRACE_SECONDS = 2  # for other connections to rule out a proxy


@dataclass(slots=True)
class Attempt:
    """An attempt to connect. It is `genuine` once the server is known to be the one that answered."""

    began: float
    accepted: float = inf
    genuine: bool = False


class Egress:
    """This host's way out on one address family and port."""

    def __init__(self, network: Network, timeout: Timeouts, ipv6: bool, port: int) -> None:
        self.family, self.port = "IPv6" if ipv6 else "IPv4", port
        self.name = f"port {port} over {self.family}"
        self.unproven = HostReason.PORT_UNPROVEN(port=port, family=self.family)
        self.fault: str | None = None
        self.intercepted = False
        self.used = NEVER  # when a connection was last accepted
        self.is_smtp = port == network.settings.smtp.port
        self.is_https = port == network.settings.web.https_port
        self.settings, self.timeout = network.settings, timeout
        self._network, self._monitor = network, network.monitor
        self._ipv6 = ipv6
        self._witnesses: dict[str, None] = {}  # the latest addresses that accepted
        self._failed: set[str] = set()  # addresses, since then
        self._open_at = self._tried = NEVER
        self._under_way = 0
        self._silent = False
        self._control = Control(network.monitor, self._test)
        self._retests = Control(network.monitor, self._retest)
        self._unchecked: deque[Attempt] = deque()  # those that a proxy may have accepted, oldest first
        self.proxy_control = Control(network.monitor, self._rule_out_proxy)

    @contextmanager
    def attempt(self, address: str) -> Iterator[Attempt]:
        """Record an attempt to connect. While a block costs each one a timeout, only a few are made."""
        began = monotonic()
        if self.fault and (self.intercepted or (self._silent and began < self._tried + RETEST_GAP)):
            raise NotMeasured(self.fault)
        self._tried = began
        self._under_way += 1
        try:
            yield (attempt := Attempt(began))
        except ConnectionRefusedError:
            self.no_proxy_at(began)
            raise
        finally:
            self._under_way -= 1
        attempt.accepted = monotonic()
        self._unchecked.append(attempt)
        self.proxy_control.start()  # a portal may be gone by the time that the domain ends
        self.got_through(address, began)

    def got_through(self, address: str, began: float) -> None:
        self.used = monotonic()
        self._witnesses.pop(address, None)
        self._witnesses[address] = None
        if len(self._witnesses) > WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        self._opened(began)

    def no_proxy_at(self, moment: float) -> None:
        """The connections until then were not a proxy's, unless it came and went within the grace."""
        while self._unchecked and (self._unchecked[0].accepted <= moment or self._unchecked[0].genuine):
            self._unchecked.popleft()

    async def is_open(self, address: str, *, silent: bool) -> bool | None:
        """Ask this before blaming the address for a failure. None means that there is no way to tell."""
        self._silent = silent
        if self.fault:
            return False
        asked = monotonic()
        self._failed.add(address)
        await self._control.cover(asked)
        return self._open_at >= asked or (False if self.fault or self._witnesses else None)

    async def test_for_proxy(self) -> None:
        roots = self._allowed(self._network.root_controls.roots)
        intercepted = bool(roots)
        for root in random.sample(roots, min(len(roots), WITNESSES)):
            intercepted = intercepted and await self._accepts(root, PROXY_SECONDS)
        if intercepted != self.intercepted:
            self.intercepted = intercepted
            self._mark(
                HostReason.PORT_INTERCEPTED(port=self.port, family=self.family) if intercepted else None
            )

    async def test_controls(self) -> bool | None:
        """Whether any server that ought to accept does. None means that there are too few to tell."""
        witnesses = self._allowed(self._witnesses)
        if await self._any_accepts(witnesses) or await self._any_accepts(
            named := list((await self.named_controls()).values())
        ):
            return True
        return False if named or len(witnesses) >= WITNESSES else None

    async def _rule_out_proxy(self) -> float:
        began = monotonic()
        while self._unchecked and (oldest := self._unchecked[0].accepted) <= began:
            if (now := monotonic()) < oldest + PROXY_GRACE_SECONDS and self._monitor.others_at_work:
                await asyncio.sleep(POLL)
            else:
                await self.test_for_proxy()
                self.no_proxy_at(began := now)
        return began

    async def _test(self) -> float:
        began = monotonic()
        await self._let_others_try(began)
        if self._open_at > began:
            return self._open_at
        began = monotonic()
        outcome = await self.test_controls()
        blocked = outcome is False or len(self._failed) >= BLOCKED_AFTER
        if blocked and self._open_at < began and not self.fault:
            if (
                self._control.holds_until > NEVER and not self._witnesses
            ):  # some were blamed for want of a control
                self._monitor.hand_back(self.unproven)
            self._mark(self.block)
        return monotonic() if self.fault else max(began, self._open_at)

    @property
    def block(self) -> str:
        """The reason to give if nothing gets through."""
        blocked = HostReason.PORT_BLOCKED(port=self.port, family=self.family)
        return self.unproven if self.used == NEVER else blocked

    async def _let_others_try(self, began: float) -> None:
        first = self._control.holds_until == NEVER
        while self._open_at <= began and not self.fault:
            await asyncio.sleep(POLL)
            waited, company = monotonic() - began, self._under_way or self._monitor.others_at_work
            if self._witnesses:
                grace = GRACE_SECONDS if self._monitor.others_at_work else 0
            elif company and first and len(self._failed) < BLOCKED_AFTER:
                grace = FIRST_GRACE_SECONDS
            else:
                grace = GRACE_SECONDS if company or self.is_smtp else 0
            if waited >= grace:
                return

    def _opened(self, began: float) -> None:
        self._open_at = max(self._open_at, began)
        self._failed.clear()
        if self.fault and not self.intercepted:
            self._mark(None)

    def _mark(self, fault: str | None) -> None:
        self.fault = fault
        if fault:
            self._retests.start()
            self._monitor.fail(self, fault, worked=self.used > NEVER)
        else:
            self._monitor.recover(self)

    async def _retest(self) -> float:
        while self.fault:
            await self._monitor.until_retest()
            await (self.test_for_proxy() if self.intercepted else self.test_controls())
        return monotonic()

    async def named_controls(self) -> dict[str, str]:
        """An allowed address for each of the controls in the settings that has one."""
        net, web, addresses = self.settings.net, self.settings.web, dict[str, str]()
        web_controls = net.web_controls if self.port in (web.http_port, web.https_port) else ()
        for name in net.smtp_controls if self.is_smtp else web_controls:
            if not self._network.policy.name_refusal(name):
                with suppress(NotMeasured, TimeoutError):
                    async with self.timeout(CONTROL_SECONDS):
                        answer = await self._network.resolver.lookup(Lookup(name, AAAA if self._ipv6 else A))
                    if allowed := self._allowed(record.address for record in answer.records):
                        addresses[name] = allowed[0]
        return addresses

    def _allowed(self, addresses: Iterable[str]) -> list[str]:
        refusal = self._network.policy.refusal
        return [address for address in addresses if is_ipv6(address) == self._ipv6 and not refusal(address)]

    async def _any_accepts(self, addresses: list[str]) -> bool:
        began, seconds = monotonic(), min(CONTROL_SECONDS, self.settings.web.timeout)
        for address in reversed(addresses):
            if await self._accepts(address, seconds):
                self._opened(monotonic())
            if self._open_at >= began:
                return True
        return False

    async def _accepts(self, address: str, seconds: float) -> bool:
        try:
            async with self.timeout(seconds):
                connect = asyncio.get_running_loop().create_connection
                transport, _ = await connect(asyncio.Protocol, address, self.port)
        except (OSError, NotMeasured):
            return False
        transport.abort()
        return True


class Egresses:
    """The ports in use. No result is let out before each has had a proxy ruled out since its use."""

    def __init__(self, network: Network, timeout: Timeouts) -> None:
        self._network, self._timeout = network, timeout
        self._all: dict[tuple[bool, int], Egress] = {}
        self._first_tests: dict[Egress, asyncio.Task[None]] = {}
        network.monitor.due_controls.append(self._run_due_controls)

    async def get(self, ipv6: bool, port: int) -> Egress:
        if (egress := self._all.get((ipv6, port))) is None:
            egress = self._all[ipv6, port] = Egress(self._network, self._timeout, ipv6, port)
            self._first_tests[egress] = self._network.monitor.spawn(egress.test_for_proxy())
        if not (test := self._first_tests[egress]).done():
            await asyncio.shield(test)
        return egress

    def vouch(self, egress: Egress, attempt: Attempt) -> None:
        """A portal that holds one port may pass for a site on another, so then only the roots can tell."""
        if not any(other.intercepted for other in self._all.values()):
            attempt.genuine = True
            egress.no_proxy_at(attempt.began)

    async def _run_due_controls(self) -> None:
        for egress, used in [(egress, egress.used) for egress in self._all.values()]:
            await egress.proxy_control.cover(used)
