from enum import IntEnum

from healthcheck.errors import NotMeasured


class Verdict(IntEnum):
    """On a signature. One good signature is enough, so the verdict on several is their minimum."""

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
            raise NotMeasured("some DNSSEC keys or signatures are too many or too large to verify")
        if self is Verdict.UNSUPPORTED:
            raise NotMeasured("a DNSSEC algorithm is not supported")

    def holds(self) -> bool:
        self.require_measured()
        return self is Verdict.VALID
