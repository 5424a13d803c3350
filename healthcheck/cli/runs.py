from __future__ import annotations

from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import json_option, with_settings, yes_option
from healthcheck.cli.progress import asking, reporter
from healthcheck.cli.tables import print_json, print_table, utc
from healthcheck.cli.terminal import printable, say
from healthcheck.cli.which_run import open_run, reports_of, run_argument
from healthcheck.model.reason import in_words
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.group("run")
def command() -> None:
    """List, cancel, retry, archive and delete runs.

    RUN is a number or `latest`: the newest finished run. To cancel, it is the newest in progress, and to
    retry, the newest that is finished or cancelled.
    """


@command.command("list")
@json_option
@with_settings("store")
async def list_runs(settings: Settings, as_json: bool) -> None:
    """List the runs, oldest first."""
    from msgspec.structs import asdict

    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True) as store:
        runs = [(run, await store.results.count(run.testrun)) for run in await store.runs.all(rechecks=True)]
    if as_json:
        print_json([{**asdict(run), "results": results} for run, results in runs])
    elif runs:
        print_table(
            ("Run", "Set", "State", "Queued (UTC)", "Domains", "Results"),
            [
                (
                    run.testrun,
                    run.domainset + (f" (recheck of {run.recheck_of})" if run.recheck_of else ""),
                    run.state,
                    utc(run.queued_at),
                    run.total or results,
                    results,
                )
                for run, results in runs
            ],
        )
    else:
        say("There are no runs yet.")


@command.command()
@run_argument
@json_option
@with_settings("store")
async def show(settings: Settings, which: str, domainset: str | None, as_json: bool) -> None:
    """Show how far a run has come. --json adds the settings that it was made with."""
    from msgspec.structs import asdict

    async with open_run(settings, which, domainset, reading=True) as (store, run):
        results = await store.results.count(run.testrun)
        queued = await store.queue.count(run.testrun)
        servers = await store.nameservers.count_by_version(run.testrun)
    if as_json:
        print_json({**asdict(run), "results": results, "queued": queued, "nameservers": servers})
        return
    lines = {
        "Run": run.testrun,
        "Set": run.domainset,
        "State": run.state,
        "Queued at": f"{utc(run.queued_at)} UTC",
        "Ended at": run.finished_at and f"{utc(run.finished_at)} UTC",
        "Priority": run.priority,
        "Collectors": ", ".join(run.collect) or None,
        "Rules": run.rule_version,
        "Domains": run.total,
        "Results": results,
        "In the queue": queued,
        "Name servers": f"{servers[4]} IPv4 and {servers[6]} IPv6 addresses" if run.has_results else None,
        "Not measured": "; ".join(map(in_words, run.gaps)) or None,
    }
    for label, value in lines.items():
        if value is not None:
            click.echo(f"{label:14}{printable(str(value))}")


@command.command()
@run_argument
@with_settings("store")
async def cancel(settings: Settings, which: str, domainset: str | None) -> None:
    """Take a run off the queue, and keep the results that it has."""
    from healthcheck.services import runs
    from healthcheck.store.repositories.runs import IN_PROGRESS

    async with open_run(settings, which, domainset, prefer=IN_PROGRESS) as (store, run):
        await runs.cancel(store, run)
    say(f"Run {run.testrun} is cancelled. `healthcheck run retry {run.testrun}` takes it up again.")


@command.command()
@run_argument
@with_settings("store")
async def retry(settings: Settings, which: str, domainset: str | None) -> None:
    """Queue a run's failed domains again, and those that a cancelled run never reached."""
    from healthcheck.services import runs

    async with open_run(settings, which, domainset, prefer=("finished", "cancelled")) as (store, run):
        queued = await runs.retry(store, run, reporter())
    if not queued:
        say(f"Run {run.testrun} has no failed domains, so there is nothing to retry.")
    else:
        say(f"Run {run.testrun} is queued again, for a daemon or `healthcheck scan --resume {run.testrun}`.")


@command.command()
@run_argument
@yes_option
@garbage_collected_seldom()
@with_settings("store")
async def archive(settings: Settings, which: str, domainset: str | None, yes: bool) -> None:
    """Keep a run's summary for trends, and drop its results."""
    from healthcheck.services import runs

    async with open_run(settings, which, domainset) as (store, run):
        if not run.has_results:
            say(f"Run {run.testrun} is {run.state} already.")
            return
        await runs.archive(store, run, reports_of(store, settings), asking(yes), reporter())
    say(f"Run {run.testrun} is archived.")


@command.command()
@run_argument
@yes_option
@with_settings("store")
async def delete(settings: Settings, which: str, domainset: str | None, yes: bool) -> None:
    """Drop a run with its results and its summary."""
    from healthcheck.services import runs

    async with open_run(settings, which, domainset) as (store, run):
        await runs.delete(store, run, asking(yes), reporter())
    say(f"Run {run.testrun} is deleted.")
