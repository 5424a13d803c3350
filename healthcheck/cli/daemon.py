import os
import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.command("daemon")
@click.option("--workers", metavar="N", type=int, help="Worker processes; one for each core is right.")
@click.option("--as-worker", is_flag=True, hidden=True)
@with_settings("store", "redis", "collect", *NETWORK)
async def command(settings: "Settings", workers: int | None, as_worker: bool) -> None:
    """Crawl whatever is queued, until SIGTERM.

    Each run names its own collectors. Several workers or daemons need --redis.
    """
    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.config import override

    log_to_stderr(stamped=True)
    if as_worker:
        await _work()
    else:
        await _supervise(settings if workers is None else override(settings, {"daemon.workers": workers}))


async def _supervise(settings: "Settings") -> None:
    from healthcheck.crawl.daemon.monitor import monitor
    from healthcheck.crawl.daemon.supervisor import Supervisor

    launcher = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    supervisor = Supervisor(settings, [sys.executable, *launcher, "daemon", "--as-worker"])
    async with monitor(supervisor, settings.daemon):
        status = await supervisor.run()
    if status:
        raise click.exceptions.Exit(status)


async def _work() -> None:
    from healthcheck.crawl.daemon import child
    from healthcheck.services import app
    from healthcheck.store.backends.documents import AccessDenied

    settings = child.receive_settings()
    try:
        async with app.open_crawler(settings) as crawler:
            await child.work(crawler, settings.daemon.drain)
    except AccessDenied as error:
        say(f"healthcheck: {error}")
        raise click.exceptions.Exit(os.EX_NOPERM) from None
