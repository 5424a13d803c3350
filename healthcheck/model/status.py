"""What the queue and the workers are doing now."""

from typing import NamedTuple

from msgspec import Struct

from healthcheck.model.reason import Reason


class WorkerTrouble(Reason):
    """The reasons in a worker's `trouble`."""

    OUTAGE = "service-outage", "{error}", "the store or Redis cannot be used"
    PAUSED = "worker-paused", "paused: {reason}", "paused, as this host's network fails"
    SHORT_OF_CPU = "worker-short-of-cpu", "paused: this process is short of CPU"


class Tally(Struct):
    """Live counts. Work may arrive twice and counts may be lost, so reports never use them."""

    done: int = 0
    failed: int = 0
    requeued: int = 0

    def add(self, other: "Tally") -> None:
        self.done += other.done
        self.failed += other.failed
        self.requeued += other.requeued


class Move(NamedTuple):
    """An item leaves one operator's lane: for another's if it is deferred, and else `to` is the same."""

    testrun: int
    operator: str  # empty for the lane that all others share
    to: str


class WorkerStatus(Struct):
    """A worker's heartbeat. `trouble`, `gaps` and `stays_out` hold reasons."""

    name: str  # host:pid
    started: float
    seen: float
    concurrency: int
    in_flight: int
    unwritten: int
    dispatcher: bool
    tally: Tally  # since it started
    rates: dict[int, float]  # run: domains a second, lately
    trouble: str | None  # why it cannot work just now
    gaps: list[str]  # what its host cannot measure
    stays_out: dict[int, str] = {}  # run: why it takes no part in it
    moves: list[tuple[Move, float]] = []  # each with its number a second, lately

    @property
    def host(self) -> str:
        return self.name.rpartition(":")[0]


class RunProgress(Struct):
    testrun: int
    domainset: str
    state: str
    total: int
    queued: int  # waiting or in flight
    done: int
    failed: int
    requeued: int
    rate: float  # domains a second, lately
    seconds_left: float | None  # None while nobody works on it
    waiting: int = 0  # those of the queued that are to get a second look


class Status(Struct):
    queue: dict[int, int]  # priority: domains waiting or in flight
    runs: list[RunProgress]  # those in progress
    workers: list[WorkerStatus]
