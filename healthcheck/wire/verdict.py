from enum import IntEnum

from healthcheck.errors import NotMeasured

TOO_COSTLY = "some DNSSEC keys or signatures are too many or too large to verify"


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

    def holds(self) -> bool:
        """Raises NotMeasured if we cannot tell."""
        if self is Verdict.UNTRIED:
            raise NotMeasured(TOO_COSTLY)
        if self is Verdict.UNSUPPORTED:
            raise NotMeasured("a DNSSEC algorithm is not supported")
        return self is Verdict.VALID
