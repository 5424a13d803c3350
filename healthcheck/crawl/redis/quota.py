"""A token bucket for each address, which the whole fleet draws on."""

import asyncio
from collections.abc import Callable, Mapping
from time import monotonic

from msgspec import json

from healthcheck.crawl.redis.connection import Connection
from healthcheck.engine.net.pacing import LocalQuota
from healthcheck.engine.net.sharing import Demand
from healthcheck.errors import Unavailable

SLOT_SECONDS = 2.0
RETRY_SECONDS = 2.0
BURST = 0.06  # of a second's queries; the rest refills, so that no second holds more than the rate
RESERVED = 0.02  # the last of the burst, which only an urgent lease may take, and so it goes first

# A bucket is kept as the time at which it will be full again, so a full one needs no key.
_LEASE = f"""
local time = redis.call('TIME')
local now, granted = time[1] + time[2] / 1e6, {{}}
for i, demand in ipairs(cjson.decode(ARGV[2])) do
    local key, waiting, rate = ARGV[1] .. demand[1], unpack(demand[2])
    local refill, burst = rate * (1 - {BURST}), math.max(1, rate * ARGV[3])
    local owed = math.max(0, (redis.call('GET', key) or 0) - now)
    granted[i] = math.max(0, math.min(waiting, math.floor(burst - owed * refill)))
    if granted[i] > 0 then
        owed = owed + granted[i] / refill
        redis.call('SET', key, string.format('%.6f', now + owed), 'PX', math.ceil(owed * 1000) + 1)
    end
end
return granted
"""


class RedisQuota:
    """While Redis is down, each process keeps to its share of the rate."""

    def __init__(self, redis: Connection, fleet_size: Callable[[], int], urgent: bool = False) -> None:
        self._burst = BURST if urgent else round(BURST - RESERVED, 6)
        self._script = redis.client.register_script(_LEASE)
        self._redis = redis
        self._fleet_size = fleet_size
        self._alone = LocalQuota()
        self._retry_at = 0.0

    async def lease(self, demands: Mapping[str, Demand]) -> Mapping[str, int]:
        if monotonic() >= self._retry_at:
            try:
                async with asyncio.timeout(SLOT_SECONDS):
                    with self._redis.as_unavailable():
                        granted = await self._script(
                            args=[self._redis.quota, json.encode([*demands.items()]), self._burst]
                        )
                return dict(zip(demands, granted, strict=True))
            except (Unavailable, TimeoutError):
                self._retry_at = monotonic() + RETRY_SECONDS
        size = self._fleet_size()
        return await self._alone.lease(
            {address: Demand(waiting, rate / size) for address, (waiting, rate) in demands.items()}
        )
