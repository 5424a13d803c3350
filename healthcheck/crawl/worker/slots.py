"""The limit on how many domains a worker holds."""

import asyncio
from collections.abc import Hashable
from time import monotonic

TICK = 0.1
SLOT_SECONDS = 1.0
BUSY_LAG = 0.02


class Slots:
    """How many more domains a worker may take.

    A domain that only waits, as on dead servers, gives up its slot after SLOT_SECONDS. It stays under the
    ceiling until its outcome is stored, which bounds memory even with the store down.
    """

    def __init__(self, concurrency: int, ceiling: int) -> None:
        self._concurrency = concurrency
        self._ceiling = ceiling
        self._batch = max(1, min(concurrency, ceiling) // 8)
        self._fresh: dict[Hashable, float] = {}  # oldest first
        self._worth_asking = asyncio.Event()
        self.held = 0

    async def free(self) -> int:
        """Wait for a batch of slots, or until the next tick for fewer: each intake costs a round trip."""
        if self._free() >= self._batch:
            return self._free()
        while True:
            self._worth_asking.clear()
            await self._worth_asking.wait()
            if (free := self._free()) > 0:
                return free

    def enter(self, domain: Hashable) -> None:
        self._fresh[domain] = monotonic()
        self.held += 1

    def gathered(self, domain: Hashable) -> None:
        self._fresh.pop(domain, None)
        if self._free() >= self._batch:
            self._worth_asking.set()

    def stored(self, count: int) -> None:
        self.held -= count
        self._worth_asking.set()

    async def keep_time(self) -> None:
        while True:
            due = monotonic() + TICK
            await asyncio.sleep(TICK)
            now = monotonic()
            # On a busy loop domains are slow for want of CPU, and more of them would only cost memory.
            if now - due < BUSY_LAG:
                self._fresh = {key: since for key, since in self._fresh.items() if now - since < SLOT_SECONDS}
            self._worth_asking.set()

    def _free(self) -> int:
        return min(self._concurrency - len(self._fresh), self._ceiling - self.held)
