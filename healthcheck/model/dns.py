"""The `dns` section: what statistics and the impact need beyond the findings. None means not measured."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.impact import State

Topic = Literal["A", "AAAA", "MX", "TXT", "www", "_dmarc"]  # at the apex; A for www, and TXT for _dmarc


class NameServer(Struct, omit_defaults=True, gc=False):
    name: str
    address: str | None = None  # None if the name has no address
    asn: tuple[int, ...] | None = None
    silent: Literal["wholly", "partly"] | None = None  # partly, if it does answer a plain query
    lame: bool = False  # it answers, but does not serve the zone


class Dnssec(Struct, omit_defaults=True, gc=False):
    """`island` is signed, but resolvers have no DS to follow to it; `broken` fails validation somewhere."""

    status: Literal["unsigned", "island", "valid", "broken"]
    algorithms: tuple[int, ...] = ()


class Dns(Struct, omit_defaults=True):
    """`unserved` is delegated with no working server; `not-a-zone` is a name inside the zone `parent`."""

    status: Literal["served", "unserved", "undelegated", "not-a-zone"] | None = None
    parent: str | None = None
    nameservers: list[NameServer] = []
    dnssec: Dnssec | None = None
    answers: dict[Topic, State | None] = {}  # what a validating resolver meets

    def fails(self, topic: Topic) -> bool:
        """Whether it is certain that resolvers fail, whichever server they pick."""
        if state := self.answers.get(topic):
            return state == "down"
        return self.status in ("unserved", "undelegated")
