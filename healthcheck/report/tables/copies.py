"""A local copy of a run's results, for a store that is a server: CouchDB is slow to give documents by id."""

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

import apsw
from msgspec import json

from healthcheck.errors import Unavailable
from healthcheck.report.tables.connection import Incomplete, Tables
from healthcheck.store import Store

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FILE = "results.sqlite"  # in the folder of the run's tables
BUSY_MILLISECONDS = 600_000  # the processes that build the tables write in turn
Reader = Callable[[], dict[str, bytes]]


def add_copies(folder: Path, bodies: Mapping[str, bytes]) -> None:
    compress = partial(zstd.ZstdCompressor(1).compress, mode=zstd.ZstdCompressor.FLUSH_FRAME)
    rows = [(domain, compress(body)) for domain, body in bodies.items()]
    try:
        with closing(apsw.Connection(str(folder / FILE))) as file:
            file.set_busy_timeout(BUSY_MILLISECONDS)
            file.execute("PRAGMA synchronous = OFF; BEGIN IMMEDIATE")
            file.execute("CREATE TABLE IF NOT EXISTS results (domain TEXT PRIMARY KEY, body BLOB)")
            file.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)
            file.execute("COMMIT")
    except apsw.Error as error:
        raise Unavailable(f"cannot write tables in {folder}: {error}") from None


async def reader_of(store: Store, tables: Tables, run: int, domains: Collection[str]) -> Reader:
    """A function that any process can call for these domains' stored results, which must all be there."""
    folder = next(file.parent for file in tables.files["domains"] if file.parents[1].name == str(run))
    if (folder / FILE).exists():
        return partial(_whole, partial(_copies, folder / FILE, list(domains)), len(domains))
    return partial(_whole, await store.results.reader(run, domains), len(domains))


def _whole(read: Reader, size: int) -> dict[str, bytes]:
    if len(bodies := read()) < size:
        raise Incomplete
    return bodies


def _copies(path: Path, domains: list[str]) -> dict[str, bytes]:
    query = "SELECT domain, body FROM results WHERE domain IN (SELECT value FROM json_each(?))"
    try:
        with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as file:
            rows = file.execute(query, [json.encode(domains).decode()])
            return {domain: zstd.decompress(body) for domain, body in rows}
    except apsw.CantOpenError:
        raise Incomplete from None
