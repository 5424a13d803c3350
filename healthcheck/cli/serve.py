from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.dashboard.services import Services
    from healthcheck.store import Store


@click.command("serve")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1. Any other than loopback needs a user.")
@click.option("--port", metavar="N", type=int, help="Default: 8053.")
@with_settings("store", "redis", "collect")
async def command(settings: "Settings", host: str | None, port: int | None) -> None:
    """Serve the dashboard and its JSON API, until Ctrl-C or SIGTERM.

    With no users it is read-only, and only for this machine.
    """
    import asyncio
    import signal

    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.config import override
    from healthcheck.dashboard.access import is_loopback
    from healthcheck.dashboard.server import serving
    from healthcheck.store import open_store
    from healthcheck.store.repositories.users import Users

    given = {"dashboard.host": host, "dashboard.port": port}
    settings = override(settings, {name: value for name, value in given.items() if value is not None})
    log_to_stderr(stamped=True)
    async with open_store(settings.store) as store, serving(services_of(store, settings)) as address:
        stop = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        say(f"The dashboard of {store.where} is at {address}")
        if not await Users(store).exist():
            say(
                "There are no users, so it is read-only. `healthcheck user add NAME --admin` makes the first."
            )
        elif not settings.dashboard.certificate and not is_loopback(settings.dashboard.host):
            say("It speaks plain HTTP. Set dashboard.certificate, unless a proxy in front of it adds TLS.")
        await stop.wait()


def services_of(store: "Store", settings: "Settings") -> "Services":
    from functools import partial

    from healthcheck.cli.output import csv_of
    from healthcheck.dashboard.services import Services
    from healthcheck.engine import gather
    from healthcheck.importers.cells import domain_in
    from healthcheck.importers.pasted import read_list
    from healthcheck.services import app

    create_run, status = partial(app.create_run, store, settings), partial(app.status, store, settings)
    read = partial(read_list, settings.input)
    return Services(settings, store, gather.catalogue(settings), create_run, status, domain_in, read, csv_of)
