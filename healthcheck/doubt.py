"""Failures that may be passing, or ours. A verdict that rests on one needs a second look.

Whoever meets such a failure calls `note`. The doubt goes to the scope that is running, and from there
to all who use that scope's outcome, so no check or collector has to pass it on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct


class Doubt(StrEnum):
    SILENCE = "silence"
    REFUSED = "refused"  # a connection
    BROKEN = "broken"  # a connection
    UPSTREAM = "upstream"  # no server of a zone on the way gave a usable reply


class Recheck(NamedTuple):
    """The terms on which a second look accepts a cached failure."""

    since: float  # Unix time; one that was met earlier is tried anew
    pause: float  # one that is met again after so many seconds is confirmed


class DoubtScope(Struct, eq=False):
    """A collector's run, a fact or a cached lookup, with the doubts that it met."""

    recheck: Recheck | None = None
    in_domain: list[Doubt] = []  # those of all its domain's facts; with none, there is nothing to trace
    noted: list[Doubt] = []
    skipped: set[str] = set()  # why it left some servers out
    sources: set["DoubtScope"] = set()  # other scopes whose outcome it uses

    def with_sources(self) -> set["DoubtScope"]:
        found, unvisited = {self}, [self]
        while unvisited:
            new = unvisited.pop().sources - found
            found |= new
            unvisited += new
        return found

    def doubts(self) -> list[Doubt]:
        if not (self.sources and self.in_domain):
            return self.noted
        return [doubt for work in self.with_sources() for doubt in work.noted]


running: ContextVar[DoubtScope | None] = ContextVar("running", default=None)


def note(*doubts: Doubt) -> None:
    if work := running.get():
        work.noted += doubts
        work.in_domain += doubts


def recheck() -> Recheck | None:
    """The terms of the second look that is running; None in a first look."""
    work = running.get()
    return work.recheck if work else None


@contextmanager
def within(work: DoubtScope | None) -> Iterator[None]:
    """The block's doubts, and those of the tasks that it starts, go to `work`. With None they are dropped."""
    token = running.set(work)
    try:
        yield
    finally:
        running.reset(token)
