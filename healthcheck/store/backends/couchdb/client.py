"""Requests to a CouchDB server, whose every failure becomes an error without a secret in it.

aiocouch manages the databases. Documents go through aiohttp as bytes, since aiocouch would parse each twice.
"""

import base64
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

import aiocouch
import aiohttp
import msgspec

from healthcheck.errors import BadInput, Unavailable
from healthcheck.store.backends.couchdb.replies import Outcome
from healthcheck.store.backends.documents import AccessDenied

T = TypeVar("T")
ADMINS_ONLY = msgspec.json.encode({"admins": {"roles": ["_admin"]}, "members": {"roles": ["_admin"]}})


class Rejected(Unavailable):
    """The server answered with an error status."""

    def __init__(self, where: str, status: int, code: str | None, reason: str) -> None:
        super().__init__(f"CouchDB at {where} answered {status}: {reason.rstrip('.')}")
        self.status, self.code, self.reason = status, code, reason

    @property
    def is_missing_database(self) -> bool:
        """Any other 404, such as a proxy's, must not read as an empty database."""
        return self.status == 404 and self.code == "not_found"


class Unreadable(Unavailable):
    """The reply is not what CouchDB sends."""


@asynccontextmanager
async def connect(url: str, timeout: float) -> AsyncIterator["CouchClient"]:
    where, headers = _split_credentials(url)

    async def exchange(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """A redirect is a failure too, so the password goes to no other host."""
        request.headers.update(headers)
        response = await send(request)
        if response.status < 300:
            return response
        raise _failure(where, response, await response.read())

    limits = aiohttp.ClientTimeout(sock_connect=min(timeout, 5), total=timeout)
    async with (
        aiocouch.CouchDB(where, timeout=limits, middlewares=[exchange]) as couch,
        aiohttp.ClientSession(timeout=limits, middlewares=[exchange]) as session,
    ):
        yield CouchClient(where, couch, session)


def _failure(where: str, response: aiohttp.ClientResponse, body: bytes) -> Unavailable:
    outcome = Outcome()
    with suppress(msgspec.DecodeError, UnicodeError):
        outcome = msgspec.json.decode(body, type=Outcome)
    rejected = Rejected(where, response.status, outcome.error, str(outcome.reason or response.reason))
    if response.status in (401, 403):
        return AccessDenied(f"{rejected}; check the user and password in the store's URL")
    return rejected


def _split_credentials(url: str) -> tuple[str, dict[str, str]]:
    try:
        parts = urlsplit(url)
        # An unescaped / ? or # in a password makes the start of it pass for a host and port.
        valid = parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment:
        raise BadInput(
            "the store's URL is not of the form http://user:password@host:5984; "
            "in a password, write / ? # [ ] and % as %2F %3F %23 %5B %5D and %25"
        )
    credentials, _, address = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if credentials:
        headers["Authorization"] = "Basic " + base64.b64encode(unquote_to_bytes(credentials)).decode()
    return f"{parts.scheme}://{address}{parts.path.rstrip('/')}", headers


class CouchClient:
    def __init__(self, where: str, couch: aiocouch.CouchDB, session: aiohttp.ClientSession) -> None:
        self.where = where
        self._couch, self._session = couch, session

    async def databases(self) -> list[str]:
        return await self._reaching(self._couch.keys())

    async def create(self, database: str) -> None:
        try:
            await self._reaching(self._couch.create(database))
        except Rejected as error:
            if error.status not in (409, 412):  # another process came first
                raise
        await self.request("PUT", f"/{database}/_security", Outcome, ADMINS_ONLY)

    async def drop(self, database: str) -> None:
        try:
            await self._reaching(aiocouch.Database(self._couch, database).delete())
        except Rejected as error:
            if not error.is_missing_database:
                raise

    async def request(
        self,
        method: str,
        path: str,
        expect: type[T],
        body: bytes | None = None,
        parameters: Mapping[str, object] = {},
    ) -> T:
        query = {name: msgspec.json.encode(value).decode() for name, value in parameters.items()}

        async def ask() -> T:
            async with self._session.request(method, self.where + path, params=query, data=body) as response:
                return msgspec.json.decode(await response.read(), type=expect)

        return await self._reaching(ask())

    async def _reaching(self, call: Awaitable[T]) -> T:
        failure: Unavailable
        try:
            return await call
        except TimeoutError:
            failure = Unavailable(f"CouchDB at {self.where} does not answer in time")
        except (aiohttp.ClientResponseError, aiohttp.ClientPayloadError, msgspec.DecodeError):
            failure = Unreadable(
                f"{self.where} does not answer as a working CouchDB does; "
                "if it is one, its log may name a document that it cannot read"
            )
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            failure = Unavailable(f"cannot reach CouchDB at {self.where}: {error}")
        raise failure  # out here, since aiohttp's errors hold the Authorization header
