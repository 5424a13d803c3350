"""The routes to a domain's servers, as RPKI judges them (RFC 6811)."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.reason import Reason

Validity = Literal["valid", "invalid", "unknown"]


class RouteReason(Reason):
    UNREADABLE = "rpki-file-unreadable", "rpki.file cannot be read as a list of validated prefixes"
    STALE = "rpki-file-stale", "rpki.file is older than rpki.max_age"
    NO_ORIGIN = "route-not-found", "the route to some server could not be looked up"


class Route(Struct, frozen=True, gc=False):
    host: str
    ip: str
    prefix: str
    asn: int
    validity: Validity


class Routes(Struct, omit_defaults=True):
    announced: list[Route] = []
    unmeasured: str | None = None  # why some may be missing
