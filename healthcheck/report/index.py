"""All that is kept of a fold, and how it is laid out in the store."""

from msgspec import Struct

from healthcheck.report.chunked import StoredList, StoredSets
from healthcheck.report.ranking import Entry
from healthcheck.report.summary import Summary
from healthcheck.store.repositories.summaries import Parts

# Raise it when a fold would keep anything else of the same results.
VERSION = 3
FIX_KEYS = "fixes "
SEEN_CHUNK = 10_000
SERVER_FIGURES = {
    "name-servers": "name server",
    "name-server-addresses": "name server",
    "mail-servers": "mail server",
    "mail-server-addresses": "mail server",
    "web-servers": "web server",
}


class Layout(Struct):
    prefix: str  # of the ids of its parts; another for each fold that may differ
    domains: int = 0
    buckets: int = 0
    fixes: int = 0
    servers: int = 0
    seen: int = 0


class Head(Struct):
    """Written last, so the parts that it names are all there."""

    results: str  # changes whenever the run's results may have
    rules: str  # changes with what a fold takes from the catalogue
    built: float
    layout: Layout
    trend: Summary  # the figures with fixed rows


def head_id(run: int) -> str:
    return f"{run}-head"


def operator_key(operator: str) -> str:
    return f"{FIX_KEYS}at:{operator}"


def cause_key(cause_id: str) -> str:
    return f"{FIX_KEYS}of:{cause_id}"


class Index:
    """`groups` has positions in `names` for each figure's keys, and in `fixes` for the `FIX_KEYS`."""

    def __init__(self, figures: Parts, index: Parts, layout: Layout) -> None:
        self.figures, self._index, self.prefix = figures, index, layout.prefix
        self.summary_id = f"{layout.prefix}-summary"
        self.names = StoredList[str](index, f"{self.prefix}-names", str, 2000, layout.domains)
        self.groups = StoredSets(index, f"{self.prefix}-groups", layout.buckets)
        self.fixes = StoredList[Entry](index, f"{self.prefix}-fixes", Entry, 200, layout.fixes)
        self.servers = StoredList[str](index, f"{self.prefix}-servers", str, 10_000, layout.servers)
        # Every cause that a run of the set has had so far, with the first such run.
        self.seen = StoredList[tuple[str, int]](
            figures, f"{self.prefix}-seen", tuple[str, int], SEEN_CHUNK, layout.seen
        )

    def __reduce__(self) -> tuple[type["Index"], tuple[Parts, Parts, Layout]]:
        """So that one process can fold a run in memory for another."""
        return Index, (self.figures, self._index, self.layout())

    def layout(self) -> Layout:
        sizes = self.names.size, self.groups.buckets, self.fixes.size, self.servers.size, self.seen.size
        return Layout(self.prefix, *sizes)
