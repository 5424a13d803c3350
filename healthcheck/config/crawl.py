"""The settings of crawling: workers, Redis and the daemon."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from healthcheck.config.section import Count, Port, Seconds, Section

Collector = Literal["dnscheck", "mail", "smtp", "web", "tls", "page", "geoip"]
COLLECTORS: tuple[Collector, ...] = get_args(Collector)


class Crawl(Section, frozen=True):
    """What a run gathers, and how much at once."""

    collect: Annotated[tuple[Collector, ...], Meta(min_length=1)] = (
        "dnscheck",
        "mail",
        "smtp",
        "web",
        "tls",
        "geoip",
    )
    """The collectors of a new run (--collect). `page` is the only other one."""
    concurrency: Count = 200
    """Domains that one process examines at a time, not counting those that have waited over a second."""
    ceiling: Count = 1000
    """Domains that one process holds at most, waiting ones and unwritten results included."""
    pause: Seconds = 1
    """Seconds before a domain whose gathering failed is tried again. It doubles with each requeue."""
    second_look: Annotated[float, Meta(ge=0, le=86_400)] = 60
    """Seconds before a domain is looked at again, if a verdict rests on silence or a failed connection."""
    lease: Seconds = 20
    """Seconds of silence after which a process counts as dead, and its work is taken over."""


class Redis(Section, frozen=True):
    """What several daemons share work through."""

    url: str | None = None
    """Such as redis://:password@host:6379/0 (--redis). Without it, only one daemon can work."""


class Daemon(Section, frozen=True):
    """`healthcheck daemon`."""

    workers: Count = 1
    """Worker processes (--workers). More than one need Redis."""
    drain: Seconds = 30
    """Seconds that domains in flight get to finish after SIGTERM. The rest are handed back."""
    address: str = "127.0.0.1"
    """Where /metrics and /health listen. They ask for no password."""
    port: Port | None = 9853
    """The port of /metrics and /health; null switches them off."""
