"""A run, the items that it puts in the queue, and why one may end without a verdict."""

from collections.abc import Collection, Mapping
from typing import Any, Literal
from zlib import crc32

from msgspec import Struct

from healthcheck.model.reason import Reason
from healthcheck.names import is_within

DEFAULT_PRIORITY, MAX_PRIORITY = 5, 99
RANKS = 0x10000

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
    operator: str = ""  # from `operator_key`, if its name servers have many of the run's domains
    rank: int = 0  # its place among the run's first attempts, below RANKS

    @property
    def lane(self) -> str:
        """What the ids of one run, priority and operator start with."""
        return f"p{self.priority:03}-{self.testrun:07}{self.operator and '@'}{self.operator}-"

    @property
    def id(self) -> str:
        """Sorts in the lane's order of service, so that the queue needs no index beside its ids."""
        looks, rank = f"+{self.looks}" if self.looks else "", f".{self.rank:04x}" if self.rank else ""
        counts = f"{self.requeued}-{self.crashes}{looks}{rank}"
        return f"{self.lane}{int(self.not_before):010}-{counts}-{self.domain}"

    @classmethod
    def from_id(cls, id: str) -> "Item":
        priority, testrun, not_before, requeued, crashes, domain = id[1:].split("-", 5)
        testrun, _, operator = testrun.partition("@")
        crashes, _, rank = crashes.partition(".")
        crashes, _, looks = crashes.partition("+")
        attempts = int(requeued), int(not_before), int(crashes), int(looks or 0)
        return cls(domain, int(testrun), int(priority), *attempts, operator, int(rank or "0", 16))


def operator_key(domain: str, servers: Mapping[str, Collection[str]]) -> str:
    """Equal for domains that share their first name server, and empty if there is none.

    `servers` has the known addresses of each name. A server named after the domain is known by its address.
    """
    if not (name := min(servers, default=None)):
        return ""
    server = min(servers[name], default=name) if is_within(name, domain) else name
    return f"{crc32(server.encode()):08x}"
