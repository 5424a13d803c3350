"""The settings of the network, the resolver and the DNS checks."""

from ipaddress import ip_network
from typing import Annotated, Literal

from msgspec import Meta

from healthcheck.config.section import Count, Port, Seconds, Section
from healthcheck.errors import BadInput

Rate = Annotated[float, Meta(ge=0, le=10**9)]
LevelName = Literal["DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL"]


class Net(Section, frozen=True):
    """Where the crawler sends, how fast, and in whose name."""

    allow: tuple[str, ...] = ("global",)
    """The only networks that it sends to (--allow). `global` is all globally routable unicast."""
    rate: Rate = 200
    """Queries a second to one address, across the whole fleet (--rate). 0 lifts the limit."""
    rates: dict[str, Rate] = {}
    """Other rates for some networks, such as {"192.0.2.0/24": 5000}. The longest prefix wins."""
    contact: str | None = None
    """A URL or mail address where those you crawl can reach you. It is sent in the User-Agent."""
    patience: Seconds = 180
    """How long a crawl pauses for a path that fails. Then that part is not measured, or a scan ends."""
    web_controls: tuple[str, ...] = ("www.iana.org", "www.ripe.net")
    """Hosts that ought to accept on ports 80 and 443. They are tried if no other server shows a port open."""
    smtp_controls: tuple[str, ...] = ("gmail-smtp-in.l.google.com", "mail.ietf.org")
    """Likewise for port 25. They must offer STARTTLS, which shows that nothing on our side strips it."""

    def __post_init__(self) -> None:
        for key, networks in ("allow", set(self.allow) - {"global"}), ("rates", set(self.rates)):
            for network in networks:
                try:
                    ip_network(network)
                except ValueError as error:
                    raise BadInput(f"setting net.{key}: {error}") from None


class Dns(Section, frozen=True):
    """The resolver."""

    hints: str | None = None
    """A root hints file (--hints). By default, the one shipped."""
    trust_anchor: str | None = None
    """A file with the DS records of the root's keys. By default, IANA's. Only a lab has others."""
    port: Port = 53
    """The port of every name server. Only a lab has another."""
    timeout: Seconds = 3
    """The longest wait for one reply, in seconds (--timeout)."""
    tries: Count = 6
    """How often a UDP query is sent before silence counts."""
    cache_size: Count = 50_000
    """Entries in each cache that domains share."""


class Budget(Section, frozen=True):
    """What one domain's DNS may cost. A domain that runs out keeps its findings, labelled as partial."""

    seconds: Seconds = 120
    """Time spent waiting in our own rate limiter is not counted."""
    queries: Count = 5000
    """Distinct questions to distinct addresses."""
    depth: Count = 8
    """How deep the lookups of name servers without glue may nest."""


class Checks(Section, frozen=True):
    """Which test cases run, and how their findings are rated."""

    disabled: tuple[str, ...] = ()
    """Test cases or areas to switch off, such as [nameserver15, syntax]."""
    levels: dict[str, LevelName] = {}
    """Other levels for tags, such as {DS07_NOT_SIGNED: NOTICE, consistency01.NO_RESPONSE: WARNING}."""
    keep: LevelName = "NOTICE"
    """The lowest level that is stored or shown (--level)."""
    expiry_days: Annotated[float, Meta(ge=0, le=3650)] | None = None
    """Warn of signatures with fewer days left. By default, a tenth of their lifetime and a week at most."""


class Asn(Section, frozen=True):
    """Where AS numbers and prefixes come from."""

    cymru_zone: str = "asn.cymru.com"
    """A DNS zone in Team Cymru's format. It is used unless `file` is set."""
    file: str | None = None
    """An iptoasn table (.tsv or .tsv.gz) or an ASN database (.mmdb)."""
