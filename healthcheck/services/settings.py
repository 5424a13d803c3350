"""The settings that have a short name, as an option of a command or an argument in Python."""

from collections.abc import Mapping

SHORT_NAMES = {
    "store": "store.url",
    "redis": "redis.url",
    "hints": "dns.hints",
    "collect": "crawl.collect",
    "timeout": "dns.timeout",
    "rate": "net.rate",
    "allow": "net.allow",
}


def as_settings(options: Mapping[str, object]) -> dict[str, object]:
    """The options that were given, by the names of their settings."""
    return {SHORT_NAMES[name]: value for name, value in options.items() if value is not None}
