"""The cache for values that outlive a domain: bounded, expiring, and loaded once however many ask."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from time import monotonic, time
from typing import Generic, NamedTuple, TypeVar

from healthcheck import doubt
from healthcheck.doubt import Doubt, DoubtScope

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class CachedDoubts(NamedTuple):
    """The doubts that a cached value rests on."""

    doubts: Sequence[Doubt]
    met: float  # Unix time

    def too_old(self) -> bool:
        recheck = doubt.recheck()
        return bool(self.doubts and recheck and self.met < recheck.since)


class Cache(Generic[K, V]):
    """A cache that drops the least recently used entry when full. Values are never None.

    A value that rests on a doubt passes it on to whoever gets the value, and is withheld from a second look.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[K, tuple[V, float, CachedDoubts | None]] = OrderedDict()
        self._loading: dict[K, tuple[asyncio.Task[V], CachedDoubts]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry is None or entry[1] <= monotonic():
            return None
        if failure := entry[2]:
            if failure.too_old():
                return None
            doubt.note(*failure.doubts)
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, seconds: float, doubts: Sequence[Doubt] = ()) -> None:
        self._put(key, value, seconds, CachedDoubts(doubts, time()) if doubts else None)

    def _put(self, key: K, value: V, seconds: float, failure: CachedDoubts | None) -> None:
        if seconds > 0:
            self._entries[key] = value, monotonic() + seconds, failure
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        elif key in self._entries:
            del self._entries[key]

    def clear(self) -> None:
        self._entries.clear()
        self._loading.clear()

    async def once(self, key: K, load: Callable[[], Awaitable[tuple[V, float]]]) -> V:
        """The cached value, or what `load` gives along with its lifetime in seconds.

        Callers share one load, which survives the cancellation of any of them. Exceptions are not kept.
        """
        while (value := self.get(key)) is None:
            if key not in self._loading:
                failure = CachedDoubts(doubts := list[Doubt](), time())
                task = asyncio.create_task(self._load(key, load, doubts))
                task.add_done_callback(lambda done: done.cancelled() or done.exception())
                self._loading[key] = task, failure
                return await _outcome(task, failure)
            task, failure = self._loading[key]
            if doubt.recheck() and not task.done():
                await asyncio.wait([task])
                if failure.too_old():
                    continue
            return await _outcome(task, failure)
        return value

    async def _load(self, key: K, load: Callable[[], Awaitable[tuple[V, float]]], doubts: list[Doubt]) -> V:
        work, began = DoubtScope(doubt.recheck()), time()
        doubt.running.set(work)
        try:
            value, seconds = await load()
            if self._is_loading(key):  # or else it began before clear()
                in_doubt = work.doubts() and not self._failed_long_ago(key)
                self._put(
                    key, value, seconds, CachedDoubts(tuple(set(work.doubts())), began) if in_doubt else None
                )
            return value
        finally:
            doubts += set(work.doubts())
            if self._is_loading(key):
                del self._loading[key]

    def _is_loading(self, key: K) -> bool:
        return key in self._loading and self._loading[key][0] is asyncio.current_task()

    def _failed_long_ago(self, key: K) -> bool:
        """Whether a failure now is confirmed, so that a dead server is not tried for each of its domains."""
        recheck, entry = doubt.recheck(), self._entries.get(key)
        if not (recheck and recheck.pause and entry and entry[2]):
            return False
        return entry[1] > monotonic() and entry[2].met + recheck.pause <= time()


async def _outcome(task: asyncio.Task[V], failure: CachedDoubts) -> V:
    try:
        return await asyncio.shield(task)
    finally:
        if failure.doubts:
            doubt.note(*failure.doubts)
