"""The embedded store: one SQLite file, with a table for each database.

APSW brings its own SQLite. The system's may lack RETURNING (before 3.35), or let several writers corrupt
a file in WAL mode (before 3.51.3).

Reads never wait in WAL mode, so they run on the event loop. Writes may wait for another process, so they
run in a thread. Each is one statement, since a thread must win back the interpreter lock after every step,
and would hold the file's write lock meanwhile.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import apsw
from msgspec import json

from healthcheck.errors import BadInput, Unavailable
from healthcheck.store.backends.documents import (
    PAGE,
    Part,
    Refusals,
    Revision,
    full_name,
    past,
    short_names,
)
from healthcheck.store.versions import FIRST, require_known

APPLICATION_ID = int.from_bytes(b"HLTH")
MAX_PARAMETERS = 10_000
SORTED_AT_ONCE = 250_000
MAX_BUSY_MILLISECONDS = 2**31 - 1
RANGE = "id >= ? AND id < ?"

Value = str | bytes | int


@asynccontextmanager
async def open_sqlite(path: Path, prefix: str, timeout: float) -> AsyncIterator["Sqlite"]:
    _create_file(path)
    with (
        closing(_connect(path, timeout)) as writer,
        closing(_connect(path, timeout)) as reader,
        ThreadPoolExecutor(1, "sqlite") as thread,
    ):
        await asyncio.get_running_loop().run_in_executor(thread, _prepare, writer, path, timeout)
        yield Sqlite(path, prefix, timeout, reader, writer, thread)


def _create_file(path: Path) -> None:
    """It will hold password hashes, so it is not for everyone to read."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o660))
    except OSError as error:
        raise BadInput(f"cannot open the store {path}: {error.strerror}") from None
    if not path.is_file():
        raise BadInput(f"the store {path} is not a file")


def _connect(path: Path, timeout: float) -> apsw.Connection:
    with _translating_errors(path):
        connection = apsw.Connection(str(path.absolute()))
        connection.set_busy_timeout(min(round(timeout * 1000), MAX_BUSY_MILLISECONDS))
        return connection


def _prepare(connection: apsw.Connection, path: Path, timeout: float) -> None:
    with _translating_errors(path):
        size = path.stat().st_size
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchall()[0]
        if application != APPLICATION_ID:
            if application or version or tables or size == 1:  # SQLite takes one byte for an empty file
                raise BadInput(f"{path} is not a healthcheck store")
            connection.execute(
                f"BEGIN IMMEDIATE; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FIRST}; COMMIT"
            )
        require_known(cast(int, version), FIRST, str(path))
        _enter_wal_mode(connection, time.monotonic() + timeout)
        # A power cut may lose the last writes, but only ever in order: a result before its queue item.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = FAST").fetchall()
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}").fetchall()


def _enter_wal_mode(connection: apsw.Connection, deadline: float) -> None:
    """SQLite does not wait for this lock itself, and processes that start together all want it."""
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def _translating_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except apsw.NotADBError:
        raise BadInput(f"{path} is not a healthcheck store") from None
    except apsw.Error as error:
        denied = isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError)
        advice = "; the file and its folder must be writable" if denied else ""
        raise Unavailable(f"cannot use the store {path}: {error}{advice}") from None


def _read_anew(path: Path, timeout: float, table: str, sql: str, *parameters: Value) -> dict[str, bytes]:
    """Documents by id, through a connection of its own, as another process needs."""
    with closing(_connect(path, timeout)) as connection, _translating_errors(path):
        return dict(connection.execute(sql, parameters)) if connection.table_exists(None, table) else {}


def _bodies(read: Callable[..., dict[str, bytes]], *arguments: Value) -> list[bytes]:
    return list(read(*arguments).values())


class Sqlite:
    def __init__(
        self,
        path: Path,
        prefix: str,
        timeout: float,
        reader: apsw.Connection,
        writer: apsw.Connection,
        thread: ThreadPoolExecutor,
    ) -> None:
        self.path: Path | None = path
        self.where, self.cache = str(path), Path(f"{path.absolute()}-tables", prefix)
        self._file, self._prefix = path, prefix
        self.read_anew = partial(_read_anew, path.absolute(), timeout)
        self._reader, self._writer, self._thread = reader, writer, thread

    def database(self, name: str) -> "Table":
        return Table(self, full_name(self._prefix, name))

    async def names(self) -> list[str]:
        rows = await self.query("sqlite_master", "SELECT name FROM sqlite_master WHERE type = 'table'")
        return short_names(self._prefix, [name for (name,) in rows])

    async def query(self, table: str, sql: str, parameters: Sequence[Value] = ()) -> list[Any]:
        await asyncio.sleep(0)  # a long scan must let other tasks run
        return self._execute(self._reader, table, sql, parameters)

    async def in_thread(
        self, table: str, sql: str, parameters: Sequence[Value] = (), create: str = ""
    ) -> list[Any]:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(
            self._thread, self._execute, self._writer, table, sql, parameters, create
        )

    def _execute(
        self, connection: apsw.Connection, table: str, sql: str, parameters: Sequence[Value], create: str = ""
    ) -> list[Any]:
        """A missing table is made with `create`, or without it taken as empty."""
        with _translating_errors(self._file):
            try:
                return connection.execute(sql, parameters).fetchall()
            except apsw.SQLError:  # an error of another kind comes again below
                if create:
                    connection.execute(create)
                elif not connection.table_exists(None, table):
                    return []
            return connection.execute(sql, parameters).fetchall()


class Table:
    """Bodies are kept as text, for SQLite's JSON functions. A document is its own revision."""

    def __init__(self, file: Sqlite, name: str) -> None:
        self._query, self._in_thread = partial(file.query, name), partial(file.in_thread, name)
        self._read_anew = partial(file.read_anew, name)
        self._table = '"' + name.replace('"', '""') + '"'
        self._create = f"CREATE TABLE IF NOT EXISTS {self._table} (id TEXT PRIMARY KEY, body TEXT NOT NULL)"
        self._select = f"SELECT id, CAST(body AS BLOB) FROM {self._table}"

    async def get(self, ids: Collection[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for batch in _batches(list(ids)):
            found.update(await self._query(f"{self._select} WHERE {_among('id', batch)}", batch))
        return found

    async def reader(self, ids: Collection[str]) -> Callable[[], dict[str, bytes]]:
        sql = f"{self._select} WHERE id IN (SELECT value FROM json_each(?))"
        return partial(self._read_anew, sql, json.encode(list(ids)).decode())

    async def put(self, documents: Mapping[str, bytes]) -> Refusals:
        return await self._insert(documents, "UPDATE SET body = excluded.body")

    async def add(self, documents: Mapping[str, bytes]) -> Refusals:
        return await self._insert(documents, "NOTHING")

    async def _insert(self, documents: Mapping[str, bytes], on_conflict: str) -> Refusals:
        for batch in _batches([value for row in documents.items() for value in row]):
            rows = ",".join(["(?,?)"] * (len(batch) // 2))
            sql = (
                f"INSERT INTO {self._table} SELECT column1, CAST(column2 AS TEXT) FROM (VALUES {rows}) "
                f"WHERE true ON CONFLICT (id) DO {on_conflict}"
            )
            await self._in_thread(sql, batch, self._create)
        return {}

    async def read(self, id: str) -> tuple[bytes, Revision] | None:
        body = (await self.get([id])).get(id)
        return None if body is None else (body, body)

    async def swap(self, id: str, body: bytes, revision: Revision | None) -> bool:
        if revision is None:
            sql = f"INSERT OR IGNORE INTO {self._table} VALUES (?, CAST(? AS TEXT)) RETURNING 1"
            return bool(await self._in_thread(sql, (id, body), self._create))
        sql = f"UPDATE {self._table} SET body = CAST(? AS TEXT) WHERE id = ? AND body = CAST(? AS TEXT)"
        return bool(await self._in_thread(f"{sql} RETURNING 1", (body, id, revision)))

    async def page(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[tuple[str, bytes]]:
        sql = f"{self._select} WHERE {RANGE} ORDER BY id LIMIT ?"
        return await self._query(sql, (*_range(prefix, after), limit))

    async def ids(self, prefix: str = "", after: str = "", limit: int = PAGE) -> list[str]:
        sql = f"SELECT id FROM {self._table} WHERE {RANGE} ORDER BY id LIMIT ?"
        return [id for (id,) in await self._query(sql, (*_range(prefix, after), limit))]

    async def parts(self, prefix: str, size: int) -> AsyncIterator[Part]:
        last_id = f"SELECT max(id) FROM (SELECT id FROM {self._table} WHERE {RANGE} ORDER BY id LIMIT ?)"
        between = f"{self._select} WHERE id BETWEEN ? AND ? ORDER BY id"
        start, end = _range(prefix)
        while (rows := await self._query(last_id, (start, end, size))) and (last := rows[0][0]):
            yield Part(last.removeprefix(prefix), partial(_bodies, self._read_anew, between, start, last))
            start = last + "\0"

    async def count(self, prefix: str = "") -> int:
        # Counting a million ids would hold up the event loop.
        rows = await self._in_thread(f"SELECT count(*) FROM {self._table} WHERE {RANGE}", _range(prefix))
        return int(rows[0][0]) if rows else 0

    async def delete(self, ids: Collection[str]) -> int:
        return sum([await self._delete(_among("id", batch), batch) for batch in _batches(list(ids))])

    async def delete_range(self, prefix: str) -> AsyncIterator[int]:
        """In the order in which the rows lie in the file, so that each page is rewritten only once."""
        sql = f"SELECT rowid FROM {self._table} WHERE {RANGE} LIMIT {SORTED_AT_ONCE}"
        while rows := sorted(row for (row,) in await self._in_thread(sql, _range(prefix))):
            for batch in _batches(rows):
                # Another process may have given a row's number to another document meanwhile.
                where = f"{_among('rowid', batch)} AND +id >= ? AND +id < ?"
                yield await self._delete(where, (*batch, *_range(prefix)))

    async def _delete(self, where: str, parameters: Sequence[Value]) -> int:
        sql = f"DELETE FROM {self._table} WHERE {where}; SELECT changes()"
        return sum(count for (count,) in await self._in_thread(sql, parameters))

    async def create(self) -> None:
        await self._in_thread(self._create)

    async def drop(self) -> None:
        await self._in_thread(f"DROP TABLE IF EXISTS {self._table}")


def _range(prefix: str, after: str = "") -> tuple[str, str]:
    return max(prefix, after + "\0"), past(prefix)


def _among(column: str, values: Sequence[Value]) -> str:
    return f"{column} IN ({','.join('?' * len(values))})"


def _batches(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (values[start : start + MAX_PARAMETERS] for start in range(0, len(values), MAX_PARAMETERS))
