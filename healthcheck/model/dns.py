"""The `dns` section: what statistics need beyond the findings. None means not measured."""

from typing import Literal

from msgspec import Struct


class NameServer(Struct, omit_defaults=True, gc=False):
    name: str
    address: str | None = None  # None if the name has no address
    asn: tuple[int, ...] | None = None


class Dnssec(Struct, omit_defaults=True, gc=False):
    """`island` is signed without a DS at the parent; `broken` has a DS that does not lead to valid data."""

    status: Literal["unsigned", "island", "valid", "broken"]
    algorithms: tuple[int, ...] = ()


class Dns(Struct, omit_defaults=True):
    """`unserved` is delegated with no working server; `not-a-zone` is a name inside the zone `parent`."""

    status: Literal["served", "unserved", "undelegated", "not-a-zone"] | None = None
    parent: str | None = None
    nameservers: list[NameServer] = []
    dnssec: Dnssec | None = None
