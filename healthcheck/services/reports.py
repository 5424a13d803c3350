"""Opening a store's reports, with the catalogue that puts codes in words."""

from contextlib import nullcontext

from healthcheck.config import Settings
from healthcheck.report.reports import Reports, ShowProgress
from healthcheck.services.catalogue import catalogue
from healthcheck.store import Store


def open_reports(
    store: Store, settings: Settings, progress: ShowProgress = lambda _: nullcontext(int)
) -> Reports:
    return Reports(store, catalogue(settings), progress)
