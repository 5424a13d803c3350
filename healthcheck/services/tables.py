"""Opening runs as tables, for a user's own SQL."""

from collections.abc import Iterable

from healthcheck.config import Settings
from healthcheck.model.run import Run
from healthcheck.report.tables.cache import Cache, ShowProgress, no_progress
from healthcheck.report.tables.connection import Tables
from healthcheck.services.catalogue import catalogue
from healthcheck.store import Store


async def open_tables(
    store: Store, settings: Settings, runs: Iterable[Run], progress: ShowProgress = no_progress
) -> Tables:
    return await Cache(store, catalogue(settings), progress).open(*runs)
