"""The options that commands share, and how a command gets its settings and its event loop."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

from healthcheck.services.settings import as_settings, load_settings

Command = Callable[..., Any]


def _split_at_commas(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else list(dict.fromkeys(text.lower().replace(",", " ").split()))


_OPTIONS: dict[str, dict[str, Any]] = {
    "store": {"metavar": "PATH|URL", "help": "A SQLite file or a CouchDB URL."},
    "redis": {"metavar": "URL", "help": "The Redis that the fleet shares."},
    "hints": {"metavar": "FILE", "help": "Root hints, in place of the real root's."},
    "collect": {
        "metavar": "A,B",
        "callback": _split_at_commas,
        "help": "Collectors: dnscheck, mail, smtp, web, tls, page, geoip.",
    },
    "timeout": {"metavar": "SECONDS", "type": float, "help": "The longest wait for one reply."},
    "rate": {"metavar": "N", "type": float, "help": "Queries a second to one address; 0 lifts the limit."},
    "allow": {
        "metavar": "CIDR",
        "multiple": True,
        "callback": lambda _context, _option, networks: networks or None,
        "help": "Send only to these networks. Repeats; default: global.",
    },
}
NETWORK = ("hints", "timeout", "rate", "allow")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def shared_option(name: str, **changes: Any) -> Callable[[Command], Command]:
    return click.option(f"--{name}", **_OPTIONS[name] | changes)


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add --config and the named shared options, and pass the command its `Settings` as first argument.

    An async command runs on uvloop. --redis is taken wherever --store is, so that a script can give every
    command the same pair.
    """
    unlisted = ("redis",) if "store" in names and "redis" not in names else ()

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: str | None, **arguments: Any) -> Any:
            flags = as_settings({name: arguments.pop(name) for name in names + unlisted})
            settings = load_settings(config, flags)
            if not inspect.iscoroutinefunction(command):
                return command(settings, **arguments)
            import uvloop

            return uvloop.run(command(settings, **arguments))

        for name in reversed(names + unlisted):
            shared_option(name, hidden=name in unlisted)(run)
        config_help = "A YAML file of settings."
        return click.option("--config", metavar="FILE", envvar="HEALTHCHECK_CONFIG", help=config_help)(run)

    return decorate
