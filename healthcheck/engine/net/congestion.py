"""Slowing down as a whole, when this host's own network loses packets.

The sign is an answer that comes only on a later try, which a dead server never gives. From one server it
means a rate limit there, and `pacing.py` slows down for that address. From many at once it means a limit
here. We then go a little below what has been getting through, and rise again while all is calm.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from time import monotonic

from healthcheck.engine.net.monitor import NEVER

log = logging.getLogger(__name__)

WINDOW = 1.0
HEAVY_SHARE = 0.15  # of answers
FEWEST_SERVERS, SERVERS_SHARE = 6, 1 / 3
DUPLICATES_SHARE = 0.25  # of the answers to later tries
RECENT_SECONDS = 5
WORTH_TELLING = 5  # heavy windows
LOCKOUT_SECONDS, LOCKOUT_MEMORY = 60, 600
CUT, RISE = 0.85, 0.05  # the rise grows with each calm window
DEEPEST_CUT = 0.25  # of the rate at first, since some loss does not depend on our speed
CALM_WINDOWS = 30  # after which the limit is lifted
FEWEST_QUERIES, FEWEST_CONNECTIONS = 20, 8
CROWD = 16  # connections at a time, or attempts in a window, that a firewall may count as too many
POLL_SECONDS, LONGEST_BACKLOG = 0.01, 2


class Loss:
    """Counts the answers of one window, and those among them that needed another try."""

    def __init__(self, subject: str, window: float = WINDOW, memory: float = RECENT_SECONDS) -> None:
        self._window, self._memory = window, memory
        self.answers = 0
        self.servers: set[str] = set()  # that answered
        self.duplicates = 0  # each shows that a try was only slow, as on a busy machine
        self.heavy_at = NEVER
        self.calm = 0  # windows in a row
        self._subject, self._heavy_windows = subject, 0
        self._retried: list[str] = []
        self._since = monotonic()

    def heavy_around(self, moment: float) -> bool:
        return self.heavy_at > moment - self._memory

    def recovered(self, address: str, lost_at: float) -> None:
        if lost_at > self.heavy_at:  # or else we have slowed down for it already
            self._retried.append(address)

    def answered(self, address: str, lost_at: float | None) -> None:
        self.answers += 1
        self.servers.add(address)
        if lost_at:
            self.recovered(address, lost_at)

    def end_window(self, now: float) -> float | None:
        """Its answers a second, if it is over. `calm` is then 0 if the loss was heavy."""
        if now - self._since < self._window:
            return None
        widespread = len(set(self._retried)) >= max(FEWEST_SERVERS, len(self.servers) * SERVERS_SHARE)
        only_slow = self.duplicates > len(self._retried) * DUPLICATES_SHARE
        if widespread and not only_slow and len(self._retried) >= self.answers * HEAVY_SHARE:
            self.note_heavy()
        else:
            self.calm += 1
        rate = self.answers / (now - self._since)
        self.answers, self.duplicates, self.servers, self._retried, self._since = 0, 0, set(), [], now
        return rate

    def note_heavy(self) -> None:
        self._heavy_windows += 1
        if self._heavy_windows == WORTH_TELLING:
            log.warning("%s to unrelated servers fail together, so the crawl slows down", self._subject)
        self.heavy_at, self.calm = monotonic(), 0


class Throttle:
    """A limit on all UDP queries together. `rate` is 0 while there is none."""

    def __init__(self) -> None:
        self.loss = Loss("queries")
        self.rate = self._floor = self._tokens = 0.0
        self.backlog: deque[Callable[[], object]] = deque()
        self._rates: deque[float] = deque(maxlen=4)
        self._timer: asyncio.TimerHandle | None = None

    @property
    def overloaded(self) -> bool:
        return len(self.backlog) > self.rate * LONGEST_BACKLOG

    def adjust(self, now: float) -> None:
        if (answered := self.loss.end_window(now)) is None:
            return
        self._rates.append(answered)
        if not self.loss.calm:
            if not self.rate:
                self.rate, self._floor = max(self._rates), max(FEWEST_QUERIES, answered * DEEPEST_CUT)
            self.rate = max(self._floor, CUT * min(self.rate, max(self._rates)))
        else:
            self.rate *= 1 + RISE * self.loss.calm if self.loss.calm < CALM_WINDOWS else 0

    def submit(self, send: Callable[[], object], urgent: bool) -> None:
        """Later tries are urgent: behind a long backlog, the sign of loss would come too late."""
        (self.backlog.appendleft if urgent else self.backlog.append)(send)
        self._keep_releasing()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _keep_releasing(self) -> None:
        if self.backlog and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._release, monotonic())

    def _release(self, since: float) -> None:
        self._timer = None
        self._tokens = self._tokens % 1 + self.rate * min(monotonic() - since, 5 * POLL_SECONDS)
        for _ in range(min(len(self.backlog), int(self._tokens)) if self.rate else len(self.backlog)):
            self.backlog.popleft()()
        self._keep_releasing()


class Sockets:
    """A limit on all connections to web and mail servers together."""

    def __init__(self, most: int) -> None:
        self.loss = Loss("connections")
        self.limit = self._most = most
        self.established = 0
        self._held = self._peak = self._highest = 0
        self._locked_out = NEVER
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._attempts = deque([NEVER], maxlen=CROWD)

    @property
    def crowded(self) -> bool:
        return self.established >= CROWD or self._attempts[0] > monotonic() - WINDOW

    async def acquire(self) -> None:
        self._attempts.append(monotonic())
        if self._held < self.limit and not self._waiters:
            self._held += 1
            return
        self._waiters.append(turn := asyncio.get_running_loop().create_future())
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._held -= 1
        self._admit()

    def connected(self, address: str, lost_at: float | None) -> None:
        self.established += 1
        self._peak, self._highest = max(self._peak, self.established), max(self._highest, self.established)
        self.loss.answered(address, lost_at)
        if self.loss.end_window(monotonic()) is not None:
            if not self.loss.calm:
                self.limit = max(FEWEST_CONNECTIONS, int(CUT * min(self.limit, self._peak)))
            elif monotonic() > self._locked_out + LOCKOUT_MEMORY:
                self.limit = min(self._most, int(self.limit * (1 + RISE * self.loss.calm)) + 1)
            self._peak = self.established

    def disconnected(self) -> None:
        self.established -= 1

    def ran_out(self) -> None:
        """The kernel has no more files, ports or buffers for us."""
        self.loss.note_heavy()
        self.limit = max(FEWEST_CONNECTIONS, min(self.limit, int(CUT * self._held)))

    def locked_out(self) -> None:
        """A port has shut. A firewall that counts unanswered attempts would shut it again at this pace."""
        if self._highest > 2 * FEWEST_CONNECTIONS and monotonic() > self._locked_out + LOCKOUT_SECONDS:
            self.limit = min(self.limit, self._highest // 2)
            self._locked_out, self._highest = monotonic(), 0

    def _admit(self) -> None:
        while self._waiters and self._held < self.limit:
            if not (turn := self._waiters.popleft()).done():
                self._held += 1
                turn.set_result(None)
