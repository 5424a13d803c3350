from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from time import monotonic

from healthcheck.model.status import Tally

RECENT_SECONDS = 30


class Meter:
    """Counts what this process has stored."""

    def __init__(self, progress: Callable[[int], object] | None = None) -> None:
        self._progress = progress
        self._news: dict[int, Tally] = defaultdict(Tally)
        self._recent: dict[int, deque[tuple[float, int]]] = defaultdict(deque)
        self.total = Tally()

    def count(self, tallies: Mapping[int, Tally]) -> None:
        for run, tally in tallies.items():
            self.total.add(tally)
            self._news[run].add(tally)
            self._recent[run].append((monotonic(), tally.done))
            if self._progress:
                self._progress(tally.done)

    def take_news(self) -> dict[int, Tally]:
        news, self._news = self._news, defaultdict(Tally)
        return news

    def rates(self) -> dict[int, float]:
        """Domains a second in each run, lately."""
        now, rates = monotonic(), {}
        for run, batches in list(self._recent.items()):
            if batches[-1][0] < now - RECENT_SECONDS:
                del self._recent[run]
            elif len(batches) > 1:
                while batches[1][0] < now - RECENT_SECONDS:
                    batches.popleft()
                since, earlier = batches[0]
                rates[run] = (sum(done for _, done in batches) - earlier) / (now - since)
        return rates
