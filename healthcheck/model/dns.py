"""The `dns` section: what statistics and the impact need beyond the findings. None means not measured."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.impact import State
from healthcheck.model.reason import Reason

Topic = Literal["A", "AAAA", "MX", "TXT", "www", "_dmarc"]  # at the apex; A for www, and TXT for _dmarc
Denial = Literal["nsec", "nsec3", "nsec3-opt-out", "compact", "mixed"]


class NameServer(Struct, omit_defaults=True, gc=False):
    name: str
    address: str | None = None  # None if the name has no address
    asn: tuple[int, ...] | None = None
    silent: Literal["wholly", "partly"] | None = None  # partly, if it does answer a plain query
    lame: bool = False  # it answers, but does not serve the zone


class Key(Struct, frozen=True, omit_defaults=True, gc=False):
    """A DNSKEY or CDNSKEY record."""

    tag: int
    algorithm: int
    flags: int
    bits: int | None = None  # None for an algorithm whose sizes we do not know


class ParentDs(Struct, omit_defaults=True, gc=False):
    tag: int
    algorithm: int
    digest_type: int
    digest: str
    fault: Literal["no-key", "wrong-digest", "unsupported"] | None = None  # None if it points to a key


class DsRefusal(Reason):
    """Why a parent should not follow CDS or CDNSKEY records."""

    NOT_MEASURED = "cds-not-measured", "we could not check it: {reason}", "we could not check it"
    UNANSWERED = "cds-unanswered", "not every name server answers for the DNSKEY, CDS and CDNSKEY records"
    SERVERS_DIFFER = "cds-servers-differ", "the name servers do not agree on the CDS and CDNSKEY records"
    TYPES_DIFFER = "cds-types-differ", "CDS and CDNSKEY stand for different keys"
    BAD_DELETE = "cds-bad-delete", "the record that asks for deletion is malformed, or stands beside others"
    UNTRUSTED = "cds-untrusted", "no key that the present DS points to has validly signed the request"
    UNSIGNED = "cds-unsigned", "the request has no valid signature by the zone's own keys"
    UNUSABLE = "cds-unusable", "the requested DS records are too many, or of no fit algorithm and digest"
    WOULD_BREAK = "cds-would-break", "the domain would not validate with the requested DS"
    BAD_SIGNAL = "cds-bad-signal", "a bootstrapping signal is bogus, or differs from the zone's own records"


class DsChange(Struct, omit_defaults=True, gc=False):
    """The verdict on CDS or CDNSKEY records that ask for something other than the parent has."""

    action: Literal["add", "replace", "delete", "refuse", "unmeasured"]
    ds: tuple[str, ...] = ()  # that are asked for, as in a zone file
    authenticated: bool = False
    reason: str | None = None  # why it is refused or not measured


class Dnssec(Struct, omit_defaults=True, gc=False):
    """`island` is signed, but resolvers have no DS to follow to it; `broken` fails validation somewhere."""

    status: Literal["unsigned", "island", "valid", "broken"]
    algorithms: tuple[int, ...] = ()
    ds: list[ParentDs] = []
    keys: list[Key] = []
    signers: dict[str, list[int]] = {}  # the key tags in the signatures on DNSKEY and on SOA
    expires: int | None = None  # when the first of DNSKEY, SOA and NS has no signature left, in Unix seconds
    denial: Denial | None = None
    cds: list[str] = []  # as in a zone file
    cdnskey: list[Key] = []


class Dns(Struct, omit_defaults=True):
    """`unserved` is delegated with no working server; `not-a-zone` is a name inside the zone `parent`."""

    status: Literal["served", "unserved", "undelegated", "not-a-zone"] | None = None
    parent: str | None = None
    nameservers: list[NameServer] = []
    dnssec: Dnssec | None = None
    answers: dict[Topic, State | None] = {}  # what a validating resolver meets
    serial: int | None = None  # the newest at any server
    rname: str | None = None  # of the SOA with that serial; a dot inside a label is \046
    software: tuple[str, ...] = ()  # the versions that the servers reveal
    ds_change: DsChange | None = None

    def fails(self, topic: Topic) -> bool:
        """Whether it is certain that resolvers fail, whichever server they pick."""
        if state := self.answers.get(topic):
            return state == "down"
        return self.status in ("unserved", "undelegated")
