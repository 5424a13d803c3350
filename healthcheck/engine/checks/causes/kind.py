"""How a kind of cause is declared."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal

from healthcheck.model.catalogue import CauseInfo
from healthcheck.model.cause import Party
from healthcheck.model.result import Result


@dataclass(frozen=True, eq=False)
class Kind:
    """One thing to fix. Its words hold for every domain that has it, and so have no fields.

    The consequence tells the domain's owner what it costs. The remedy says what is to be done, in words that
    the owner can pass on unchanged to the party that must act.
    """

    id: str
    party: Party
    title: str
    consequence: str
    remedy: str
    _: KW_ONLY
    # In place of the test case's. It may have {domain}, {host}, {address}, {addresses} (one for each name
    # server) and the arguments of the finding, whose own `domain` is {subject}.
    command: str = ""
    # The kinds whose findings follow from this one. A name server's fault explains only those about itself.
    explains: tuple["Kind", ...] = ()
    # The kinds that follow from it only at the servers that its own findings name.
    explains_there: tuple["Kind", ...] = ()
    # The service that it can take down.
    stops: Literal["dns", "mail", "web"] | None = None
    # Nothing is broken: a practice is not followed. Such a cause is a NOTICE, and comes after the faults.
    advice: bool = False
    # Where the condition holds, its findings are of that other kind, which some tag must name as well.
    unless: tuple[Callable[[Result], bool], "Kind"] | None = None

    @cached_property
    def followers(self) -> frozenset["Kind"]:
        """The kinds that it explains, directly or through others."""
        return _with_followers(self.explains + self.explains_there)

    @cached_property
    def followers_everywhere(self) -> frozenset["Kind"]:
        """Those that follow at whatever server."""
        direct = () if self.party is Party.SERVER else self.explains
        return frozenset(direct).union(*(kind.followers_everywhere for kind in direct))

    @cached_property
    def info(self) -> CauseInfo:
        return CauseInfo(self.id, self.title, self.consequence, self.remedy, self.advice)


def _with_followers(kinds: tuple[Kind, ...]) -> frozenset[Kind]:
    return frozenset(kinds).union(*(kind.followers for kind in kinds))
