from enum import StrEnum
from typing import Any

from msgspec import Struct


class Level(StrEnum):
    """Zonemaster's levels. Compare them by `rank`."""

    DEBUG = "DEBUG"
    INFO = "INFO"
    NOTICE = "NOTICE"
    WARNING = "WARNING"
    ERROR = "ERROR"
    CRITICAL = "CRITICAL"

    @property
    def rank(self) -> int:
        return RANK[self]


RANK = {level: rank for rank, level in enumerate(Level)}


class Finding(Struct, gc=False):
    """Servers are named in `args` as Zonemaster names them.

    `ns` is "name/address" and `ns_ip` an address; `ns_list` and `ns_ip_list` hold several, joined by ";".
    """

    level: Level
    testcase: str
    tag: str
    args: dict[str, Any]
