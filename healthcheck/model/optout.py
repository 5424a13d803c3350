import math
from typing import Literal

from msgspec import Struct


class OptOut(Struct, frozen=True):
    """`dns-only` still allows DNS queries; `no-contact` allows nothing."""

    kind: Literal["domain", "network"]
    target: str  # a domain, which covers all below it, or a network in CIDR form
    level: Literal["dns-only", "no-contact"]
    reason: str
    created: float
    expires: float | None = None

    @property
    def ends(self) -> float:
        return math.inf if self.expires is None else self.expires

    def forbids_more_than(self, other: "OptOut") -> bool:
        return (self.level, other.level) == ("no-contact", "dns-only") or self.ends > other.ends
