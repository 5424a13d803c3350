"""Opening a store: `repositories` on one of the `backends`, kept in order by `maintenance`."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from platformdirs import user_data_path

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import BadInput
from healthcheck.store.backends.documents import Backend
from healthcheck.store.backends.sqlite import open_sqlite
from healthcheck.store.maintenance import copying, retention
from healthcheck.store.perl import adoption
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.results import Completion

__all__ = ["Store", "file_of", "open_store"]


@asynccontextmanager
async def open_store(
    settings: StoreSettings,
    *,
    reading: bool = False,
    seeking: str | None = None,
    copying_into: bool = False,
    complete: Completion | None = None,
) -> AsyncIterator[Store]:
    """A store opened for `reading` is not migrated, and what others left half deleted stays so.

    A command that is `seeking` something, such as "run 7", makes no new file of a mistyped path.
    Results without causes, which older versions wrote, go through `complete` when they are read.
    """
    if seeking and (file := file_of(settings)) and not file.exists():
        raise BadInput(f"there is no {seeking}: there is no store at {file}")
    async with _open_backend(settings, reading) as backend:
        store = Store(backend, complete)
        if store.path is None and not await adoption.is_adopted(store) and not reading:
            await adoption.adopt(store)
        if not copying_into:
            await copying.require_whole(store)
        if not reading:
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
    if not url or ":/" in url or (":" in url and "@" in url) or re.fullmatch(r"[^/]*:\d+/?", url):
        raise BadInput("the store is a file's path, or a CouchDB URL that starts with http:// or https://")
    if url.endswith("/"):
        raise BadInput(f"the store is a file, not a folder: name one in it, such as {url}healthcheck.sqlite")
    return Path(os.path.expanduser(url))


def _open_backend(settings: StoreSettings, reading: bool) -> AbstractAsyncContextManager[Backend]:
    if path := file_of(settings):
        return open_sqlite(path, settings.prefix, settings.timeout)
    from healthcheck.store.backends.couchdb import open_couchdb  # aiohttp is slow to import

    return open_couchdb(str(settings.url), settings.prefix, settings.timeout, reading)
