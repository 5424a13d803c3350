"""A run, the items that it puts in the queue, and why one may end without a verdict."""

from typing import Any, Literal

from msgspec import Struct

from healthcheck.model.reason import Reason

DEFAULT_PRIORITY, MAX_PRIORITY = 5, 99

State = Literal["enqueueing", "running", "finished", "cancelled", "archiving", "archived", "deleting"]


class RunFailure(Reason):
    """The reasons in a result's `failed`."""

    TIMED_OUT = (
        "gathering-timed-out",
        "gathering timed out, on the last of {attempts} attempts",
        "gathering timed out",
    )
    ERROR = (
        "gathering-error",
        "{error}, on the last of {attempts} attempts",
        "gathering met an error in healthcheck",
    )
    WORKER_DIED = (
        "worker-died",
        "the worker died while it examined this domain, on the last of {attempts} attempts",
        "the worker died while it examined the domain",
    )
    LOOK_LOST = (
        "first-look-lost",
        "the first look could not be kept, on the last of {attempts} attempts",
        "the first look could not be kept",
    )
    UNSTORABLE = (
        "result-unstorable",
        "the result could not be stored: {error}",
        "the result could not be stored",
    )
    UNREADABLE = "result-unreadable", "the result cannot be read: {error}", "the result cannot be read"


class Claim(Struct, frozen=True):
    """The process that is enqueueing, archiving or deleting a run, and when it last got on with it."""

    host: str
    pid: int
    at: float


class Run(Struct, frozen=True):
    """The Perl Healthcheck wrote only the first three fields."""

    testrun: int
    domainset: str
    queued_at: float
    state: State = "finished"
    priority: int = DEFAULT_PRIORITY
    collect: tuple[str, ...] = ()
    total: int | None = None
    finished_at: float | None = None
    retried_at: float | None = None
    rule_version: str | None = None
    version: str | None = None  # of the program that queued it
    case_versions: dict[str, str] = {}  # test case: a digest of its rules
    gaps: tuple[str, ...] = ()  # reasons: what its workers could not measure
    settings: dict[str, dict[str, Any]] = {}
    to_queue: tuple[Literal["set", "failed"], ...] = ()  # what is left to do while enqueueing
    claim: Claim | None = None
    recheck_of: int | None = None  # the run of which this one examines some domains again

    @property
    def in_progress(self) -> bool:
        return self.state in ("enqueueing", "running")

    @property
    def has_results(self) -> bool:
        """Whether every result that the run has gathered is still stored."""
        return self.state not in ("archiving", "archived", "deleting")


class Recheck(Struct, frozen=True):
    """Some domains of a run, to be examined again."""

    of: int
    members: dict[str, dict[str, str]]  # domain: labels


class Item(Struct, frozen=True, gc=False):
    """A domain that waits in the queue."""

    domain: str
    testrun: int
    priority: int = DEFAULT_PRIORITY
    requeued: int = 0
    not_before: int = 0  # Unix seconds
    crashes: int = 0  # workers that died while they held it
    looks: int = 0  # those that left it in doubt

    @property
    def id(self) -> str:
        """Sorts in the order of service, so that the queue needs no index beside its ids."""
        lane = f"p{self.priority:03}-{self.testrun:07}"
        counts = f"{self.requeued}-{self.crashes}" + (f"+{self.looks}" if self.looks else "")
        return f"{lane}-{int(self.not_before):010}-{counts}-{self.domain}"

    @classmethod
    def from_id(cls, id: str) -> "Item":
        priority, testrun, not_before, requeued, crashes, domain = id[1:].split("-", 5)
        crashes, _, looks = crashes.partition("+")
        return cls(
            domain, int(testrun), int(priority), int(requeued), int(not_before), int(crashes), int(looks or 0)
        )
