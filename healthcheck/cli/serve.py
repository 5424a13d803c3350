from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.command("serve")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1. Any other than loopback needs a user.")
@click.option("--port", metavar="N", type=int, help="Default: 8053.")
@with_settings("store", "redis", "collect", *NETWORK)
async def command(settings: "Settings", host: str | None, port: int | None) -> None:
    """Serve the dashboard and its JSON API, until Ctrl-C or SIGTERM.

    With no users it changes nothing, and answers only the account that runs it.
    """
    import asyncio
    import signal

    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.config import override
    from healthcheck.dashboard.access import is_loopback
    from healthcheck.dashboard.server import serving
    from healthcheck.services.stores import open_store
    from healthcheck.store.repositories.users import Users

    given = {"dashboard.host": host, "dashboard.port": port}
    settings = override(settings, {name: value for name, value in given.items() if value is not None})
    log_to_stderr(stamped=True)
    async with open_store(settings.store) as store, serving(store, settings) as address:
        stop = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        say(f"The dashboard of {store.where} is at {address}")
        if not await Users(store).exist():
            say(
                "There are no users, so it is read-only, and only for your account on this machine. "
                "`healthcheck user add NAME --admin` makes the first."
            )
        elif not settings.dashboard.certificate and not is_loopback(settings.dashboard.host):
            say("It speaks plain HTTP. Set dashboard.certificate, unless a proxy in front of it adds TLS.")
        await stop.wait()
