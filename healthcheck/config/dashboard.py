"""The settings of the dashboard."""

from typing import Annotated

from msgspec import Meta

from healthcheck.config.section import Count, Port, Seconds, Section


class Dashboard(Section, frozen=True):
    """`healthcheck serve`."""

    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    """The address to listen on (--host). Any other than loopback needs a user: `healthcheck user add`."""
    port: Port = 8053
    """The port to listen on (--port)."""
    certificate: str | None = None
    """A PEM file with a certificate and its chain, to serve HTTPS."""
    key: str | None = None
    """A PEM file with the certificate's key, unless that is in the same file."""
    proxies: tuple[str, ...] = ()
    """The addresses or networks of reverse proxies, whose X-Forwarded-For tells who is signing in."""
    session: Seconds = 43_200
    """Seconds until a user must sign in again."""
    checks_at_once: Count = 32
    """Checks on demand that may be under way, for all users together."""
    checks_per_hour: Count = 600
    """The quota of each user who has none of their own (`user grant --quota`)."""
