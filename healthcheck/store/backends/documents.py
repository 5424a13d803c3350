"""The protocol of a document store, on which the repositories are written once for all backends."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from healthcheck.errors import BadInput, Unavailable

PAGE = 1000
SWAP_ATTEMPTS = 100

Revision = str | bytes
Refusals = dict[str, str]  # id: why the document cannot be stored


class AccessDenied(Unavailable):
    """A server refuses the user or password."""


class GarblesText(Unavailable):
    """A server gives back other text than it was given, so nothing is written to it."""

    remedy = (
        "Its snappy compression is faulty, as in conda-forge's build. "
        "Set [couchdb] file_compression = none in its local.ini and restart CouchDB, or use Apache's build."
    )

    def __init__(self, where: str) -> None:
        self.fault = f"CouchDB at {where} garbles text that repeats"
        super().__init__(f"{self.fault}, so nothing is written to it. {self.remedy}")


class Part(NamedTuple):
    """Neighbouring documents. It can be pickled, so that the process that needs them reads them."""

    last: str  # the last one's id, without the prefix
    read: Callable[[], list[bytes]]


class Database(Protocol):
    """JSON objects under ids that sort by their bytes.

    It is made by the first write, and reads as empty until then. Any call may raise Unavailable.
    """

    async def get(self, ids: Collection[str]) -> dict[str, bytes]:
        """Those of the documents that exist."""

    async def reader(self, ids: Collection[str]) -> Callable[[], dict[str, bytes]]:
        """Like `get`, as a function that can be pickled, so that the process that needs them reads them."""

    async def put(self, documents: Mapping[str, bytes]) -> Refusals:
        """Store the documents, replacing any with the same id."""

    async def add(self, documents: Mapping[str, bytes]) -> Refusals:
        """Store those of the documents whose id is free."""

    async def read(self, id: str) -> tuple[bytes, Revision] | None: ...

    async def swap(self, id: str, body: bytes, revision: Revision | None) -> bool:
        """Store the document if it is as it was read, or with None if it is absent.

        At most one of those who race gets True. On a cluster, a loser's write may still take effect.
        """

    async def page(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[tuple[str, bytes]]:
        """The first documents whose ids start with `prefix` and sort after `after`."""

    async def ids(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[str]:
        """Like `page`, without the cost of reading the documents."""

    def parts(self, prefix: str, size: int) -> AsyncIterator[Part]:
        """All the documents whose ids start with `prefix`, in order and `size` at a time."""

    async def count(self, prefix: str = "") -> int: ...

    async def delete(self, ids: Collection[str]) -> int:
        """Gives the number of those that existed."""

    def delete_range(self, prefix: str) -> AsyncIterator[int]:
        """Delete the documents whose ids start with `prefix`, and give the size of each batch that went."""

    async def create(self) -> None:
        """Make it now, to learn whether we may."""

    async def drop(self) -> None: ...


class Backend(Protocol):
    """One installation's databases. A name is what follows the prefix, and "" for the results."""

    where: str
    path: Path | None
    cache: Path  # a local folder for what can be rebuilt, with a folder for each run

    def database(self, name: str) -> Database: ...

    async def names(self) -> list[str]: ...


def full_name(prefix: str, name: str) -> str:
    return f"{prefix}-{name}" if name else prefix


def short_names(prefix: str, names: list[str]) -> list[str]:
    return sorted(name[len(prefix) + 1 :] for name in names if f"{name}-".startswith(f"{prefix}-"))


def past(prefix: str) -> str:
    """Sorts after every id with the prefix, and before every later one."""
    return prefix + "\U0010ffff"


async def pages(
    database: Database, prefix: str = "", after: str = ""
) -> AsyncIterator[list[tuple[str, bytes]]]:
    while rows := await database.page(prefix, after):
        after = rows[-1][0]
        yield rows


async def id_pages(database: Database, prefix: str = "", after: str = "") -> AsyncIterator[list[str]]:
    while ids := await database.ids(prefix, after):
        after = ids[-1]
        yield ids


async def delete_all(database: Database, prefix: str) -> None:
    async for _ in database.delete_range(prefix):
        pass


def require_stored(refusals: Refusals) -> None:
    for id, reason in refusals.items():
        raise BadInput(f"the store refused {id}: {reason}")


async def write(database: Database, documents: Mapping[str, bytes]) -> None:
    require_stored(await database.put(documents))


async def update(database: Database, id: str, change: Callable[[bytes | None], bytes | None]) -> bytes | None:
    """Apply `change` until no other writer comes between, and give the document as it then is.

    `change` gets None if there is no document, and returns None to leave things as they are.
    """
    for _ in range(SWAP_ATTEMPTS):
        old, revision = await database.read(id) or (None, None)
        if (new := change(old)) is None:
            return old
        if await database.swap(id, new, revision):
            return new
    raise Unavailable(f"cannot update {id}: too many writers, or most of the store's nodes are down")
