import pytest
import pytest_asyncio

from healthcheck.dashboard import waiting
from healthcheck.dashboard.views import metrics
from healthcheck.store import open_store
from tests.dashboard.browsing import chromium
from tests.dashboard.support import add_alder, add_birch, add_users, dashboard


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine gives the same pages as an idle one."""
    monkeypatch.setattr(waiting, "LONG_WAIT", 60)
    monkeypatch.setattr(waiting, "SHORT_WAIT", 60)
    monkeypatch.setattr(metrics, "PATIENCE", 60)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.fixture
async def embedded(sqlite_settings):
    """Two sets with their runs, and no users yet."""
    async with open_store(sqlite_settings) as store:
        await add_alder(store)
        await add_birch(store)
        yield store


@pytest.fixture
async def client(embedded, sqlite_settings):
    await add_users(embedded)
    async with dashboard(sqlite_settings) as make:
        yield make
