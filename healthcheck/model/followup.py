"""What people did about faults. All else in the ledger is derived from runs."""

from typing import Literal

from msgspec import Struct

State = Literal["open", "notified", "waived", "fixed", "returned"]


class Notice(Struct, frozen=True, omit_defaults=True):
    """A recipient was told of some causes that a run had found."""

    id: str  # the same if one letter is recorded twice
    recipient: str
    testrun: int
    at: float
    by: str
    causes: dict[str, str]  # id: its domains, joined by spaces, since CouchDB is slow with long lists
    address: str = ""
    ticket: str = ""


class Waiver(Struct, frozen=True):
    """The faults of a domain, or those that an operator must fix, are accepted for a time."""

    kind: Literal["domain", "operator"]
    target: str
    cause: str | None  # None for every cause
    reason: str
    until: float
    at: float
    by: str
    undone_at: float | None = None
    undone_by: str | None = None

    def holds_at(self, time: float) -> bool:
        return self.undone_at is None and time < self.until
