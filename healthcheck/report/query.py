"""A run's tables for others: a user's SQL, a connection of their own, and Parquet files."""

import asyncio
import shutil
import tempfile
import weakref
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from healthcheck.errors import BadInput
from healthcheck.report.labels import of_domains
from healthcheck.report.tables.connection import EVERY, Incomplete, Row, Sql, Tables

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PAGE = 10_000
OPTIONS = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 30000"  # larger groups take six times as long


async def answer(tables: Tables, sql: str) -> AsyncIterator[tuple[list[str], list[Row]]]:
    """The names of the columns, with each page of rows. There is at least one page.

    Only a SELECT is run, because DuckDB lets COPY write to any file that it may read.
    """
    import duckdb

    cursor = tables.connection.cursor()
    try:
        statements = cursor.extract_statements(sql)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise BadInput("a query is one SELECT statement; `SHOW TABLES` lists what it can read")
        await asyncio.to_thread(cursor.execute, statements[0])
        columns = [column[0] for column in cursor.description]
        yield columns, await asyncio.to_thread(cursor.fetchmany, PAGE)
        while page := await asyncio.to_thread(cursor.fetchmany, PAGE):
            yield columns, page
    except duckdb.PermissionException:
        raise BadInput(f"a query reads only the tables {', '.join(tables.files)}") from None
    except duckdb.Error as error:
        raise BadInput(str(error)) from None
    finally:
        cursor.interrupt()


def own_connection(tables: Tables) -> "DuckDBPyConnection":
    """A connection to copies of the tables, which go when it does.

    Its SQL cannot harm the cache, and it outlasts the archiving of its runs.
    """
    folder = tempfile.TemporaryDirectory(prefix="healthcheck-")
    try:
        copies = {
            name: [
                shutil.copyfile(path, Path(folder.name, f"{name}-{n}.parquet"))
                for n, path in enumerate(paths)
            ]
            for name, paths in tables.files.items()
        }
    except FileNotFoundError:
        raise Incomplete from None
    own = Tables(copies)
    connection = own.connection.cursor()
    weakref.finalize(connection, _release, own, folder)
    return connection


def _release(tables: Tables, folder: "tempfile.TemporaryDirectory[str]") -> None:
    tables.connection.close()
    folder.cleanup()


async def write_parquet(tables: Tables, folder: Path, where: Sql = EVERY) -> None:
    """A file TABLE.parquet for each table, with the rows of the domains that meet the condition."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            for name in tables.files:
                draft = Path(drafts, name).resolve()
                copy = f"COPY (FROM {name} WHERE ?) TO ? ({OPTIONS})"
                await Tables(tables.files, writable=draft).rows(copy, of_domains(where), str(draft))
            for name in tables.files:
                Path(drafts, name).replace(folder / f"{name}.parquet")
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
