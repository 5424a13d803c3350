"""The broker of a fleet: a stream with one consumer group, and a key for each worker's heartbeat."""

import asyncio
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic
from typing import Any

from msgspec import convert, json
from msgspec.structs import asdict
from redis import ResponseError

from healthcheck.crawl.broker import BEATS_PER_LEASE, Delivery, Load
from healthcheck.crawl.redis.connection import Connection
from healthcheck.errors import BadInput
from healthcheck.model.run import Item
from healthcheck.model.status import Tally, WorkerStatus

GROUP = "workers"
BLOCK_MS = 1000
TALLY_SECONDS = 7 * 24 * 3600

# The dispatcher's scripts get the keys `dispatcher` and `work`, and first of all its name.
_ONLY_AS_LEADER = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return {} end\n"
_LEAD = f"""
local newly = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
{_ONLY_AS_LEADER}
redis.call('PEXPIRE', KEYS[1], ARGV[2])
if redis.call('EXISTS', KEYS[2]) == 0 then
    redis.call('XGROUP', 'CREATE', KEYS[2], '{GROUP}', 0, 'MKSTREAM')
end
local taken = redis.call('XPENDING', KEYS[2], '{GROUP}')[1]
return {{redis.call('XLEN', KEYS[2]) - taken, taken, newly and 1 or 0}}
"""
_OFFER = f"""{_ONLY_AS_LEADER}
for i = 2, #ARGV do redis.call('XADD', KEYS[2], 'NOMKSTREAM', '*', 'item', ARGV[i]) end
"""
_RECALL = f"""{_ONLY_AS_LEADER}
local waiting = redis.call('XREADGROUP', 'GROUP', '{GROUP}', ARGV[1], 'NOACK', 'STREAMS', KEYS[2], '>')
for _, entry in ipairs(waiting and waiting[1][2] or {{}}) do redis.call('XDEL', KEYS[2], entry[1]) end
"""
_ABANDONED = f"""{_ONLY_AS_LEADER}
for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[2], '{GROUP}')) do
    local name, pending, idle = consumer[2], consumer[4], consumer[6]
    if pending == 0 and idle > tonumber(ARGV[2]) then
        redis.call('XGROUP', 'DELCONSUMER', KEYS[2], '{GROUP}', name)
    end
end
local entries = {{}}
for _, idle in ipairs(redis.call('XPENDING', KEYS[2], '{GROUP}', 'IDLE', ARGV[2], '-', '+', 10000)) do
    entries[#entries + 1] = redis.call('XRANGE', KEYS[2], idle[1], idle[1])[1]
end
return entries
"""
_RESIGN = f"{_ONLY_AS_LEADER} redis.call('DEL', KEYS[1])"
# One reply for the whole stream, since redis-py would build a dictionary for each entry.
_HELD = """
local ids = {}
for i, entry in ipairs(redis.call('XRANGE', KEYS[2], '-', '+')) do ids[i] = entry[2][2] end
return ids
"""


class RedisBroker:
    def __init__(self, redis: Connection, name: str, store_id: str, lease: float) -> None:
        self._redis, self._client = redis, redis.client
        self._name, self._store_id = name, store_id
        self._lease_ms = round(lease * 1000)
        self._receipts: set[str] = set()
        self._grace = 2 * lease / BEATS_PER_LEASE
        self._leading_since = math.inf
        self.fleet_size = 1

    async def join(self) -> None:
        """Workers of another store would take our items, and write their results there."""
        redis = self._redis
        with redis.as_unavailable():
            served = await self._client.set(redis.store, self._store_id, nx=True, get=True, px=self._lease_ms)
            if served not in (None, self._store_id.encode()):
                raise BadInput(
                    f"{redis.where} serves daemons of another store or release; upgrade them all together, "
                    "or give this one the same --store, or another Redis database or store.prefix"
                )
            await self._client.pexpire(redis.store, self._lease_ms)

    async def lead(self) -> Load | None:
        since, self._leading_since = self._leading_since, math.inf
        if not (reply := await self._script(_LEAD, self._lease_ms)):
            return None
        waiting, taken, newly = reply
        self._leading_since = monotonic() if newly else min(since, monotonic())
        return Load(waiting, taken)

    async def capacity(self) -> int:
        return sum(worker.concurrency for worker in await self.workers())

    async def workers(self) -> list[WorkerStatus]:
        return await RedisHeartbeats(self._redis).workers()

    async def held(self) -> list[Item]:
        return [Item.from_id(id.decode()) for id in await self._script(_HELD)]

    async def offer(self, items: Collection[Item]) -> None:
        await self._script(_OFFER, *(item.id for item in items))

    async def recall(self) -> None:
        await self._script(_RECALL)

    async def abandoned(self) -> list[Delivery]:
        if monotonic() < self._leading_since + self._grace:
            return []  # after an outage every worker looks dead until its next beat
        return [_delivery(id, item) for id, (_, item) in await self._script(_ABANDONED, self._lease_ms)]

    async def take(self, count: int) -> list[Delivery]:
        deliveries = await self._read(">", count=count, block=BLOCK_MS)
        self._receipts.update(delivery.receipt for delivery in deliveries)
        return deliveries

    async def release(self, deliveries: Collection[Delivery]) -> None:
        if not (receipts := [delivery.receipt for delivery in deliveries]):
            return
        self._receipts.difference_update(receipts)
        with self._redis.as_unavailable():
            both = self._client.pipeline().xack(self._redis.work, GROUP, *receipts)
            await both.xdel(self._redis.work, *receipts).execute()

    async def beat(self, status: WorkerStatus, news: Mapping[int, Tally]) -> None:
        await self.join()
        redis, steps = self._redis, self._client.pipeline()
        steps.set(redis.worker + self._name, json.encode(status), px=self._lease_ms)
        steps.sadd(redis.workers, self._name).pexpire(redis.workers, self._lease_ms)
        for run, tally in news.items():
            for field, count in asdict(tally).items():
                steps.hincrby(f"{redis.run}{run}", field, count)
            steps.expire(f"{redis.run}{run}", TALLY_SECONDS)
        with redis.as_unavailable():
            *_, self.fleet_size = await steps.scard(redis.workers).execute()
            if self._receipts:  # claiming an entry anew sets its idle time to zero
                with _unless_flushed():
                    await self._client.xclaim(
                        redis.work, GROUP, self._name, 0, [*self._receipts], justid=True
                    )

    async def leave(self) -> None:
        await self.release(await self._read("0"))
        await self._script(_RESIGN)
        with self._redis.as_unavailable():
            await self._client.delete(self._redis.worker + self._name)

    async def _read(self, start: str, **options: int) -> list[Delivery]:
        with self._redis.as_unavailable(), _unless_flushed():
            streams = await self._client.xreadgroup(GROUP, self._name, {self._redis.work: start}, **options)
            return [_delivery(id, fields[b"item"]) for _, entries in streams for id, fields in entries]
        await asyncio.sleep(0.1)  # until the dispatcher has made the stream
        return []

    async def _script(self, script: str, *arguments: str | int) -> Any:
        with self._redis.as_unavailable():
            keys = self._redis.dispatcher, self._redis.work
            return await self._client.eval(script, len(keys), *keys, self._name, *arguments)


def _delivery(receipt: bytes, item: bytes) -> Delivery:
    return Delivery(receipt.decode(), Item.from_id(item.decode()))


@contextmanager
def _unless_flushed() -> Iterator[None]:
    try:
        yield
    except ResponseError as error:
        code = str(error).partition(" ")[0]  # in Redis's protocol, an error's first word is its code
        if code not in ("NOGROUP", "UNBLOCKED"):
            raise


_decode = json.Decoder(WorkerStatus).decode


class RedisHeartbeats:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    async def workers(self) -> list[WorkerStatus]:
        redis = self._redis
        with redis.as_unavailable():
            names = [name.decode() for name in await redis.client.smembers(redis.workers)]
            beats = await redis.client.mget([redis.worker + name for name in names]) if names else []
            if dead := [name for name, beat in zip(names, beats, strict=True) if beat is None]:
                await redis.client.srem(redis.workers, *dead)
        return [_decode(beat) for beat in beats if beat]

    async def tallies(self, runs: Collection[int]) -> dict[int, Tally]:
        redis = self._redis
        with redis.as_unavailable():
            hashes = {run: await redis.client.hgetall(f"{redis.run}{run}") for run in runs}
        return {
            run: convert({name.decode(): int(count) for name, count in counts.items()}, Tally)
            for run, counts in hashes.items()
        }
