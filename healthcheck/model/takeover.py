"""Takeover risks: names that a domain relies on, and that lie under a domain which does not exist in DNS."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.reason import Reason

Use = Literal["ns", "mx", "spf", "www", "mta-sts", "dmarc", "dkim", "dmarc-reports", "tls-reports"]


class TakeoverReason(Reason):
    UNKNOWN = (
        "registration-unknown",
        "a lookup failed before it showed whether a name lies under a registered domain",
    )


class Risk(Struct, frozen=True, gc=False):
    use: Use
    name: str  # as the domain's records have it; it may be an alias
    unregistered: str


class Takeover(Struct, omit_defaults=True):
    risks: list[Risk] = []
    unmeasured: str | None = None  # why there may be more
