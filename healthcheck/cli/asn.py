from typing import TYPE_CHECKING

import click

from healthcheck.cli.lists import encoding_option
from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import importing
from healthcheck.cli.terminal import say
from healthcheck.cli.zone import force_option

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.group("asn")
def command() -> None:
    """Keep the names of autonomous systems, for reports."""


@command.command()
@click.argument("place", metavar="[FILE|URL]", required=False)
@encoding_option
@force_option
@with_settings("store")
async def update(settings: "Settings", place: str | None, encoding: str, force: bool) -> None:
    """Load RIPE's asn.txt, which is downloaded by default, or its ripe.db.aut-num.gz."""
    from healthcheck.services.imports import import_as_names

    with importing() as reporter:
        size, changes = await import_as_names(settings, place, reporter, encoding, force)
    say(f"AS names: {size:,}; {changes.came:,} came, {changes.went:,} went.")
