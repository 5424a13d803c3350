"""The options that commands share, and how a command gets its settings and its event loop."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]


def _split_at_commas(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [word.strip().lower() for word in text.split(",") if word.strip()]


# Option name: the setting that it overrides, and how click takes it.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "store": ("store.url", {"metavar": "PATH|URL", "help": "A SQLite file or a CouchDB URL."}),
    "redis": ("redis.url", {"metavar": "URL", "help": "The Redis that the fleet shares."}),
    "hints": ("dns.hints", {"metavar": "FILE", "help": "Root hints, in place of the real root's."}),
    "collect": (
        "crawl.collect",
        {
            "metavar": "A,B",
            "callback": _split_at_commas,
            "help": "Collectors: dnscheck, mail, smtp, web, tls, page, geoip.",
        },
    ),
    "timeout": (
        "dns.timeout",
        {"metavar": "SECONDS", "type": float, "help": "The longest wait for one reply."},
    ),
    "rate": (
        "net.rate",
        {"metavar": "N", "type": float, "help": "Queries a second to one address; 0 lifts the limit."},
    ),
    "allow": (
        "net.allow",
        {
            "metavar": "CIDR",
            "multiple": True,
            "help": "Send only to these networks. Repeats; default: global.",
        },
    ),
}
NETWORK = ("hints", "timeout", "rate", "allow")


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add --config and the named shared options, and pass the command its `Settings` as first argument.

    An async command runs on uvloop.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: str | None, **arguments: Any) -> Any:
            from healthcheck.config import load

            given = {_OPTIONS[name][0]: arguments.pop(name) for name in names}
            settings = load(config, {key: value for key, value in given.items() if value not in (None, ())})
            if not inspect.iscoroutinefunction(command):
                return command(settings, **arguments)
            import uvloop

            return uvloop.run(command(settings, **arguments))

        for name in reversed(names):
            click.option(f"--{name}", **_OPTIONS[name][1])(run)
        config_help = "A YAML file of settings."
        return click.option("--config", metavar="FILE", envvar="HEALTHCHECK_CONFIG", help=config_help)(run)

    return decorate
