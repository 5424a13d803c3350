import asyncio
import secrets
from contextlib import asynccontextmanager, closing, nullcontext

import pytest

from healthcheck.config.store import Store as StoreSettings
from healthcheck.crawl.tasks import alongside
from healthcheck.services.crawling import open_crawler
from healthcheck.store import open_store
from tests.crawl.support import Site


@pytest.fixture
def open_site(tmp_path):
    @asynccontextmanager
    async def opened(couchdb=None, redis=None):
        url = couchdb.url if couchdb else str(tmp_path / "store.sqlite")
        settings = StoreSettings(url=url, prefix=f"test{secrets.token_hex(6)}")
        async with open_store(settings) as store:
            with closing(Site(tmp_path, store, settings, redis)) as site:
                yield site

    return opened


@pytest.fixture
async def embedded(open_site):
    async with open_site() as site:
        yield site


@pytest.fixture
async def fleet(open_site, couchdb, redis_server):
    async with open_site(couchdb, redis_server) as site:
        yield site


@pytest.fixture(params=["embedded", "fleet"])
async def site(request, open_site):
    """The test runs on SQLite with the local broker, and on CouchDB with Redis."""
    wanted = ["couchdb", "redis_server"] if request.param == "fleet" else []
    async with open_site(*map(request.getfixturevalue, wanted)) as site:
        yield site


@pytest.fixture
def crawling(monkeypatch):
    monkeypatch.setattr("healthcheck.crawl.dispatcher.LOOK_AGAIN", 0.2)  # or each new run waits a second

    @asynccontextmanager
    async def serve(site, **values):
        site.values |= {f"crawl.{key}": value for key, value in values.items()}
        monkeypatch.setattr(
            "healthcheck.services.crawling.open_gatherer", lambda *_: nullcontext(site.gatherer)
        )
        async with (
            open_crawler(site.settings) as crawler,
            alongside(crawler.serve(asyncio.Event(), 1)),
        ):
            yield crawler

    return serve
