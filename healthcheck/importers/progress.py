"""Messages and progress bars that an import sends to its caller."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

Advance = Callable[[int], None]


@contextmanager
def _unseen(_description: str, _total: int | None, _unit: str) -> Iterator[Advance]:
    yield lambda _amount: None


@dataclass(frozen=True)
class ProgressReporter:
    say: Callable[[str], None] = lambda _message: None
    progress: Callable[[str, int | None, str], AbstractContextManager[Advance]] = _unseen
    """Takes a description, the total if known, and its unit."""
