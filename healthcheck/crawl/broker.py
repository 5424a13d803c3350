"""How items get from the dispatcher to the workers. A broker may forget anything at any time."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from healthcheck.model.run import Item
from healthcheck.model.status import Tally, WorkerStatus

BEATS_PER_LEASE = 5


class Delivery(NamedTuple):
    receipt: str
    item: Item


class Load(NamedTuple):
    waiting: int
    taken: int


class Heartbeats(Protocol):
    """The workers' latest heartbeats and their counts for each run, which `status` reads."""

    async def workers(self) -> list[WorkerStatus]: ...

    async def tallies(self, runs: Collection[int]) -> dict[int, Tally]: ...


class Broker(Protocol):
    """Delivers queue items, and elects the dispatcher. Any call may raise Unavailable."""

    async def lead(self) -> Load | None:
        """Take or renew the dispatcher's lease. None if another process has it."""

    async def capacity(self) -> int:
        """How many domains all workers together examine at a time."""

    async def workers(self) -> list[WorkerStatus]:
        """The latest heartbeat of each worker that shares this broker."""

    async def held(self) -> list[Item]:
        """The items that are waiting or taken."""

    async def offer(self, items: Collection[Item]) -> None: ...

    async def recall(self) -> None:
        """Withdraw all that is waiting."""

    async def abandoned(self) -> list[Delivery]:
        """The deliveries that dead workers had taken."""

    async def take(self, count: int) -> list[Delivery]:
        """Up to `count` deliveries. Waits a while if nothing is on offer."""

    async def release(self, deliveries: Collection[Delivery]) -> None:
        """Forget the deliveries. Items that are still queued will be offered again."""

    async def beat(self, status: WorkerStatus, news: Mapping[int, Tally]) -> None:
        """Show that this worker lives and still works on what it took, and add to each run's tally."""

    async def leave(self) -> None:
        """Release all that this worker has taken, and the lease."""
