"""SQL on the tables of one or more runs. DuckDB is slow to import, so that waits until it is needed."""

import asyncio
import glob
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import json

from healthcheck.errors import Unavailable
from healthcheck.model.finding import Level

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY = "400MB"  # a query that needs more goes on with temporary files
QUERIES = 3  # at once on a connection, since they share its memory
Row = tuple[Any, ...]


class Incomplete(Unavailable):
    def __str__(self) -> str:
        return "the run was retried, archived or deleted while it was read; try again"


class Sql:
    """Our own text, with a ? for each value. A value is a parameter, unless it is itself Sql."""

    def __init__(self, text: str, *values: object) -> None:
        self.text, *rest = text.split("?")
        self.parameters: list[object] = []
        for value, following in zip(values, rest, strict=True):
            self.text += (value.text if isinstance(value, Sql) else "?") + following
            self.parameters += value.parameters if isinstance(value, Sql) else [value]


EVERY = Sql("true")


def joined(separator: str, parts: Iterable[Sql]) -> Sql:
    listed = list(parts)
    return Sql(separator.join("?" * len(listed)), *listed)


def all_of(*conditions: Sql) -> Sql:
    given = [Sql("(?)", each) for each in conditions if each is not EVERY]
    return joined(" AND ", given) if given else EVERY


def among(column: str | Sql, values: Iterable[str]) -> Sql:
    """The values go as one JSON text, since DuckDB takes a Python list slowly."""
    subject, listed = column if isinstance(column, Sql) else Sql(column), list(values)
    if len(listed) <= 1:
        return Sql("? = ?", subject, *listed) if listed else Sql("false")
    return Sql("""? IN (SELECT unnest(from_json(?, '["VARCHAR"]')))""", subject, _text(listed))


def relation(rows: Iterable[Row], **types: str) -> Sql:
    """Rows from Python as a subquery, with columns of these names and types."""
    objects = [dict(zip(types, row, strict=True)) for row in rows]
    return Sql(f"(SELECT unnest(from_json(?, '{_text([types])}'), max_depth := 2))", _text(objects))


def _text(value: object) -> str:
    return json.encode(value).decode()


def connect(spill: Path, **settings: Any) -> "DuckDBPyConnection":
    """One that never fetches an extension, and never reads Python's variables."""
    import duckdb

    closed = "autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements"
    limits = {"memory_limit": MEMORY, "temp_directory": str(spill / "spill")}
    connection = duckdb.connect(config={**dict.fromkeys(closed, False), **limits, **settings})
    connection.execute("SET enable_progress_bar = false")
    return connection


def files_in(folder: Path) -> dict[str, list[Path]]:
    """The Parquet files of each table, in the order of their domains."""
    files: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("*.parquet")):
        files.setdefault(file.stem.partition("-")[0], []).append(file)
    if not files:
        raise Incomplete
    return files


class Tables:
    """A view for each name in `files`. SQL can reach no other file, no extension and no network.

    `severity(level)` is a number that grows with the level.
    """

    def __init__(
        self, files: Mapping[str, list[Path]], owner: object = None, writable: Path | None = None
    ) -> None:
        self._owner = owner  # the files of a run in progress last as long as it does
        self.files, self._spill = files, tempfile.TemporaryDirectory(prefix="healthcheck-")
        self.connection, self._threads = connect(Path(self._spill.name)), ThreadPoolExecutor(QUERIES)
        with self._translating_errors():
            for name, paths in files.items():
                self.connection.read_parquet([glob.escape(str(path)) for path in paths]).create_view(name)
        paths_read = [str(path) for path in chain(*files.values(), [writable]) if path]
        self.connection.execute("SET allowed_paths = ?", [[*paths_read, *map(glob.escape, paths_read)]])
        ranks = " ".join(f"WHEN '{level}' THEN {level.rank}" for level in Level)
        self.connection.execute(
            f"CREATE MACRO severity(level) AS CASE level {ranks} END; SET parquet_metadata_cache = true;"
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    async def rows(self, text: str, *values: object) -> list[Row]:
        """The arguments are those of Sql. The query runs in a thread."""
        return [row async for page in self.pages(text, *values) for row in page]

    async def value(self, text: str, *values: object) -> Any:
        return (await self.rows(text, *values))[0][0]

    async def pages(self, text: str, *values: object, size: int = 10_000) -> AsyncIterator[list[Row]]:
        sql, cursor = Sql(text, *values), self.connection.cursor()
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._threads)
        try:
            with self._translating_errors():
                await in_thread(cursor.execute, sql.text, sql.parameters)
                while page := await in_thread(cursor.fetchmany, size):
                    yield page
        finally:
            cursor.interrupt()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.Error as error:
            if not all(path.exists() for paths in self.files.values() for path in paths):
                raise Incomplete from None
            if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
                raise Unavailable(f"cannot query the run's tables: {error}") from None
            raise
