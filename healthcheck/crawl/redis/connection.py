"""The connection to Redis, whose every failure becomes an error without a secret in it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

from redis import AuthenticationError, RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from healthcheck.errors import BadInput, Unavailable
from healthcheck.store.backends.documents import AccessDenied

TIMEOUT = 5
CONNECTIONS = 20
OLDEST_VERSION = 7
URL_FORM = "redis.url is written like redis://:password@host:6379/0, with odd characters percent-encoded"


class Connection:
    """A client, and the names of the keys. docs/redis.md describes each."""

    def __init__(self, client: Redis, prefix: str, where: str) -> None:
        self.client: Any = client  # redis-py's annotations do not tell one reply from another
        self.where = where
        self.work = f"{prefix}:work"
        self.dispatcher = f"{prefix}:dispatcher"
        self.store = f"{prefix}:store"
        self.workers = f"{prefix}:workers"
        self.worker = f"{prefix}:worker:"
        self.run = f"{prefix}:run:"
        self.quota = f"{prefix}:quota:"
        self.visit = f"{prefix}:visit:"

    @contextmanager
    def as_unavailable(self) -> Iterator[None]:
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            yield
        except (RedisError, OSError) as error:
            kind = AccessDenied if isinstance(error, AuthenticationError) else Unavailable
            raise kind(f"cannot use {self.where}: {str(error).rstrip('.')}") from None
        finally:
            if task.cancelling() > cancellations:  # redis-py sends in wait_for, which loses some on 3.11
                raise asyncio.CancelledError

    async def version(self) -> str:
        with self.as_unavailable():
            version = str((await self.client.info("server"))["redis_version"])
        if int(version.partition(".")[0]) < OLDEST_VERSION:
            raise BadInput(f"{self.where} is version {version}; {OLDEST_VERSION} or later is needed")
        return version

    async def time(self) -> float:
        with self.as_unavailable():
            seconds, microseconds = await self.client.time()
        return float(seconds + microseconds / 1e6)


@asynccontextmanager
async def connect(url: str, prefix: str) -> AsyncIterator[Connection]:
    try:
        parts = urlsplit(url)
        # An unescaped / ? or # in a password ends the host early, and errors would show the password.
        if "@" in parts.path + parts.query + parts.fragment:
            raise BadInput(URL_FORM)
        if parts.scheme != "unix" and parts.path.strip("/0123456789"):  # redis-py would take database 0
            raise BadInput(URL_FORM)
        # A pool made from a URL never repeats a command, so nothing is offered or counted twice.
        pool = BlockingConnectionPool.from_url(
            url,
            protocol=2,
            max_connections=CONNECTIONS,
            timeout=TIMEOUT,
            socket_timeout=TIMEOUT,
            socket_connect_timeout=TIMEOUT,
        )
        pool.connection_class(**pool.connection_kwargs)  # refuses unknown options in the URL
    except (ValueError, TypeError):
        raise BadInput(URL_FORM) from None
    client = Redis.from_pool(pool)
    try:
        yield Connection(client, prefix, f"Redis at {parts.netloc.rpartition('@')[2] or parts.path}")
    finally:
        await client.aclose()
