"""The fleet's store: CouchDB 3."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from platformdirs import user_data_path

from healthcheck.errors import BadInput
from healthcheck.store.backends.couchdb.client import CouchClient, Rejected, Unreadable, connect
from healthcheck.store.backends.couchdb.database import CouchDatabase
from healthcheck.store.backends.couchdb.probe import GarblingProbe
from healthcheck.store.backends.couchdb.replies import Welcome
from healthcheck.store.backends.documents import full_name, short_names


@asynccontextmanager
async def open_couchdb(url: str, prefix: str, timeout: float, reading: bool) -> AsyncIterator["CouchDB"]:
    async with connect(url, timeout) as client:
        try:
            welcome = await client.request("GET", "/", Welcome)
        except (Rejected, Unreadable) as error:
            if isinstance(error, Rejected) and error.status != 404:
                raise
            raise BadInput(
                f"{client.where} is not a CouchDB server; give its URL without a database's name"
            ) from None
        if welcome.version.partition(".")[0] in ("1", "2"):
            raise BadInput(f"{client.where} is CouchDB {welcome.version}, and 3.0 or later is needed")
        probe = GarblingProbe(client, full_name(prefix, "misc"))
        if not reading:  # or the refusal would come only with the first results
            await probe.require_sound()
        yield CouchDB(client, prefix, probe)


class CouchDB:
    path: Path | None = None

    def __init__(self, client: CouchClient, prefix: str, probe: GarblingProbe) -> None:
        self.where = client.where
        server = hashlib.sha256(client.where.encode()).hexdigest()[:12]
        self.cache = user_data_path("healthcheck") / "tables" / f"{prefix}-{server}"
        self._client, self._prefix, self._probe = client, prefix, probe

    def database(self, name: str) -> "CouchDatabase":
        return CouchDatabase(self._client, full_name(self._prefix, name), self._probe)

    async def names(self) -> list[str]:
        return short_names(self._prefix, await self._client.databases())
