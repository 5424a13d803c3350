"""The state of the queue, the runs in progress and the workers."""

from healthcheck.config import Settings
from healthcheck.crawl.broker import Heartbeats
from healthcheck.crawl.local.lock import LocalHeartbeats
from healthcheck.crawl.status import read_status
from healthcheck.model.status import Status
from healthcheck.services.crawling import open_redis
from healthcheck.store import Store


async def fleet_status(store: Store, settings: Settings) -> Status:
    async with open_redis(settings) as redis:
        heartbeats: list[Heartbeats] = [LocalHeartbeats(store)]
        if redis:
            from healthcheck.crawl.redis.broker import RedisHeartbeats

            heartbeats.append(RedisHeartbeats(redis))
        return await read_status(store, heartbeats)
