"""Pacing: the rate at which each address is asked."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from time import monotonic

from healthcheck.cache import Cache
from healthcheck.config.dns import Net
from healthcheck.engine.net.addresses import Networks
from healthcheck.engine.net.sharing import Demand, Quota

CATCH_UP_SECONDS = 0.3  # for which a busy event loop may stall, and lose nothing of the rate
SECOND = 1.01  # a query leaves a little after it is granted
POLL_SECONDS = 0.01
SLOWEST = 1 / 16  # of the configured rate
LOSS_WINDOW, LOSS_SHARE, LOSS_COUNT = 1.0, 0.15, 5
LIMITING_SECONDS = 30


class Pace:
    """One address's rate, which halves while it drops or truncates replies, and then creeps back."""

    __slots__ = ("_limited", "_lost", "_share", "_since", "answered", "ceiling")

    def __init__(self, ceiling: float) -> None:
        self.ceiling = ceiling  # 0 is no limit
        self.answered = self._lost = 0
        self._share = 1.0
        self._since = monotonic()
        self._limited = float("-inf")

    @property
    def limiting(self) -> bool:
        """Whether the server seems to be rate-limiting us."""
        return monotonic() - self._limited < LIMITING_SECONDS

    @property
    def rate(self) -> float:
        calm_seconds = monotonic() - self._limited
        return self.ceiling * min(1, self._share + calm_seconds / LIMITING_SECONDS)

    def lost(self) -> None:
        """A reply came only on a later try, or was truncated without need. A dead server gives neither."""
        now = monotonic()
        if now - self._since > LOSS_WINDOW * 5:
            self._since, self.answered, self._lost = now, 0, 0
        self._lost += 1
        if self._lost >= max(LOSS_COUNT, self.answered * LOSS_SHARE):
            self.slow_down()

    def slow_down(self) -> None:
        now = monotonic()
        if now - self._limited > LOSS_WINDOW:
            share = min(1, self._share + (now - self._limited) / LIMITING_SECONDS)
            self._share = max(SLOWEST, share / 2)
            self._limited, self._since, self.answered, self._lost = now, now, 0, 0


class Allowance:
    """A token bucket that spreads an address's queries out, and a log that holds every second to the rate."""

    __slots__ = ("_full_at", "_granted")

    def __init__(self) -> None:
        self._full_at = 0.0
        self._granted: deque[float] = deque()

    def take(self, demand: Demand, now: float) -> int:
        while self._granted and self._granted[0] <= now - SECOND:
            self._granted.popleft()
        owed = max(0, self._full_at - now)
        tokens = max(1, demand.rate * CATCH_UP_SECONDS) - owed * demand.rate
        count = max(0, int(min(demand.waiting, tokens, max(1, demand.rate) - len(self._granted))))
        self._full_at = now + owed + count / demand.rate
        self._granted.extend([now] * count)
        return count

    def note_sent(self, count: int) -> None:
        """The latest grants leave in the loop's next round, which on a busy loop is well after `take`."""
        now = monotonic()
        for back in range(1, min(count, len(self._granted)) + 1):
            self._granted[-back] = now


class LocalQuota:
    """The quota of a process that works alone."""

    def __init__(self) -> None:
        self._allowances: Cache[str, Allowance] = Cache(100_000)

    async def lease(self, demands: Mapping[str, Demand]) -> Mapping[str, int]:
        now, granted = monotonic(), {}
        for address, demand in demands.items():
            allowance = self._allowances.get(address) or Allowance()
            granted[address] = count = allowance.take(demand, now)
            if count:
                asyncio.get_running_loop().call_soon(allowance.note_sent, count)
            self._allowances.put(address, allowance, SECOND + 1 / demand.rate)
        return granted


class Pacer:
    """Holds back what is sent to each address until the quota lets it go."""

    def __init__(self, settings: Net, quota: Quota | None = None) -> None:
        self._rate = settings.rate
        self._rates = Networks(settings.rates.items())
        self._quota = quota or LocalQuota()
        self._waiting: dict[str, tuple[Pace, deque[Callable[[], object]]]] = {}
        self._pump: asyncio.Task[None] | None = None

    def pace_for(self, address: str) -> Pace:
        rate = self._rates.get(address)
        return Pace(self._rate if rate is None else rate)

    def submit(self, address: str, pace: Pace, send: Callable[[], object]) -> None:
        if address not in self._waiting:
            self._waiting[address] = pace, deque()
        self._waiting[address][1].append(send)
        if self._pump is None or self._pump.done():
            self._pump = asyncio.create_task(self._release())

    async def turn(self, address: str) -> None:
        """Wait until one more connection or request may go to the address."""
        pace = self.pace_for(address)
        if pace.ceiling:
            come = asyncio.Event()
            self.submit(address, pace, come.set)
            await come.wait()

    def close(self) -> None:
        if self._pump:
            self._pump.cancel()

    async def _release(self) -> None:
        while self._waiting:
            demands = {
                address: Demand(len(queue), pace.rate) for address, (pace, queue) in self._waiting.items()
            }
            for address, granted in (await self._quota.lease(demands)).items():
                queue = self._waiting[address][1]
                for _ in range(granted):
                    queue.popleft()()
                if not queue:
                    del self._waiting[address]
            if self._waiting:
                await asyncio.sleep(POLL_SECONDS)
