"""What outlives a domain is kept here: bounded, with an expiry, and fetched once however many ask."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from time import monotonic
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Drops the least recently used entry when full. Values are never None."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[K, tuple[V, float]] = OrderedDict()
        self._loading: dict[K, asyncio.Task[V]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry is None or entry[1] <= monotonic():
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, seconds: float) -> None:
        if seconds > 0:
            self._entries[key] = value, monotonic() + seconds
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)

    def clear(self) -> None:
        self._entries.clear()
        self._loading.clear()

    async def once(self, key: K, load: Callable[[], Awaitable[tuple[V, float]]]) -> V:
        """The cached value, or what `load` gives along with its lifetime in seconds.

        Callers share one load, which survives the cancellation of any of them. Exceptions are not kept.
        """
        if (value := self.get(key)) is not None:
            return value
        if (task := self._loading.get(key)) is None:
            task = self._loading[key] = asyncio.create_task(self._load(key, load))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _load(self, key: K, load: Callable[[], Awaitable[tuple[V, float]]]) -> V:
        this = asyncio.current_task()
        try:
            value, seconds = await load()
            if self._loading.get(key) is this:  # or else it began before clear()
                self.put(key, value, seconds)
            return value
        finally:
            if self._loading.get(key) is this:
                del self._loading[key]
