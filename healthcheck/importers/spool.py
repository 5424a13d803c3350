"""A spool holds input on disk until all of it is read and found good. Only then is the store touched."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import apsw
import msgspec

from healthcheck.errors import BadInput


class Spool:
    """Documents by key, in key order. Of two with one key, the first is kept."""

    def __init__(self) -> None:
        self._db = apsw.Connection("")  # a temporary file that goes even if the process is killed
        self._db.pragma("journal_mode", "OFF")
        self._db.pragma("cache_size", -48000)
        self._db.execute("CREATE TABLE spool (key TEXT PRIMARY KEY, document BLOB) WITHOUT ROWID; BEGIN")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._db.close()

    def add(self, documents: Iterable[tuple[str, dict[str, Any]]]) -> int:
        """Returns how many keys were new."""
        encode = msgspec.json.encode
        rows = ((key, encode(document) if document else None) for key, document in documents)
        before = self._db.total_changes()
        try:
            self._db.executemany("INSERT OR IGNORE INTO spool VALUES (?, ?)", rows)
        except apsw.Error as error:
            raise BadInput(f"cannot write a temporary file: {error}. TMPDIR picks the folder") from None
        return self._db.total_changes() - before

    def discard(self, key: str) -> None:
        self._db.execute("DELETE FROM spool WHERE key = ?", (key,))

    def __contains__(self, key: str) -> bool:
        return self._db.execute("SELECT 1 FROM spool WHERE key = ?", (key,)).get is not None

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM spool").get)

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        decode = msgspec.json.decode
        for key, document in self._db.execute("SELECT key, document FROM spool ORDER BY key"):
            yield key, decode(document) if document else {}
