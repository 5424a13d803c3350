from enum import IntEnum

from healthcheck.errors import NotMeasured
from healthcheck.model.reason import DnsReason


class Verdict(IntEnum):
    """The verdict on a signature. One good signature is enough, so that on several is their minimum."""

    VALID = 0
    UNTRIED = 1  # past one of our own limits
    UNSUPPORTED = 2
    INVALID = 3
    EXPIRED = 4
    NOT_YET_VALID = 5
    NO_KEY = 6
    MISSING = 7

    def require_measured(self) -> None:
        if self is Verdict.UNTRIED:
            raise NotMeasured(DnsReason.TOO_COSTLY)
        if self is Verdict.UNSUPPORTED:
            raise NotMeasured(DnsReason.UNSUPPORTED)

    def holds(self) -> bool:
        self.require_measured()
        return self is Verdict.VALID
