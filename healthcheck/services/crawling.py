"""Builds a crawler from the settings, and picks its broker. Redis is imported only when it is used."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from msgspec import json

from healthcheck.config import Settings
from healthcheck.crawl import process
from healthcheck.crawl.broker import Broker
from healthcheck.crawl.crawler import Crawler, Outlook
from healthcheck.crawl.local.broker import LocalBroker
from healthcheck.crawl.local.lock import WorkerLock
from healthcheck.crawl.operators import most_in_flight
from healthcheck.crawl.tasks import alongside
from healthcheck.crawl.worker.gatherer import Gatherer
from healthcheck.engine.net.sharing import Quota, Visits
from healthcheck.errors import BadInput
from healthcheck.model.reason import in_words
from healthcheck.model.run import Run
from healthcheck.services.process import garbage_collected_seldom, many_open_files
from healthcheck.services.stores import open_store
from healthcheck.services.webhook import announce_runs
from healthcheck.store import Store, versions
from healthcheck.store.backends.documents import update

if TYPE_CHECKING:
    from healthcheck.crawl.redis.connection import Connection

Progress = Callable[[int], object]

SECOND_DAEMON = (
    "a daemon already works on this store: {}. Several daemons must all have --redis. "
    "If that one has died, its place is free within crawl.lease seconds"
)


class Shared(NamedTuple):
    broker: Broker
    quota: Quota | None = None
    visits: Visits | None = None


@asynccontextmanager
async def open_scanner(settings: Settings) -> AsyncIterator[Gatherer]:
    """A gatherer for a scan. With Redis, it shares the fleet's rate limit."""
    settings.webhook.check()
    async with open_redis(settings) as redis:
        quota = None
        if redis:
            from healthcheck.crawl.redis.quota import RedisQuota

            await redis.version()
            quota = RedisQuota(redis, lambda: 1)
        async with open_gatherer(settings, quota) as gatherer:
            yield gatherer


async def crawl(
    store: Store,
    settings: Settings,
    gatherer: Gatherer,
    number: int,
    progress: Progress | None = None,
    outlook: Outlook | None = None,
) -> Run:
    """Crawl what one run has in the queue, in this process."""
    if objection := gatherer.objection(await store.runs.find(str(number))):
        raise BadInput(
            f"run {number} cannot be crawled here: {in_words(objection)}. "
            f"Use the program that queued it, or `healthcheck run cancel {number}` and scan again"
        )
    refusal = f"run {number} is already being scanned, by {{}}"
    broker = await _local_broker(WorkerLock(store, f"scan-{number}", settings.crawl.lease, refusal), settings)
    crawler = Crawler(store, broker, gatherer, settings.crawl, most_in_flight(settings.net), number, progress)
    return await crawler.finish(number, outlook)


@asynccontextmanager
async def open_crawler(settings: Settings) -> AsyncIterator[Crawler]:
    """What each worker process of a daemon runs."""
    settings.webhook.check()
    async with open_store(settings.store) as store, open_redis(settings) as redis:
        # A daemon without Redis beside those with it would ask every server twice as fast as is allowed.
        alone, fleet = (
            WorkerLock(store, name, settings.crawl.lease, SECOND_DAEMON) for name in ("daemon", "fleet")
        )
        await (alone if redis else fleet).require_free()
        shared = (
            await _share(store, settings, redis) if redis else Shared(await _local_broker(alone, settings))
        )
        async with open_gatherer(settings, shared.quota, shared.visits) as gatherer:
            crawler = Crawler(store, shared.broker, gatherer, settings.crawl, most_in_flight(settings.net))
            jobs = [fleet.keep_for_all(lambda: crawler.leading)] if redis else []
            async with alongside(*jobs, announce_runs(store, settings, lambda: crawler.leading)):
                yield crawler


@asynccontextmanager
async def open_gatherer(
    settings: Settings, quota: Quota | None = None, visits: Visits | None = None
) -> AsyncIterator[Gatherer]:
    from healthcheck.engine import gather

    with many_open_files():
        async with gather.open_gatherer(settings, quota=quota, visits=visits) as gatherer:
            gatherer.prepare(settings.crawl.collect)
            with garbage_collected_seldom():
                yield gatherer


def open_redis(settings: Settings) -> AbstractAsyncContextManager["Connection | None"]:
    if not settings.redis.url:
        return nullcontext()
    from healthcheck.crawl.redis.connection import connect

    return connect(settings.redis.url, settings.store.prefix)


async def _share(store: Store, settings: Settings, redis: "Connection") -> Shared:
    from healthcheck.crawl.redis.broker import RedisBroker
    from healthcheck.crawl.redis.quota import RedisQuota
    from healthcheck.crawl.redis.visits import RedisVisits

    await redis.version()
    broker = RedisBroker(redis, process.name(), await _identity(store), settings.crawl.lease)
    await broker.join()
    return Shared(
        broker, RedisQuota(redis, lambda: broker.fleet_size), RedisVisits(redis, settings.crawl.lease)
    )


async def _local_broker(lock: WorkerLock, settings: Settings) -> Broker:
    return LocalBroker(lock, await lock.take(), settings.crawl.concurrency)


async def _identity(store: Store) -> str:
    """The same for every process on this store, by whatever URL it gets there.

    It differs for a release that knows other formats, whose dispatcher would not see our results.
    """
    fresh = json.encode({"identity": secrets.token_hex(8)})
    body = await update(store.database("misc"), "identity", lambda old: None if old else fresh)
    return f"{json.decode(body or fresh, type=dict[str, str])['identity']}/{versions.NEWEST}"
