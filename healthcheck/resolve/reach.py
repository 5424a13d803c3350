"""Whether this host gets through at all, on each address family and transport."""

import asyncio
import logging
import random
from collections.abc import Callable, Coroutine, Sequence
from contextlib import closing, suppress
from time import monotonic

from msgspec.structs import replace

from healthcheck.errors import NotMeasured, Unavailable
from healthcheck.names import ROOT
from healthcheck.net.addresses import is_ipv6
from healthcheck.resolve.budget import Budget
from healthcheck.resolve.exchange import NEVER, Path
from healthcheck.resolve.session import Session
from healthcheck.resolve.transport import TICK, Transport
from healthcheck.wire.query import Question
from healthcheck.wire.records import SOA
from healthcheck.wire.reply import Reply

log = logging.getLogger(__name__)

WITNESSES = 4
FRESH = 0.1  # a path that was heard this recently is not in doubt
RETRY_PAUSED, RETRY_GAP = 1, 30  # seconds between probes of a path that is down


class Reach:
    """`outages` grows each time that a working path fails: what was in flight then proves nothing."""

    def __init__(self, transport: Transport, roots: Sequence[str], changed: Callable[[], None]) -> None:
        self.outages = 0
        self._transport = transport
        self._roots = roots
        self._changed = changed
        self._paths = list(transport.paths.values())
        self._probes: dict[Path, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._open = asyncio.Event()
        self._open.set()
        transport.doubt = self._doubt

    async def start(self) -> None:
        """Raises Unavailable unless a root server itself answers. The other paths are tested meanwhile."""
        if not any(self._witnesses(path) for path in self._paths):
            raise Unavailable("no root server is inside the allowed networks: see --hints and --allow")
        probes = {asyncio.create_task(self._ask_around(path)): path for path in self._paths if not path.tcp}
        try:
            for probe in asyncio.as_completed(probes):
                if reply := await probe:
                    break
            else:
                raise Unavailable("no root server answers, so this host's network or firewall is in the way")
        finally:
            for task in probes:
                task.cancel()
        if _is_impostor(reply):
            raise Unavailable("something on the path answers DNS queries in place of the root servers")
        self._spawn(self._watch_gaps())

    async def survey(self) -> dict[str, str | None]:
        """What is wrong with each path, or None."""
        replies = await asyncio.gather(*map(self._ask_around, self._paths))
        return {path.name: self._fault(path, reply) for path, reply in zip(self._paths, replies, strict=True)}

    def gaps(self) -> list[str]:
        return [path.gap for path in self._paths if path.down] if self._open.is_set() else []

    async def ready(self) -> None:
        while not self._open.is_set() or self._transport.strained:
            await self._open.wait()
            await asyncio.sleep(TICK)

    async def confirm(self, address: str) -> None:
        """Call this before blaming silence. Raises NotMeasured if the address's family is out of reach."""
        path = self._transport.paths[is_ipv6(address), False]
        asked = monotonic()
        self._doubt(path)
        if path in self._probes:
            await asyncio.shield(self._probes[path])
        if path.heard < asked - FRESH:
            raise NotMeasured(f"this host cannot reach the internet over {path.name.split()[0]}")

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _fault(self, path: Path, reply: Reply | None) -> str | None:
        if reply:
            return (
                "something on the path answers in place of the root servers" if _is_impostor(reply) else None
            )
        return "no root server answers" if self._witnesses(path) else "no root server has an allowed address"

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _witnesses(self, path: Path) -> list[tuple[Question, str]]:
        peers = map(self._transport.peer, self._roots)
        roots = [peer.address for peer in peers if not peer.refusal and path in (peer.udp, peer.tcp)]
        question = Question(ROOT, SOA, tcp=path.tcp, keep_truncated=True)
        witnesses = [(question, address) for address in random.sample(roots, min(len(roots), WITNESSES))]
        if not roots and (last := path.responder):
            witnesses.append(
                (replace(last.inquiry.question, tcp=path.tcp, keep_truncated=True), last.peer.address)
            )
        return witnesses

    async def _ask_around(self, path: Path) -> Reply | None:
        """A root server's own reply if there is one, or else any."""
        heard: list[Reply] = []

        def genuine(reply: Reply) -> bool:
            if reply.received:
                heard.append(reply)
            return not _is_impostor(reply)

        session = Session(self._transport, Budget(0, WITNESSES), probe=True)
        with closing(session), suppress(NotMeasured):
            await session.race(self._witnesses(path), genuine)
        return heard[-1] if heard else None

    def _doubt(self, path: Path) -> None:
        if not path.down and path not in self._probes and monotonic() - path.heard > FRESH:
            self._probes[path] = self._spawn(self._test(path))

    async def _test(self, path: Path) -> None:
        began = monotonic()
        try:
            if self._witnesses(path) and not await self._ask_around(path) and path.heard < began:
                path.down = True
                if path.heard != NEVER and self._open.is_set():
                    self.outages += 1
                    self._open.clear()
                    self._changed()
                    self._spawn(self._wait_for_network())
        finally:
            del self._probes[path]

    async def _retest(self, paths: list[Path]) -> None:
        replies = await asyncio.gather(*map(self._ask_around, paths))
        for path, reply in zip(paths, replies, strict=True):
            down = reply is None and bool(self._witnesses(path))
            if path.down != down:
                path.down = down
                self._changed()

    async def _wait_for_network(self) -> None:
        log.warning("the network is out of reach; the crawl pauses")
        worked = [path for path in self._paths if path.heard != NEVER]
        await self._retest(worked)
        while all(path.down for path in worked if not path.tcp):
            await asyncio.sleep(RETRY_PAUSED)
            await self._retest(worked)
        await self._retest([path for path in worked if path.down])  # paths seldom come back together
        log.warning("the network is back; the crawl goes on")
        self.outages += 1
        self._changed()
        self._open.set()

    async def _watch_gaps(self) -> None:
        for path in self._paths:
            self._doubt(path)
        while True:
            await asyncio.sleep(RETRY_GAP)
            await self._retest([path for path in self._paths if path.down])


def _is_impostor(reply: Reply) -> bool:
    """A root server is authoritative for the root. A resolver that intercepts port 53 is not."""
    return not (reply.tc or (reply.authoritative and reply.answer.of(SOA, ROOT)))
