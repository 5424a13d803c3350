"""How a command is told which run is meant: RUN and --set."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import Command
from healthcheck.cli.progress import progress
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run, State
    from healthcheck.report.reports import Reports
    from healthcheck.store import Store


def set_option(help: str = "The set whose run is meant, as by `latest`.") -> Callable[[Command], Command]:
    return click.option("--set", "domainset", metavar="NAME", help=help)


def run_argument(command: Command) -> Command:
    """Add RUN and --set, as `which` and `domainset`."""
    return click.argument("which", metavar="RUN")(set_option()(command))


@asynccontextmanager
async def open_run(
    settings: "Settings",
    which: str,
    domainset: str | None,
    *,
    reading: bool = False,
    prefer: tuple["State", ...] = (),
) -> AsyncIterator[tuple["Store", "Run"]]:
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=reading, seeking=f"run {which}") as store:
        yield store, await find_run(store, which, domainset, prefer)


async def find_run(
    store: "Store", which: str, domainset: str | None, prefer: tuple["State", ...] = ()
) -> "Run":
    run = await store.runs.find(which, domainset, prefer)
    others = await store.runs.all() if which == "latest" and domainset is None else []
    if any(other.domainset != run.domainset for other in others):
        say(f"`latest` is run {run.testrun}, of the set {run.domainset}. --set NAME picks another set's.")
    return run


def show_progress(run: "Run") -> AbstractContextManager[Callable[[int], object]]:
    """A progress bar for a run whose tables must be built first."""
    return progress(f"Summarising run {run.testrun}", run.total)


def reports_of(store: "Store", settings: "Settings") -> "Reports":
    from healthcheck.services.reports import open_reports

    return open_reports(store, settings, show_progress)
