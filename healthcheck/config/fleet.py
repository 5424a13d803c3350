from typing import Literal, get_args

from healthcheck.config.section import Count, Section

Collector = Literal["dnscheck", "mail", "smtp", "web", "tls", "page", "geoip"]
COLLECTORS: tuple[Collector, ...] = get_args(Collector)


class Crawl(Section):
    """What a run gathers, and how much at once."""

    collect: tuple[Collector, ...] = ("dnscheck", "mail", "smtp", "web", "tls", "geoip")
    """The collectors of a new run (--collect). `page` is the only other one."""
    concurrency: Count = 200
    """Domains that one process examines at a time."""


class Redis(Section):
    """What several daemons share work through."""

    url: str | None = None
    """Such as redis://:password@host:6379/0 (--redis). Without it, only one daemon can work."""


class Daemon(Section):
    """`healthcheck daemon`."""

    workers: Count = 1
    """Worker processes (--workers)."""
