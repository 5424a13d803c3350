"""Requests to a CouchDB server, whose every failure becomes an error without a secret in it."""

import base64
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar, cast
from urllib.parse import unquote_to_bytes, urlsplit

import aiocouch
import aiohttp
import msgspec
from aiocouch.exception import RemoteResponseError

from healthcheck.errors import BadInput, Unavailable
from healthcheck.store.documents import AccessDenied

T = TypeVar("T")


class Rejected(Unavailable):
    """The server answered with an error status."""

    def __init__(self, where: str, status: int, reason: str) -> None:
        super().__init__(f"CouchDB at {where} answered {status}: {reason.rstrip('.')}")
        self.status, self.reason = status, reason

    @property
    def is_missing_database(self) -> bool:
        """Any other 404, such as a proxy's, must not read as an empty database."""
        return self.status == 404 and self.reason == "Database does not exist."


class Unreadable(Unavailable):
    """The reply is not what CouchDB sends."""


class _Response(aiohttp.ClientResponse):
    async def json(self, **options: Any) -> Any:
        """aiocouch parses every reply in search of an error's reason, which costs more than all the rest."""
        return {} if self.ok else await super().json(**options)


@asynccontextmanager
async def connect(url: str, timeout: float) -> AsyncIterator["Server"]:
    where, headers = _split_credentials(url)
    limits = aiohttp.ClientTimeout(sock_connect=min(timeout, 5), total=timeout)
    async with aiocouch.CouchDB(where, timeout=limits, response_class=_Response) as couch:
        yield Server(couch, where, headers)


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


class Server:
    def __init__(self, couch: aiocouch.CouchDB, where: str, headers: dict[str, str]) -> None:
        self.where = where
        self._couch, self._headers = couch, headers

    async def request(
        self,
        method: str,
        path: str,
        expect: type[T],
        body: bytes | None = None,
        parameters: Mapping[str, object] = {},
    ) -> tuple[int, T]:
        """The status and the reply. Only aiocouch's private call takes and gives bytes."""
        failure: Unavailable
        try:
            response, reply = await self._couch._server._request(
                method,
                path,
                params={name: msgspec.json.encode(value).decode() for name, value in parameters.items()},
                data=body,
                headers=self._headers,
                allow_redirects=False,
                return_json=False,
            )
            return response.status, msgspec.json.decode(cast(bytes, reply), type=expect)
        except RemoteResponseError as error:
            failure = Rejected(self.where, error.status, str(error.reason or error.message))
            if error.status in (401, 403):
                failure = AccessDenied(f"{failure}; check the user and password in the store's URL")
        except TimeoutError:
            failure = Unavailable(f"CouchDB at {self.where} does not answer in time")
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            failure = Unavailable(f"cannot reach CouchDB at {self.where}: {error}")
        except msgspec.DecodeError:
            failure = Unreadable(f"{self.where} does not answer as a working CouchDB does")
        raise failure  # out here, since aiohttp's errors hold the Authorization header
