"""The settings of imports of lists and zones."""

from typing import Annotated, Literal

from msgspec import Meta

from healthcheck.config.section import Count, Port, Seconds, Section


class Input(Section, frozen=True):
    """The lists, zone files and AS tables that are read."""

    max_line: Count = 100_000
    """The longest line, in characters."""
    max_megabytes: Count = 50_000
    """The most that a file may hold, once unpacked."""
    max_ratio: Count = 200
    """How many times its own size an archive may unpack to. The first 4 MB are always allowed."""
    max_workbook_megabytes: Count = 500
    """The most that an xlsx workbook may unpack to. Its text is held in memory."""
    max_shrink: Annotated[float, Meta(ge=0, le=100)] = 10
    """The percentage by which a zone or the AS table may shrink, unless its file shows that it is whole."""
    asn_url: str = "https://ftp.ripe.net/ripe/asnames/asn.txt"
    """What `healthcheck asn update` downloads when it is given no file."""


class Zone(Section, frozen=True):
    """`healthcheck zone fetch` and `healthcheck zone import`."""

    name: str | None = None
    """The zone to transfer, such as se."""
    servers: tuple[str, ...] = ()
    """Names or addresses of the servers to transfer it from, tried in turn. HOST@PORT gives another port."""
    port: Port = 53
    """The port of a server that names none."""
    tsig_name: str | None = None
    """The name of the TSIG key. Without one, the transfer is not signed."""
    tsig_algorithm: Literal[
        "hmac-md5", "hmac-sha1", "hmac-sha224", "hmac-sha256", "hmac-sha384", "hmac-sha512"
    ] = "hmac-sha256"
    """The key's algorithm."""
    tsig_secret: str | None = None
    """The key, in base64. Best given as HEALTHCHECK_ZONE__TSIG_SECRET."""
    timeout: Seconds = 60
    """The longest wait for the next part of a transfer."""
    flag_domains: tuple[str, ...] = ()
    """Domains that are known to be delegated. A copy of their zone that lacks one is refused."""
