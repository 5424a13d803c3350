import pytest

from healthcheck.config import Settings
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.result import Result
from healthcheck.store.maintenance import lifecycle


class Crawler:
    """Makes runs, and results for them, without asking any server."""

    def __init__(self, store):
        self.store = store

    async def create(self, domains, name="set", priority=5):
        await self.store.sets.add(name, {domain: {} for domain in domains})
        return (await lifecycle.create(self.store, name, Settings(), "rules", priority)).testrun

    async def enqueue(self, domains, name="set", priority=5):
        return (await lifecycle.fill(self.store, await self.create(domains, name, priority))).testrun

    async def gather(self, limit=10_000, failing=()):
        items = await self.store.queue.window(limit)
        dns = Dns("served", "se", [NameServer("ns.se", "192.0.2.1"), NameServer("ns.se", "2001:db8::1")])
        results = [
            Result(item.domain, item.testrun, 1, 2, failed="why")
            if item.domain in failing
            else Result(item.domain, item.testrun, 1, 2, dns=dns)
            for item in items
        ]
        await self.store.complete(items, results)
        await lifecycle.settle(self.store)

    async def run(self, domains, name="set", failing=()):
        number = await self.enqueue(domains, name)
        await self.gather(failing=failing)
        return number

    async def queued(self):
        return [item.domain for item in await self.store.queue.window(10_000)]


@pytest.fixture
def crawler_of():
    return Crawler


@pytest.fixture
def crawler(store):
    return Crawler(store)
