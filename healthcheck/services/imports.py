"""Importing a zone's delegations, and the names of autonomous systems."""

from healthcheck.config import Settings
from healthcheck.importers import asnames, zones
from healthcheck.importers.progress import ProgressReporter
from healthcheck.services.stores import open_store
from healthcheck.store.maintenance.set_names import take_name
from healthcheck.store.repositories.snapshot import Changes


async def import_zone(
    settings: Settings,
    file: str | None,
    domainset: str | None,
    reporter: ProgressReporter,
    origin: str | None = None,
    force: bool = False,
) -> tuple[zones.Imported, str | None]:
    """Import the zone from a file, or with None by AXFR. Also gives the name of the set that follows it."""
    async with open_store(settings.store) as store:
        name = domainset and await take_name(store, domainset, reporter.say)
        if file is None:
            return await zones.fetch(store, settings, reporter, name), name
        imported = await zones.import_file(
            store, settings, file, reporter, set_name=name, origin=origin, force=force
        )
        return imported, name


async def import_as_names(
    settings: Settings, place: str | None, reporter: ProgressReporter, encoding: str, force: bool
) -> tuple[int, Changes]:
    """Import the names from a file or URL, or with None from input.asn_url. Also gives their number."""
    place = settings.input.asn_url if place is None else place
    async with open_store(settings.store) as store:
        return await asnames.update(store, settings.input, place, reporter, encoding, force)
