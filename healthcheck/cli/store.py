from __future__ import annotations

from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import progress
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.group("store")
def command() -> None:
    """Move a store, such as from one machine's file into CouchDB."""


@command.command()
@click.argument("target", metavar="URL|PATH", envvar="HEALTHCHECK_COPY_TO")
@with_settings("store")
async def copy(settings: Settings, target: str) -> None:
    """Copy the whole store into an empty one.

    The target may be given in HEALTHCHECK_COPY_TO, which keeps its password off the command line.
    If a copy is interrupted, run it again.
    """
    from msgspec.structs import replace

    from healthcheck.services.stores import open_store
    from healthcheck.store.maintenance import copying

    async with (
        open_store(settings.store, seeking="data to copy") as source,
        open_store(replace(settings.store, url=target), copying_into=True) as copied,
    ):
        with progress("Copying", await copying.size(source), "documents") as advance:
            await copying.copy(source, copied, advance)
    say(f"Copied {advance.done:,} documents from {source.where} to {copied.where}.")
