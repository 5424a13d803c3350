import asyncio
import re
import secrets
import time
from pathlib import Path

import pytest

from healthcheck import doubt
from healthcheck.crawl.redis.broker import RedisBroker
from healthcheck.crawl.redis.connection import connect
from healthcheck.crawl.redis.quota import RedisQuota
from healthcheck.crawl.redis.visits import RedisVisits
from healthcheck.engine.net.sharing import Demand
from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.run import Item
from tests.crawl.support import ends_whole, names, queue, until
from tests.support.services import free_port

PAGE = Path(__file__).parents[2] / "docs/redis.md"
ITEMS = [Item(domain, 1) for domain in names("a", 4)]


@pytest.fixture
async def redis(redis_server):
    async with connect(redis_server.url, f"test{secrets.token_hex(6)}") as connection:
        yield connection


@pytest.fixture
async def no_redis():
    async with connect(f"redis://:hunter2@127.0.0.1:{free_port()}", "zonestat") as connection:
        yield connection


async def test_the_page_lists_every_key_with_its_type_and_expiry(fleet, redis_server):
    rows = re.findall(r"^\| `zonestat(:\S+)` \| (\w+) \| .* \| (.+) \|$", PAGE.read_text(), re.MULTILINE)
    seconds = {"none": -0.001, "lease": 3, "7 days": 7 * 86400, "24 hours": 86400, "that time": 60}
    prefix = fleet.settings.store.prefix
    fleet.start("daemon")
    await ends_whole(fleet.store, await queue(fleet.store, ["a.test"]), ["a.test"])
    async with connect(redis_server.url, prefix) as redis:
        await RedisQuota(redis, lambda: 1).lease({"192.0.2.1": Demand(1, 0.02)})
        await RedisVisits(redis, 3).once(1, "mx", lambda: asyncio.sleep(0, b"hello"))
        await until(lambda: redis.client.exists(f"{prefix}:run:1"))
        keys = {key.decode() for key in await redis.client.keys(f"{prefix}*")}
        for name, kind, expiry in rows:
            (key,) = (key for key in keys if re.fullmatch(prefix + re.sub("[A-Z]+", ".+", name), key))
            keys.remove(key)
            assert (await redis.client.type(key)).decode() == kind
            left = await redis.client.pttl(key) / 1000
            assert seconds[expiry] - 10 < left <= seconds[expiry] + 0.01
            assert (left > 0) == (expiry != "none")
        assert not keys


async def test_a_replaced_dispatcher_can_neither_offer_nor_recall(redis):
    old, new = RedisBroker(redis, "old", "store", 0.2), RedisBroker(redis, "new", "store", 60)
    assert await old.lead() == (0, 0)
    await until(new.lead)
    await new.offer(ITEMS[:2])
    await old.offer(ITEMS[2:])
    await old.recall()
    assert await old.lead() is None
    assert await new.held() == ITEMS[:2]


async def test_recall_leaves_what_is_taken_and_leaving_hands_it_back(redis):
    broker = RedisBroker(redis, "one", "store", 60)
    await broker.lead()
    await broker.offer(ITEMS)
    assert [delivery.item for delivery in await broker.take(1)] == ITEMS[:1]
    assert await broker.lead() == (3, 1)
    await broker.recall()
    assert (await broker.lead(), await broker.held()) == ((0, 1), ITEMS[:1])
    await broker.leave()
    assert await RedisBroker(redis, "next", "store", 60).lead() == (0, 0)


async def test_dead_workers_leave_no_consumer_behind(redis):
    dispatcher, dead = RedisBroker(redis, "alive", "store", 2), RedisBroker(redis, "dead", "store", 2)
    await dispatcher.lead()
    await dispatcher.offer(ITEMS)
    taken = await dead.take(4)
    assert await dispatcher.abandoned() == []
    await asyncio.sleep(2.1)  # past the lease
    await dispatcher.lead()
    assert await dispatcher.abandoned() == [], "a new leader must give the workers time to show themselves"

    async def abandoned():
        await dispatcher.lead()
        return await dispatcher.abandoned()

    assert await until(abandoned) == taken
    await dispatcher.release(taken)
    await dispatcher.abandoned()
    assert await redis.client.xinfo_consumers(redis.work, "workers") == []


async def test_processes_draw_on_one_bucket_for_each_address(redis):
    first, second = (RedisQuota(redis, lambda: 2) for _ in range(2))
    assert await first.lease({"a": Demand(7, 0.01)}) == {"a": 1}
    assert await second.lease({"a": Demand(7, 0.01), "b": Demand(3, 0.01)}) == {"a": 0, "b": 1}
    start, granted = time.monotonic(), 0
    while granted < 60:
        granted += (await first.lease({"c": Demand(100, 100)}))["c"]
    assert time.monotonic() - start >= 0.55


async def test_a_bucket_refills_at_the_whole_rate(redis):
    quota, demand = RedisQuota(redis, lambda: 4), {"a": Demand(1000, 2000)}
    assert await quota.lease(demand) == {"a": 80}
    await asyncio.sleep(0.06)  # load can only add tokens
    assert await quota.lease(demand) == {"a": 80}


async def test_an_urgent_lease_finds_tokens_where_a_run_has_taken_all_of_its_own(redis):
    demand = {"a": Demand(1000, 2000)}
    await RedisQuota(redis, lambda: 1).lease(demand)
    assert (await RedisQuota(redis, lambda: 1, urgent=True).lease(demand))["a"] >= 39


async def test_without_redis_a_process_keeps_to_its_share(no_redis):
    assert await RedisQuota(no_redis, lambda: 4).lease({"a": Demand(100, 70)}) == {"a": 5}


async def test_a_visit_is_made_once_a_run_even_if_it_outlasts_the_lease(redis):
    made = []

    async def visit():
        made.append(1)
        await asyncio.sleep(2.5)
        return b"?"

    visits = (RedisVisits(redis, 2).once(run, "mx", visit) for run in (1, 1, 1, 2))
    assert await asyncio.gather(*visits) == [b"?"] * 4
    assert len(made) == 2


async def test_a_visit_that_fails_is_left_to_the_next(redis, no_redis):
    async def fail():
        raise ValueError("ours")

    with pytest.raises(ValueError, match="ours"):
        await RedisVisits(redis, 600).once(1, "mx", fail)
    for connection in redis, no_redis:
        assert await RedisVisits(connection, 600).once(1, "mx", lambda: asyncio.sleep(0, b"")) == b""


async def test_a_visit_in_doubt_is_not_kept_for_the_fleet(redis):
    async def refused():
        doubt.note(doubt.Doubt.REFUSED)
        return b"refused"

    with doubt.within(work := doubt.DoubtScope()):
        assert await RedisVisits(redis, 600).once(1, "mx", refused) == b"refused"
    assert work.doubts() == [doubt.Doubt.REFUSED]
    assert await RedisVisits(redis, 600).once(1, "mx", lambda: asyncio.sleep(0, b"hello")) == b"hello"


async def test_an_outage_names_the_server_and_not_the_password(no_redis):
    with pytest.raises(Unavailable, match=r"cannot use Redis at 127\.0\.0\.1:\d+: ") as error:
        await no_redis.version()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        "redis://:hunter2@localhost:x",
        "redis://u:1/hunter2@localhost",
        "redis://localhost?a=b",
    ],
)
async def test_a_malformed_url_is_refused_without_being_shown(url):
    with pytest.raises(BadInput, match=r"redis\.url is written like") as error:
        async with connect(url, "zonestat"):
            pass
    assert "hunter2" not in str(error.value)


async def test_a_task_stops_at_whatever_moment_of_a_command_it_is_cancelled(redis):
    for turns in range(1, 12):
        await redis.time()
        asking = asyncio.create_task(redis.time())
        for _ in range(turns):
            await asyncio.sleep(0)
        if asking.cancel():
            await asyncio.wait([asking])
            assert asking.cancelled()
