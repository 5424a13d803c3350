from healthcheck.config.section import Section


class Store(Section):
    """Where sets, the queue and results are kept."""

    url: str | None = None
    """A SQLite file or a CouchDB URL (--store). By default, a file in the user's data folder."""
    prefix: str = "zonestat"
    """The start of every database's name."""
