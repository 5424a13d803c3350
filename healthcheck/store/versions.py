"""The versions of the store's format.

A store gets the first, and a later one only when it first needs what that adds, so that older releases can
open it for as long as they would read it whole. A SQLite file has never needed more.
"""

from msgspec import Struct, json

from healthcheck.errors import BadInput
from healthcheck.store.backends.documents import Database, update

FIRST, OWN_DATABASES = 1, 2
NEWEST = OWN_DATABASES
FORMAT = "format"  # the id of the version, in a CouchDB's misc


class _Format(Struct):
    version: int


def require_known(version: int, newest: int, where: str) -> None:
    if version > newest:
        raise BadInput(
            f"{where} was written by a newer healthcheck (store format {version}, and this one reads "
            f"{newest}); upgrade healthcheck to open it"
        )


async def stored_format(misc: Database) -> int:
    """0 if healthcheck has never written there."""
    return _version_in((await misc.get([FORMAT])).get(FORMAT))


async def raise_format(misc: Database, version: int) -> None:
    await update(
        misc, FORMAT, lambda old: json.encode(_Format(version)) if _version_in(old) < version else None
    )


def _version_in(body: bytes | None) -> int:
    return json.decode(body, type=_Format).version if body else 0
