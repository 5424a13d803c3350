import secrets

import pytest

from healthcheck.config.store import Store as StoreSettings
from healthcheck.store import open_store


def environment_of(settings):
    return {"HEALTHCHECK_STORE__URL": settings.url, "HEALTHCHECK_STORE__PREFIX": settings.prefix}


@pytest.fixture
def sqlite_settings(tmp_path):
    return StoreSettings(url=str(tmp_path / "store.sqlite"))


@pytest.fixture
def couch_settings(couchdb):
    return StoreSettings(url=couchdb.url, prefix=f"test{secrets.token_hex(6)}")


@pytest.fixture(params=["sqlite", "couchdb"])
def store_settings(request):
    """The test runs once for each kind of store, which starts empty."""
    return request.getfixturevalue({"sqlite": "sqlite_settings", "couchdb": "couch_settings"}[request.param])


@pytest.fixture
async def store(store_settings):
    async with open_store(store_settings) as opened:
        yield opened


@pytest.fixture
def store_env(store_settings):
    """For the `env` of the `healthcheck` fixture."""
    return environment_of(store_settings)
