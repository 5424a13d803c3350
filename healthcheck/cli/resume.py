"""Going on with an interrupted scan."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from healthcheck.cli.main import INTERRUPTED
from healthcheck.cli.options import NETWORK
from healthcheck.cli.terminal import say
from healthcheck.errors import Unavailable

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run


def as_recorded(settings: "Settings", run: "Run") -> "Settings":
    """The run's settings, but for those that the user now gives otherwise."""
    from msgspec import to_builtins

    from healthcheck.config import Settings, override

    now, defaults = to_builtins(settings), to_builtins(Settings())
    flags = {name for name in NETWORK if click.get_current_context().params[name] not in (None, ())}
    recorded = {
        f"{section}.{key}": value
        for section, values in run.settings.items()
        for key, value in values.items()
        if key in now.get(section, ()) and now[section][key] == defaults[section][key]
        if not (section in ("net", "dns") and key in flags)
    }
    return override(settings, recorded)


@contextmanager
def offering_to_resume(settings: "Settings", run: "Run") -> Iterator[None]:
    from asyncio import CancelledError

    from healthcheck.store import file_of

    words = ["healthcheck", "scan", "--resume", str(run.testrun)]
    given = click.get_current_context().params
    if given["config"]:
        words += ["--config", str(Path(given["config"]).absolute())]
    if (file := file_of(settings.store)) and settings.store.url:
        words += ["--store", str(file.absolute())]
    urls = [f"--{name}" for name in ("store", "redis") if given[name] and f"--{name}" not in words]
    how = shlex.join(words) + (
        f" (with the same {' and '.join(urls)})" if urls else ""
    )  # they hold passwords
    say(f"Crawling run {run.testrun}. If it is interrupted, go on with: {how}")
    try:
        yield
    except CancelledError:
        say(f"\nRun {run.testrun} is interrupted, and keeps its results. Go on with: {how}")
        raise click.exceptions.Exit(INTERRUPTED) from None
    except Unavailable as error:
        raise Unavailable(f"{error}\nRun {run.testrun} keeps its results. Go on with: {how}") from None
