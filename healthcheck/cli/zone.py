from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.progress import watching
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
    from healthcheck.importers import zones
    from healthcheck.services.stores import open_store
    from healthcheck.store.maintenance.set_names import take_name

    async with open_store(settings.store) as store:
        set_name = set_name and await take_name(store, set_name, say)
        with watching() as watcher:
            imported = await zones.import_file(
                store, settings, file, watcher, set_name=set_name, origin=origin, force=force
            )
    _say_totals(imported, set_name)


@command.command()
@set_option
@with_settings("store")
async def fetch(settings: "Settings", set_name: str | None) -> None:
    """Transfer the zone by AXFR, as the `zone` settings say."""
    from healthcheck.importers import zones
    from healthcheck.services.stores import open_store
    from healthcheck.store.maintenance.set_names import take_name

    async with open_store(settings.store) as store:
        set_name = set_name and await take_name(store, set_name, say)
        with watching() as watcher:
            _say_totals(await zones.fetch(store, settings, watcher, set_name), set_name)


def _say_totals(imported: "Imported", set_name: str | None) -> None:
    zone = imported.in_zone
    say(
        f"Zone {imported.apex}: {imported.delegations:,} delegations; {zone.came:,} came, {zone.went:,} went."
    )
    if imported.in_set:
        say(f"Set {set_name}: {imported.in_set.came:,} came, {imported.in_set.went:,} went.")
