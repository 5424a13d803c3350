"""The controls of DNS: the root servers ought to answer, with authority and with current signatures."""

import asyncio
import random
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from time import gmtime, monotonic, strftime, time

from msgspec.structs import replace

from healthcheck.cache import Cache
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.exchange import Path
from healthcheck.engine.dns.resolve.session import Session
from healthcheck.engine.dns.resolve.transport import Transport
from healthcheck.engine.dns.wire.dnssec import seconds_between
from healthcheck.engine.dns.wire.query import DNSSEC, DO, Edns, Question
from healthcheck.engine.dns.wire.records import DNSKEY, SOA, Rrsig
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.engine.net.monitor import NEVER, POLL, Control, PathMonitor
from healthcheck.errors import NotMeasured, Unavailable
from healthcheck.model.reason import HostReason, in_words
from healthcheck.names import ROOT

WITNESSES = 4
FRESH = 0.1  # a path that was heard this recently is not in doubt
SUSPICION_SECONDS = 0.25  # for which other domains' replies may clear a path, before a root server is asked


SIGNED_SOA = Question(ROOT, SOA, Edns(flags=DO), keep_truncated=True)
PLAIN_SOA = Question(ROOT, SOA, keep_truncated=True)
ROOT_KEYS = Question(ROOT, DNSKEY, DNSSEC, keep_truncated=True)  # over 1,100 bytes
LARGE_REPLY_SECONDS = 60  # for which that control's outcome holds


class RootControls:
    def __init__(self, transport: Transport, roots: Sequence[str], monitor: PathMonitor) -> None:
        self.roots = roots
        self.signatures: list[Rrsig] = []  # the latest on the root's SOA
        self._transport, self._monitor = transport, monitor
        self._paths = list(transport.paths.values())
        self._controls = {path: Control(monitor, partial(self._test, path)) for path in self._paths}
        self._clock = Control(monitor, self._test_clock)
        self._clock_fault: str | None = None
        self._loses_large: Cache[Path, bool] = Cache(2)
        transport.doubt = self._doubt
        monitor.due_controls.append(self._run_due_controls)

    async def start(self) -> None:
        """Raises Unavailable unless a root server answers and the clock is right. Other tests follow."""
        if not any(self._roots_on(path) for path in self._paths):
            raise Unavailable("no root server is inside the allowed networks: see --hints and --allow")
        probes = [self._fault_of(path) for path in self._paths if not path.tcp]
        faults, tasks = [], list(map(asyncio.create_task, probes))
        try:
            for probe in asyncio.as_completed(tasks):
                if not (fault := await probe):
                    break
                faults.append(fault)
            else:
                telling = [
                    fault
                    for fault in faults
                    if fault not in (HostReason.ROOTS_SILENT, HostReason.ROOTS_NOT_ALLOWED)
                ]
                silent = "no root server answers, so this host's network or firewall is in the way"
                raise Unavailable(in_words(telling[0]) if telling else silent)
        finally:
            for task in tasks:
                task.cancel()
        if fault := await self.clock_fault():
            raise Unavailable(f"{in_words(fault)}; set the clock, and run NTP")
        for path in self._paths:
            if not path.worked:
                self._controls[path].start()
        self._monitor.spawn(self._retest())

    async def survey(self) -> dict[str, str | None]:
        """The reason that each path is down, or None."""
        faults = await asyncio.gather(*map(self._fault_of, self._paths))
        return {path.name: fault for path, fault in zip(self._paths, faults, strict=True)}

    async def clock_fault(self) -> str | None:
        """The reason that the clock must be wrong. The root is signed for two weeks, so small errors pass."""
        for path in self._paths:
            if path.truncates_control and not self.signatures:
                await self._ask(path, Question(ROOT, SOA, DNSSEC))
        now = int(time())
        ahead = min((seconds_between(each.expiration, now) for each in self.signatures), default=0)
        behind = min((seconds_between(now, each.inception) for each in self.signatures), default=0)
        if max(ahead, behind) <= 0:
            return None
        date = strftime("%Y-%m-%d %H:%M UTC", gmtime(now))
        return (HostReason.CLOCK_AHEAD if ahead > 0 else HostReason.CLOCK_BEHIND)(date=date)

    async def confirm(self, address: str) -> None:
        """Call this before blaming silence. Raises NotMeasured if the address's family is out of reach."""
        path, asked = self._transport.paths[is_ipv6(address), False], monotonic() - FRESH
        if not path.down and path.heard < asked:
            await self._controls[path].cover(asked)
        if path.down or path.heard < asked - FRESH:
            raise NotMeasured(path.no_internet)

    async def confirm_large_replies(self, address: str) -> None:
        """Call this before blaming a reply's loss on its size. Raises NotMeasured if the root's go too."""
        path = self._transport.paths[is_ipv6(address), False]

        async def test() -> tuple[bool, float]:
            return bool(self._roots_on(path)) and not await self._ask(path, ROOT_KEYS), LARGE_REPLY_SECONDS

        if await self._loses_large.once(path, test):
            raise NotMeasured(HostReason.LARGE_REPLIES_LOST)

    async def _run_due_controls(self) -> None:
        if self._clock.holds_until < self._monitor.woke:
            await self._clock.cover(self._monitor.woke)
        for path in self._paths:
            if (since := max(path.suspected, path.edns_ignored)) > NEVER and not path.down:
                await self._controls[path].cover(since)

    def _doubt(self, path: Path) -> None:
        control = self._controls[path]
        if not path.down and (monotonic() - path.heard > FRESH or path.suspected > control.holds_until):
            control.start()

    async def _test(self, path: Path) -> float:
        until = monotonic() + SUSPICION_SECONDS
        if path.suspected > NEVER and not path.down and self._monitor.others_at_work:
            while path.suspected > NEVER and self._monitor.others_at_work and monotonic() < until:
                await asyncio.sleep(POLL)
            if path.suspected == NEVER and path.edns_ignored <= self._controls[path].holds_until:
                return path.heard
        began = monotonic()
        fault = await self._fault_of(path)
        if fault == HostReason.ROOTS_NOT_ALLOWED or (
            fault == HostReason.ROOTS_SILENT and path.heard >= began and not path.down
        ):
            fault = None
        if not fault and path.suspected < began:
            path.suspected = NEVER
        if bool(fault) != path.down:
            self._mark(path, fault)
        return began

    def _mark(self, path: Path, fault: str | None) -> None:
        path.down, path.fault = bool(fault), None if fault == HostReason.ROOTS_SILENT else fault
        if fault:
            self._monitor.fail(path.name, path.gap, worked=path.worked)
            if not path.worked and path.heard != NEVER:
                self._monitor.hand_back(path.gap)
            for other in self._paths:
                if other.worked and not other.down:
                    self._controls[other].start()
        else:
            self._monitor.recover(path.name)
        if any(other.worked and not (other.tcp or other.down) for other in self._paths):
            self._monitor.recover("DNS")
        elif fault and path.worked and not path.tcp:
            self._monitor.fail("DNS", fault, worked=True, vital=True)

    async def _test_clock(self) -> float:
        began = monotonic()
        self.signatures = []
        for path in self._paths:
            if path.worked and not self.signatures:
                await self._ask(path, SIGNED_SOA)
        fault = await self.clock_fault()
        if self.signatures and bool(fault) != bool(self._clock_fault):
            self._clock_fault = fault
            if fault:
                self._monitor.fail("clock", fault, worked=True, vital=True)
            else:
                self._monitor.recover("clock")
        return began

    async def _retest(self) -> None:
        while True:
            await self._monitor.until_retest()
            for path in self._paths:
                if path.down:
                    self._controls[path].start()
            if self._clock_fault:
                self._clock.start()

    async def _fault_of(self, path: Path) -> str | None:
        if not self._roots_on(path):
            if not (last := path.responder):
                return HostReason.ROOTS_NOT_ALLOWED
            question = replace(last.inquiry.question, tcp=path.tcp, keep_truncated=True)
            return None if await self._race([(question, last.peer.address)]) else HostReason.ROOTS_SILENT
        reply = await self._ask(path, SIGNED_SOA, PLAIN_SOA)
        if reply and not reply.edns and not _is_impostor(reply):
            reply = await self._ask(path, SIGNED_SOA)
            if reply is None and await self._ask(path, PLAIN_SOA):
                return HostReason.EDNS_DROPPED
        return (
            HostReason.ROOTS_SILENT
            if reply is None
            else HostReason.DNS_INTERCEPTED
            if _is_impostor(reply)
            else None
        )

    def _roots_on(self, path: Path) -> list[str]:
        peers = map(self._transport.peer, self.roots)
        return [peer.address for peer in peers if not peer.refusal and path in (peer.udp, peer.tcp)]

    async def _ask(self, path: Path, *questions: Question) -> Reply | None:
        roots = self._roots_on(path)
        roots = random.sample(roots, min(len(roots), WITNESSES))
        reply = await self._race(
            [(replace(each, tcp=path.tcp), root) for each in questions for root in roots]
        )
        if reply and not _is_impostor(reply):
            path.worked, path.truncates_control = True, reply.tc
            self.signatures = reply.answer.signatures(SOA, ROOT) or self.signatures
        return reply

    async def _race(self, witnesses: list[tuple[Question, str]]) -> Reply | None:
        """A root server's own reply if there is one, or else any."""
        heard: list[Reply] = []

        def genuine(reply: Reply) -> bool:
            if reply.received:
                heard.append(reply)
            return not _is_impostor(reply)

        session = Session(self._transport, Budget(0, len(witnesses)), probe=True)
        with closing(session), suppress(NotMeasured):
            await session.race(witnesses, genuine)
        return heard[-1] if heard else None


def _is_impostor(reply: Reply) -> bool:
    """A root server is authoritative for the root. A resolver that intercepts port 53 is not."""
    return not ((reply.tc and not reply.ra) or (reply.authoritative and reply.answer.of(SOA, ROOT)))
