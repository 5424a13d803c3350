"""The settings of a command or of a call in Python, some of which have short names there."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from healthcheck.config import Settings

SHORT_NAMES = {
    "store": "store.url",
    "redis": "redis.url",
    "hints": "dns.hints",
    "collect": "crawl.collect",
    "timeout": "dns.timeout",
    "rate": "net.rate",
    "allow": "net.allow",
}


def load_settings(file: str | None, flags: Mapping[str, object]) -> "Settings":
    from healthcheck.config import load
    from healthcheck.model.operators import use_own_file

    settings = load(file, flags)
    use_own_file(settings.operators.file)
    return settings


def as_settings(options: Mapping[str, object]) -> dict[str, object]:
    """The options that were given, by the names of their settings."""
    return {SHORT_NAMES[name]: value for name, value in options.items() if value is not None}
