"""Whether a server gives back the text that it is given."""

import time

from msgspec import Struct, json

from healthcheck.store.backends.couchdb.client import CouchClient, Rejected
from healthcheck.store.backends.couchdb.replies import Outcome
from healthcheck.store.backends.documents import GarblesText

# A miscompiled snappy garbles text that repeats every 5 to 15 bytes.
REPETITIVE = "abcdefghijkl" * 8 + ", and then some text that does not repeat"
TRUSTED_SECONDS = 60  # a daemon outlives its server's restarts and upgrades


class _Sample(Struct):
    text: str


class GarblingProbe:
    """It writes a local document, which has no history and is neither listed nor replicated.

    An open database keeps its compression until CouchDB restarts, so a new one would prove nothing: give
    the probe one that every command opens.
    """

    def __init__(self, client: CouchClient, database: str) -> None:
        self._client, self._database = client, database
        self._path = f"/{database}/_local/probe"
        self._trusted_until = 0.0

    async def require_sound(self) -> None:
        if time.monotonic() < self._trusted_until:
            return
        await self._write_sample()
        if (await self._client.request("GET", self._path, _Sample)).text != REPETITIVE:
            raise GarblesText(self._client.where)
        self._trusted_until = time.monotonic() + TRUSTED_SECONDS

    async def _write_sample(self) -> None:
        try:
            await self._client.request("PUT", self._path, Outcome, json.encode(_Sample(REPETITIVE)))
        except Rejected as error:
            if not error.is_missing_database:
                raise
            await self._client.create(self._database)
            await self._write_sample()
