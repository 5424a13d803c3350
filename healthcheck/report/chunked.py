"""Large lists and tables, stored in chunks so that a page reads little of them."""

import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from itertools import islice
from typing import Any, Generic, TypeVar

from msgspec import msgpack
from pyroaring import BitMap

from healthcheck.errors import Unavailable
from healthcheck.store.repositories.summaries import Parts

T = TypeVar("T")
BATCH = 16  # parts in one request


class Incomplete(Unavailable):
    def __init__(self) -> None:
        super().__init__("the run's summary was replaced or removed while it was read; try again")


class _Chunked:
    def __init__(self, parts: Parts, prefix: str, chunk_type: Any) -> None:
        self._parts, self._prefix, self._decode = parts, prefix, msgpack.Decoder(chunk_type).decode

    async def _read(self, numbers: Iterable[int]) -> AsyncIterator[tuple[int, Any]]:
        remaining = iter(numbers)
        while ids := {f"{self._prefix}-{number}": number for number in islice(remaining, BATCH)}:
            found = await self._parts.get(ids)
            if len(found) < len(ids):
                raise Incomplete
            for id, number in ids.items():
                yield number, self._decode(found[id])

    async def _write(self, chunks: Iterable[object], first: int = 0) -> None:
        encoded = ((f"{self._prefix}-{n}", msgpack.encode(chunk)) for n, chunk in enumerate(chunks, first))
        while batch := dict(islice(encoded, BATCH)):
            await self._parts.put(batch)


class StoredList(_Chunked, Generic[T]):
    def __init__(self, parts: Parts, prefix: str, item: Any, chunk: int, size: int = 0) -> None:
        super().__init__(parts, prefix, list[item])
        self._chunk, self.size = chunk, size
        self._known: dict[int, list[T]] = {}

    async def extend(self, items: Iterable[T]) -> None:
        """Only the last call may leave a chunk short."""
        remaining = iter(items)

        def next_chunk() -> list[T]:
            chunk = list(islice(remaining, self._chunk))
            self.size += len(chunk)
            return chunk

        await self._write(iter(next_chunk, []), self.size // self._chunk)

    async def at(self, positions: Collection[int]) -> list[T]:
        missing = {position // self._chunk for position in positions} - self._known.keys()
        self._known.update([chunk async for chunk in self._read(missing)])
        return [self._known[position // self._chunk][position % self._chunk] for position in positions]

    async def chunks(self) -> AsyncIterator[tuple[int, list[T]]]:
        """Each with the position of its first item."""
        async for number, chunk in self._read(range(-(-self.size // self._chunk))):
            yield number * self._chunk, chunk


class StoredSets(_Chunked):
    """Sets of positions by key, spread over buckets by the key's hash."""

    def __init__(self, parts: Parts, prefix: str, buckets: int) -> None:
        super().__init__(parts, prefix, dict[str, bytes])
        self.buckets = buckets

    def _bucket(self, key: str) -> int:
        return zlib.crc32(key.encode(errors="replace")) % self.buckets

    async def write(self, sets: Mapping[str, BitMap]) -> None:
        keys = defaultdict(list)
        for key in sets:
            keys[self._bucket(key)].append(key)
        await self._write({key: sets[key].serialize() for key in keys[n]} for n in range(self.buckets))

    async def get(self, keys: Collection[str]) -> dict[str, BitMap]:
        """A key that nothing has gives an empty set."""
        wanted = defaultdict(list)
        for key in keys:
            wanted[self._bucket(key)].append(key)
        return {
            key: BitMap.deserialize(bucket[key]) if key in bucket else BitMap()
            async for number, bucket in self._read(wanted)
            for key in wanted[number]
        }

    async def one(self, key: str) -> BitMap:
        return (await self.get([key]))[key]

    async def items(self) -> AsyncIterator[tuple[str, BitMap]]:
        async for _, bucket in self._read(range(self.buckets)):
            for key, data in bucket.items():
                yield key, BitMap.deserialize(data)
