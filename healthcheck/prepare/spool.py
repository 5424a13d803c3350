"""Input waits here, on disk, until all of it has been read and found good. Only then is the store touched."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, Self

import msgspec

from healthcheck.errors import BadInput


class Spool:
    """Documents by key, in key order. Of two with one key, the first is kept."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a temporary file that goes even if the process is killed
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -48000;"
            "CREATE TABLE spool (key TEXT PRIMARY KEY, document BLOB) WITHOUT ROWID"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._db.close()

    def add(self, documents: Iterable[tuple[str, dict[str, Any]]]) -> int:
        """Returns how many keys were new."""
        encode = msgspec.json.encode
        rows = ((key, encode(document) if document else None) for key, document in documents)
        try:
            return self._db.executemany("INSERT OR IGNORE INTO spool VALUES (?, ?)", rows).rowcount
        except sqlite3.OperationalError as error:
            raise BadInput(f"cannot write a temporary file: {error}. TMPDIR picks the folder") from None

    def discard(self, key: str) -> None:
        self._db.execute("DELETE FROM spool WHERE key = ?", (key,))

    def __contains__(self, key: str) -> bool:
        return self._db.execute("SELECT 1 FROM spool WHERE key = ?", (key,)).fetchone() is not None

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM spool").fetchone()[0])

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        decode = msgspec.json.decode
        for key, document in self._db.execute("SELECT key, document FROM spool ORDER BY key"):
            yield key, decode(document) if document else {}
