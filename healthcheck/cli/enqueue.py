from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import progress
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run
    from healthcheck.store import Store

POLL_SECONDS = 1


@click.command("enqueue")
@click.argument("domainset", metavar="SET")
@click.option("--priority", metavar="N", default=5, help="From 0 to 99; low goes first. Default: 5.")
@click.option("--wait", is_flag=True, help="Show progress until the daemons have finished the run.")
@with_settings("store", "redis", "collect")
async def command(settings: "Settings", domainset: str, priority: int, wait: bool) -> None:
    """Queue a run of a set for the daemons, and print its number.

    It needs only the store. If it is interrupted, a daemon queues the rest.
    """
    from healthcheck.services import app
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking=f"set {domainset!r}") as store:
        run = await app.create_run(store, settings, domainset, priority)
        click.echo(run.testrun)
        run = await fill(store, run)
        if run.state != "cancelled":
            say(f"Run {run.testrun} of the set {domainset}: {run.total:,} queued at priority {priority}.")
        if wait:
            say("Waiting for a `healthcheck daemon` to crawl it. Ctrl-C ends only the waiting.")
            await _wait(store, run)


async def fill(store: "Store", run: "Run") -> "Run":
    from healthcheck.store.maintenance import lifecycle

    with progress(f"Queueing run {run.testrun}", run.total) as advance:
        return await lifecycle.fill(store, run.testrun, advance)


def require_finished(run: "Run") -> None:
    from healthcheck.errors import Unavailable

    if run.state == "cancelled":
        raise Unavailable(f"run {run.testrun} was cancelled; `healthcheck run retry` queues the rest again")


async def _wait(store: "Store", run: "Run") -> None:
    import asyncio

    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.crawl.status import count_done
    from healthcheck.crawl.tasks import Backoff

    async def look() -> tuple["Run", int]:
        now = await store.runs.find(str(run.testrun))
        return now, await count_done(store, now)

    log_to_stderr(stamped=False)
    backoff = Backoff()
    run, done = await backoff.persist(look)
    with progress(f"Run {run.testrun}", run.total, done=done) as advance:
        while run.in_progress:
            await asyncio.sleep(POLL_SECONDS)
            run, done = await backoff.persist(look)
            advance(done - advance.done)
    require_finished(run)
    say(f"Run {run.testrun} has finished. `healthcheck report {run.testrun}` shows what it found.")
