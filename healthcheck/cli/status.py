from datetime import timedelta
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import json_option, with_settings
from healthcheck.cli.tables import print_json, print_table
from healthcheck.model.reason import in_words

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.status import RunProgress, Status, WorkerStatus

RUN_HEADINGS = (
    "Run",
    "Set",
    "State",
    "Done",
    "Of",
    "Failed",
    "Requeued",
    "A second",
    "Time left",
    "Second looks",
)
WORKER_HEADINGS = "Worker", "Up", "In flight", "Done", "Failed", "Requeued", "A second", "Remarks"


@click.command("status")
@json_option
@with_settings("store", "redis")
async def command(settings: "Settings", as_json: bool) -> None:
    """Show the queue, the runs in progress and the workers."""
    from healthcheck.services.status import fleet_status
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True) as store:
        status = await fleet_status(store, settings)
    (print_json if as_json else _print)(status)


def _print(status: "Status") -> None:
    queued = ", ".join(f"{count:,} at priority {priority}" for priority, count in status.queue.items())
    click.echo(f"Queue: {queued or 'empty'}\n")
    if status.runs:
        print_table(RUN_HEADINGS, [_run_row(run) for run in status.runs])
    else:
        click.echo("No run is in progress.")
    click.echo()
    if status.workers:
        print_table(WORKER_HEADINGS, [_worker_row(worker) for worker in status.workers])
    else:
        click.echo("No workers. Start `healthcheck daemon`, or give --redis if the daemons use it.")


def _run_row(run: "RunProgress") -> list[str]:
    counts = (f"{count:,}" for count in (run.done, run.total, run.failed, run.requeued))
    left = "unknown" if run.seconds_left is None else _duration(run.seconds_left)
    return [str(run.testrun), run.domainset, run.state, *counts, f"{run.rate:,.1f}", left, f"{run.waiting:,}"]


def _worker_row(worker: "WorkerStatus") -> list[str]:
    tally = worker.tally
    counts = (f"{count:,}" for count in (worker.in_flight, tally.done, tally.failed, tally.requeued))
    outside = (f"stays out of run {run}: {in_words(why)}" for run, why in worker.stays_out.items())
    remarks = filter(
        None,
        [
            "dispatcher" * worker.dispatcher,
            in_words(worker.trouble or ""),
            *outside,
            *map(in_words, worker.gaps),
        ],
    )
    rate = f"{sum(worker.rates.values()):,.1f}"
    return [worker.name, _duration(worker.seen - worker.started), *counts, rate, "; ".join(remarks)]


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
