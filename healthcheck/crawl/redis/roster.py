from collections.abc import Collection

from msgspec import convert, json

from healthcheck.crawl.redis.connection import Connection
from healthcheck.model.status import Tally, WorkerStatus

_decode = json.Decoder(WorkerStatus).decode


class RedisRoster:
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
