from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import progress, reporter
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run
    from healthcheck.store import Store


@click.command("enqueue")
@click.argument("domainset", metavar="SET")
@click.option("--priority", metavar="N", default=5, help="From 0 to 99; low goes first. Default: 5.")
@click.option("--wait", is_flag=True, help="Show progress until the daemons have finished the run.")
@with_settings("store", "redis", "collect")
async def command(settings: "Settings", domainset: str, priority: int, wait: bool) -> None:
    """Queue a run of a set for the daemons, and print its number.

    It needs only the store. If it is interrupted, a daemon queues the rest.
    """
    from healthcheck.services import runs
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking=f"set {domainset!r}") as store:
        run = await runs.create(store, settings, domainset, priority)
        click.echo(run.testrun)
        run = await runs.fill(store, run, reporter())
        if run.state != "cancelled":
            say(f"Run {run.testrun} of the set {domainset}: {run.total:,} queued at priority {priority}.")
        if wait:
            say("Waiting for a `healthcheck daemon` to crawl it. Ctrl-C ends only the waiting.")
            await wait_for(store, run)


async def wait_for(store: "Store", run: "Run") -> None:
    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.services import runs

    log_to_stderr(stamped=False)
    counts = runs.follow(store, run)
    with progress(f"Run {run.testrun}", run.total, done=await anext(counts)) as advance:
        async for done in counts:
            advance(done - advance.done)
    say(f"Run {run.testrun} has finished. `healthcheck report {run.testrun}` shows what it found.")
