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
    from healthcheck.services.daemon import supervise

    launcher = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if status := await supervise(settings, [sys.executable, *launcher, "daemon", "--as-worker"]):
        raise click.exceptions.Exit(status)


async def _work() -> None:
    from healthcheck.services.daemon import work
    from healthcheck.store.backends.documents import AccessDenied

    try:
        await work()
    except AccessDenied as error:
        say(f"healthcheck: {error}")
        raise click.exceptions.Exit(os.EX_NOPERM) from None
