"""The data of a CAA record (RFC 8659 §4.1)."""

from typing import NamedTuple

CRITICAL = 128
KNOWN_TAGS = ("issue", "issuewild", "iodef", "issuemail", "issuevmc", "contactemail", "contactphone")


class Property(NamedTuple):
    flags: int
    tag: str  # in lower case, as the value is
    value: str


def read_property(rdata: bytes) -> Property | None:
    """None if the record has no valid tag."""
    end = 2 + int.from_bytes(rdata[1:2])
    if len(rdata) < end or not rdata[2:end].isalnum():
        return None
    return Property(rdata[0], rdata[2:end].decode().lower(), rdata[end:].decode(errors="replace").lower())
