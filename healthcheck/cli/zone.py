from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import importing
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.importers.zones import Imported

set_option = click.option("--set", "set_name", metavar="NAME", help="Make or update this set from the zone.")
force_option = click.option("--force", is_flag=True, help="Take the file even if it seems cut short.")


@click.group("zone")
def command() -> None:
    """Import a zone's delegations."""


@command.command("import")
@click.argument("file")
@set_option
@click.option("--origin", metavar="ZONE", help="The zone's name, if the file does not give it.")
@force_option
@with_settings("store")
async def import_file(
    settings: "Settings", file: str, set_name: str | None, origin: str | None, force: bool
) -> None:
    """Read a master file, a CZDS file or the output of `dig AXFR`.

    It may be packed with gzip or zip; - is standard input. It replaces the zone that was imported before.
    """
    from healthcheck.services.imports import import_zone

    with importing() as reporter:
        _say_totals(*await import_zone(settings, file, set_name, reporter, origin, force))


@command.command()
@set_option
@with_settings("store")
async def fetch(settings: "Settings", set_name: str | None) -> None:
    """Transfer the zone by AXFR, as the `zone` settings say."""
    from healthcheck.services.imports import import_zone

    with importing() as reporter:
        _say_totals(*await import_zone(settings, None, set_name, reporter))


def _say_totals(imported: "Imported", set_name: str | None) -> None:
    zone = imported.in_zone
    say(
        f"Zone {imported.apex}: {imported.delegations:,} delegations; {zone.came:,} came, {zone.went:,} went."
    )
    if imported.in_set:
        say(f"Set {set_name}: {imported.in_set.came:,} came, {imported.in_set.went:,} went.")
