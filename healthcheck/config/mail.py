from typing import Annotated

from msgspec import Meta

from healthcheck.config.section import Count, Port, Seconds, Section

HostName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\Z", max_length=253)]


class Mail(Section, frozen=True):
    """The `mail` collector."""

    dkim_selectors: tuple[HostName, ...] = ("default", "google", "selector1", "selector2")
    """Where to look for DKIM keys. Each costs one query a domain."""


class Smtp(Section, frozen=True):
    """The `smtp` collector."""

    port: Port = 25
    """The port of every mail server. Only a lab has another."""
    ehlo_name: HostName | None = None
    """The name in EHLO, which should lead to your contact page. By default, this host's name or address."""
    timeout: Seconds = 45
    """The longest visit, once connected. Some servers delay their greeting by 15 seconds or more."""
    visits_per_address: Count = 3
    """In one run. A server is visited again only for a name that its certificates so far do not cover."""


class Geoip(Section, frozen=True):
    """The `geoip` collector."""

    file: str | None = None
    """A city or country database (.mmdb) from MaxMind or DB-IP. Without it, places are absent."""
