"""Importing a zone's delegations, from a file or by transfer."""

import heapq
from dataclasses import dataclass

from healthcheck.config import Settings
from healthcheck.errors import BadInput
from healthcheck.importers.delegations import ZoneCopy, copy_of
from healthcheck.importers.masterfile import MasterFile
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.sets import follow_zone
from healthcheck.importers.source import Source, open_source
from healthcheck.importers.spool import Spool
from healthcheck.importers.transfer import flag_domains, transferred
from healthcheck.importers.truncation import MID_LINE, refuse_if_cut
from healthcheck.names import is_within, normalise
from healthcheck.store import Store
from healthcheck.store.repositories.imported import GENERATED, ImportedZone
from healthcheck.store.repositories.sets import prefix_of
from healthcheck.store.repositories.snapshot import Changes, Pair
from healthcheck.store.repositories.zone_files import FileEnd, ZoneFiles

BROKEN_CHAIN = "has a gap in its chain of NSEC or NSEC3 records"


@dataclass(frozen=True)
class Imported:
    apex: str
    delegations: int
    in_zone: Changes
    in_set: Changes | None


async def import_file(
    store: Store,
    settings: Settings,
    path: str,
    reporter: ProgressReporter,
    *,
    set_name: str | None = None,
    origin: str | None = None,
    force: bool = False,
) -> Imported:
    _check_name(set_name)
    flags = flag_domains(settings.zone)
    with Spool() as spool:
        with open_source(path, settings.input, reporter) as source:
            # Comments and TXT data may be in any encoding, and are not kept.
            file = MasterFile(source.name, source.lines(errors="replace"), origin and normalise(origin))
            copy = copy_of(file, source.name, spool, reporter)
        copy.require([flag for flag in flags if is_within(flag, copy.apex)], source.name)
        if not (file.is_closed or force):
            if file.should_close:
                raise BadInput(
                    f"{source.name} is cut short: a transfer or a CZDS file ends with its SOA record. "
                    "Nothing was changed. If it is whole, repeat with --force"
                )
            flaw = MID_LINE if source.ends_mid_line else BROKEN_CHAIN if file.has_broken_chain else None
            await _refuse_losses(store, settings, source, copy, set_name, flaw)
            if flaw:
                reporter.say(f"{source.name} {flaw}. Check that it is whole.")
        imported = await _keep(store, copy, set_name, reporter)
    await ZoneFiles(store).record(copy.apex, FileEnd(copy.last, file.is_closed))
    return imported


async def fetch(
    store: Store, settings: Settings, reporter: ProgressReporter, set_name: str | None = None
) -> Imported:
    _check_name(set_name)
    with transferred(settings.zone, reporter) as copy:
        return await _keep(store, copy, set_name, reporter)


def _check_name(set_name: str | None) -> None:
    if set_name is not None:
        prefix_of(set_name)


async def _refuse_losses(
    store: Store, settings: Settings, source: Source, copy: ZoneCopy, set_name: str | None, flaw: str | None
) -> None:
    """The set is compared too, since the zone that was imported last may be another."""
    earlier = await ZoneFiles(store).end_of(copy.apex)
    if earlier.closing_soa:
        flaw = flaw or "does not end with the SOA record, as the last file did"

    def order(domain: str) -> tuple[bool, list[str]]:
        return domain == earlier.last_delegation, domain.split(".")[::-1]

    for pages in [ImportedZone(store).domains(), *([store.sets.domains(set_name)] if set_name else [])]:
        known = ([d for d in page if d != copy.apex and is_within(d, copy.apex)] async for page in pages)
        await refuse_if_cut(source.name, copy.delegations, known, settings.input, flaw, order)


async def _keep(store: Store, copy: ZoneCopy, set_name: str | None, reporter: ProgressReporter) -> Imported:
    size, changes = len(copy.delegations), Changes()
    apex = [] if copy.generated is None else [(copy.apex, {GENERATED: copy.generated})]
    with reporter.progress(f"Storing {copy.apex}", size, "delegations") as advance:

        def count(pairs: list[Pair]) -> None:
            changes.count(pair for pair in pairs if GENERATED not in (pair[1] or pair[2] or ()))
            advance(sum(new is not None for _, _, new in pairs))

        await ImportedZone(store).replace(heapq.merge(apex, copy.delegations), count)
    in_set = await follow_zone(store, set_name, copy.apex, copy.delegations, reporter) if set_name else None
    return Imported(copy.apex, size, changes, in_set)
