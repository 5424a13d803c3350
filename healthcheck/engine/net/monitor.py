"""Keeps this host's own trouble out of the results, for every protocol.

A path is this host's way out on one address family and port. What a server seems to do is that server's
doing only if the path was sound at the time, and a control shows whether it was: a server that ought to
answer, or one that ought not to. Other domains' traffic usually shows the same for free. `root_controls.py`
tests DNS and the clock, `egress.py` tests web and mail ports, and both report here:

    what is found                     domains in flight   new domains
    a path that never worked          go on               go on, with that part not measured
    a path that worked, and fails     are handed back     wait for `net.patience`, then as above
    no DNS at all, or a wrong clock   are handed back     wait; a scan ends after `net.patience`
    the process was frozen            are handed back     go on

No result leaves `examining` until the controls that are due have run. Loss that only slows us is the subject
of `congestion.py`.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from math import inf
from time import monotonic, process_time, time
from typing import Any, NamedTuple, NoReturn

from healthcheck import doubt
from healthcheck.errors import NetworkLost, Unavailable
from healthcheck.model.reason import HostReason, in_words

log = logging.getLogger(__name__)

NEVER = -inf
POLL, HEARTBEAT = 0.05, 0.5
FROZEN_SECONDS = 5
PAUSES_SHARE = 0.1  # of a long crawl, while paths keep failing
SLOWEST_CPU = 8  # seconds that a busy machine may take to give us one of CPU
SOONEST_RETEST, RETEST_GAP = 1, 30  # seconds between tests of a path that is down
RETEST_SHARE = 0.25  # of a pause so far, since the tests themselves may keep a cap on connections full


class Trouble(NamedTuple):
    cause: str
    since: float
    paused_until: float


class PathMonitor:
    """Which paths are down, each with a coded reason. `forget` is called when caches may be wrong."""

    def __init__(self, patience: float, forget: Callable[[], None], strained: Callable[[], bool]) -> None:
        self.due_controls: list[Callable[[], Awaitable[None]]] = []  # each runs its controls that are due
        self.woke = NEVER  # when a freeze or a step of the clock was last noticed
        self._patience, self._forget, self._strained = patience, forget, strained
        self._troubles: dict[object, Trouble] = {}
        self._resumed = monotonic()
        self._pause_ends = self._resumed + patience  # what a pause leaves unused goes to the next
        self._outages, self._latest_cause = 0, ""
        self._examined = self._waiting = 0
        self._clocks = monotonic(), time(), process_time()
        self._tasks: set[asyncio.Task[Any]] = set()
        self.spawn(self._beat())

    @property
    def outages(self) -> int:
        """The number of times that our own trouble has spoilt the work in flight."""
        self._notice_freeze()
        return self._outages

    @property
    def cause(self) -> str | None:
        """The reason that new domains wait, if they do."""
        trouble = max(self._troubles.values(), key=lambda each: each.paused_until, default=None)
        return trouble.cause if trouble and trouble.paused_until > monotonic() else None

    @property
    def others_at_work(self) -> bool:
        """Whether some domain is doing more than wait for a control."""
        return self._examined > self._waiting

    def gaps(self) -> list[str]:
        """The reasons for what this host cannot measure."""
        return [] if self.cause else [trouble.cause for trouble in self._troubles.values()]

    async def ready(self) -> None:
        """Wait until this process can take on another domain."""
        while self.cause or self._strained():
            await asyncio.sleep(POLL)

    @asynccontextmanager
    async def examining(self) -> AsyncIterator[None]:
        """Guard the work on one domain. Raises NetworkLost if our own trouble may have touched it."""
        self._examined += 1
        try:
            async with self.on_sound_paths(lambda cause: NetworkLost(in_words(cause))):
                yield
        finally:
            self._examined -= 1

    @asynccontextmanager
    async def on_sound_paths(self, error: Callable[[str], Exception]) -> AsyncIterator[None]:
        """Raises `error` with the cause, unless every path stayed as it was throughout the block."""
        outages = self.outages
        yield
        for run_controls in self.due_controls:
            if outages == self.outages:
                await run_controls()
        if outages != self.outages:
            raise error(self._latest_cause)

    async def give_up(self) -> NoReturn:
        """Raises Unavailable once trouble that leaves nothing to measure has outlasted `net.patience`."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            for cause, since, paused_until in self._troubles.values():
                if paused_until == inf and monotonic() > max(since, self.woke) + self._patience:
                    raise Unavailable(
                        f"{in_words(cause)}; we waited {self._patience:g} seconds (net.patience)"
                    )

    def fail(self, path: object, cause: str, *, worked: bool, vital: bool = False) -> None:
        now = monotonic()
        if worked:
            if not self.cause:
                left = self._pause_ends - self._resumed + (now - self._resumed) * PAUSES_SHARE
                self._pause_ends = self._resumed = now + min(self._patience, left)
                log.warning("%s; the crawl pauses", in_words(cause))
            self.hand_back(cause)
        self._troubles[path] = Trouble(cause, now, inf if vital else self._pause_ends if worked else now)

    def recover(self, path: object) -> None:
        paused = self.cause
        if self._troubles.pop(path, None):
            self._forget()
            if paused and not self.cause:
                self._resumed = min(monotonic(), self._pause_ends)
                log.warning("the trouble has passed; the crawl goes on")
                self.hand_back(paused)

    def hand_back(self, cause: str) -> None:
        self._outages += 1
        self._latest_cause = cause
        self._forget()

    async def until_retest(self) -> None:
        """Wait until a path that is down is worth testing again."""
        began = monotonic()
        while (now := monotonic()) < began + RETEST_GAP:
            paused = [began - each.since for each in self._troubles.values() if each.paused_until > now]
            if paused and now > began + max(SOONEST_RETEST, RETEST_SHARE * min(paused)):
                return
            await asyncio.sleep(HEARTBEAT)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Begin work that belongs to no domain, and ends with the monitor."""
        with doubt.within(None):
            task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT)
            self._notice_freeze()

    def _notice_freeze(self) -> None:
        """A stopped process sees time pass without CPU. On a suspended machine only the date moves."""
        now, (steady, date, cpu) = monotonic(), self._clocks
        if now - steady < HEARTBEAT / 2 and abs(time() - date) < FROZEN_SECONDS:
            return
        self._clocks = _, new_date, new_cpu = now, time(), process_time()
        idle, step = now - steady - SLOWEST_CPU * (new_cpu - cpu), abs(new_date - date - (now - steady))
        if max(idle, step) > FROZEN_SECONDS:
            cause = HostReason.FROZEN(seconds=round(max(now - steady, step)))
            if self._examined:
                log.warning("%s; the domains in flight are examined again", in_words(cause))
            self.woke = now
            self.hand_back(cause)


class Control:
    """A test that all who wait for it share. It gives the moment up to which its outcome holds."""

    def __init__(self, monitor: PathMonitor, test: Callable[[], Awaitable[float]]) -> None:
        self.holds_until = NEVER
        self._monitor, self._test = monitor, test
        self._task: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task = self._monitor.spawn(self._run())
        return self._task

    async def cover(self, moment: float) -> None:
        """Wait for an outcome that holds for the moment."""
        while self.holds_until < moment:
            with self._monitor.waiting():
                await asyncio.shield(self.start())

    async def _run(self) -> None:
        self.holds_until = await self._test()
