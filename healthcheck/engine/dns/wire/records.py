"""Resource records. Those of a type without a class of its own keep their data as bytes, in `Opaque`."""

from typing import Generic, TypeVar

from msgspec import Struct


class Record(Struct, frozen=True, gc=False):
    name: str
    type: int
    rclass: int
    ttl: int


class Opaque(Record, frozen=True):
    rdata: bytes


class Malformed(Opaque, frozen=True):
    """A record whose data does not fit its type. `Section.of` passes over it."""


class Address(Record, frozen=True):
    address: str


class Target(Record, frozen=True):
    target: str


class Mx(Record, frozen=True):
    preference: int
    exchange: str


class Soa(Record, frozen=True):
    mname: str
    rname: str
    serial: int
    refresh: int
    retry: int
    expire: int
    minimum: int


class Txt(Record, frozen=True):
    strings: tuple[bytes, ...]

    @property
    def text(self) -> str:
        """The strings joined, with bytes that are not UTF-8 spelled out. Control characters remain."""
        return b"".join(self.strings).decode(errors="backslashreplace")


class Ds(Opaque, frozen=True):
    key_tag: int
    algorithm: int
    digest_type: int
    digest: bytes


class Dnskey(Opaque, frozen=True):
    flags: int
    protocol: int
    algorithm: int
    key: bytes


class Rrsig(Record, frozen=True):
    covers: int
    algorithm: int
    labels: int
    original_ttl: int
    expiration: int
    inception: int
    key_tag: int
    signer: str
    signature: bytes


class Nsec(Opaque, frozen=True):
    next_name: str
    bitmap: bytes


class Nsec3Param(Opaque, frozen=True):
    algorithm: int
    flags: int
    iterations: int
    salt: bytes


class Nsec3(Nsec3Param, frozen=True):
    next_hash: bytes
    bitmap: bytes


class Csync(Opaque, frozen=True):
    serial: int
    flags: int


class Zonemd(Opaque, frozen=True):
    serial: int
    scheme: int
    algorithm: int


R = TypeVar("R", bound=Record, covariant=True)


class RType(int, Generic[R]):
    """A type's number, which also tells the type checker the class of its records."""

    name: str

    def __new__(cls, number: int, name: str) -> "RType[R]":
        rtype = super().__new__(cls, number)
        rtype.name = name
        return rtype


A = RType[Address](1, "A")
NS = RType[Target](2, "NS")
CNAME = RType[Target](5, "CNAME")
SOA = RType[Soa](6, "SOA")
PTR = RType[Target](12, "PTR")
MX = RType[Mx](15, "MX")
TXT = RType[Txt](16, "TXT")
AAAA = RType[Address](28, "AAAA")
DNAME = RType[Target](39, "DNAME")
OPT = RType[Opaque](41, "OPT")
DS = RType[Ds](43, "DS")
RRSIG = RType[Rrsig](46, "RRSIG")
NSEC = RType[Nsec](47, "NSEC")
DNSKEY = RType[Dnskey](48, "DNSKEY")
NSEC3 = RType[Nsec3](50, "NSEC3")
NSEC3PARAM = RType[Nsec3Param](51, "NSEC3PARAM")
TLSA = RType[Opaque](52, "TLSA")
CDS = RType[Ds](59, "CDS")
CDNSKEY = RType[Dnskey](60, "CDNSKEY")
CSYNC = RType[Csync](62, "CSYNC")
ZONEMD = RType[Zonemd](63, "ZONEMD")
SPF = RType[Txt](99, "SPF")
AXFR = RType[Record](252, "AXFR")
CAA = RType[Opaque](257, "CAA")

IN, CHAOS = 1, 3
