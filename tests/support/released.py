"""The store that the first release made, and what that release said of it: see fixtures/format1/make."""

import gzip
import shutil
from contextlib import closing
from pathlib import Path

import apsw

from healthcheck.store import file_of, open_store
from healthcheck.store.backends.documents import write

FOLDER = Path(__file__).resolve().parents[1] / "fixtures/format1"


def said(name):
    """The output of a command, such as report-3.json."""
    return gzip.decompress((FOLDER / f"said/{name}.gz").read_bytes()).decode()


def documents():
    """By database and id, read without the product."""
    image = bytearray(gzip.decompress((FOLDER / "store.db.gz").read_bytes()))
    image[18:20] = b"\1\1"  # a database in memory cannot be in WAL mode
    with closing(apsw.Connection(":memory:")) as file:
        file.deserialize("main", bytes(image))
        return {
            table.partition("-")[2]: dict(file.execute(f'SELECT id, CAST(body AS BLOB) FROM "{table}"'))
            for (table,) in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }


async def install(settings):
    """Make the empty store that the settings name hold it, still in format 1."""
    if path := file_of(settings):
        with gzip.open(FOLDER / "store.db.gz") as packed, path.open("wb") as file:
            shutil.copyfileobj(packed, file)
        return
    async with open_store(settings, reading=True) as store:
        for name, bodies in documents().items():
            await write(store.database(name), bodies)
        await write(store.database("misc"), {"format": b'{"version":1}'})
