import secrets
from contextlib import asynccontextmanager, closing

import pytest

from healthcheck.config.store import Store as StoreSettings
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
