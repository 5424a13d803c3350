"""The settings of the store."""

from typing import Annotated

from msgspec import Meta

from healthcheck.config.section import Seconds, Section


class Store(Section, frozen=True):
    """Where sets, the queue and results are kept."""

    url: str | None = None
    """A SQLite file, or a CouchDB URL such as http://user:password@host:5984 (--store).
    By default, a file in the user's data folder."""
    prefix: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]{0,99}\Z")] = "zonestat"
    """The start of every database's name."""
    timeout: Seconds = 60
    """The longest wait for CouchDB to answer, or for another process to let go of the SQLite file."""
