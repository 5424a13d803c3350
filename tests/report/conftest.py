import pytest

from healthcheck.store import open_store


@pytest.fixture
async def embedded(sqlite_settings):
    """For what does not depend on the kind of store."""
    async with open_store(sqlite_settings) as store:
        yield store
