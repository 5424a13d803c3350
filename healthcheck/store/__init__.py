"""The document stores, and a repository for each database."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from platformdirs import user_data_path

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import BadInput
from healthcheck.store import adoption, retention
from healthcheck.store.documents import Backend
from healthcheck.store.repositories import Store
from healthcheck.store.sqlite import open_sqlite

__all__ = ["Store", "file_of", "open_store"]


@asynccontextmanager
async def open_store(settings: StoreSettings) -> AsyncIterator[Store]:
    async with _open_backend(settings) as backend:
        store = Store(backend)
        if store.path is None:
            await adoption.check_or_adopt(store)
        await retention.finish_abandoned(store)
        yield store


def file_of(settings: StoreSettings) -> Path | None:
    """The SQLite file that the settings name, or None if they name a CouchDB."""
    url = settings.url
    if url is None:
        return user_data_path("healthcheck") / "healthcheck.sqlite"
    if url.lower().startswith(("http://", "https://")):
        return None
    # A mistyped URL must not become a file, with the password in its name.
    if not url or ":/" in url or (":" in url and "@" in url) or url.rstrip("/").endswith(":5984"):
        raise BadInput("the store is a file's path, or a CouchDB URL that starts with http:// or https://")
    return Path(url).expanduser()


def _open_backend(settings: StoreSettings) -> AbstractAsyncContextManager[Backend]:
    if path := file_of(settings):
        return open_sqlite(path, settings.prefix, settings.timeout)
    from healthcheck.store.couchdb import open_couchdb  # aiohttp is slow to import

    return open_couchdb(str(settings.url), settings.prefix, settings.timeout)
