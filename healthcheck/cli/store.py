from __future__ import annotations

from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import reporter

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
    from healthcheck.services.stores import copy_store

    await copy_store(settings, target, reporter())
