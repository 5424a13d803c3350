"""The interfaces through which a fleet's processes share rate limits and visits. Redis backs them."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, Protocol


class Demand(NamedTuple):
    """Queries waiting for one address, and how many it may get in a second."""

    waiting: int
    rate: float


class Quota(Protocol):
    async def lease(self, demands: Mapping[str, Demand]) -> Mapping[str, int]:
        """How many of the waiting queries may leave now, by address. Never raises."""


class Visits(Protocol):
    async def once(self, testrun: int, key: str, visit: Callable[[], Awaitable[bytes]]) -> bytes:
        """The outcome of `visit`, made by only one process in a run. If Redis is down, each makes its own."""
