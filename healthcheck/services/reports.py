"""Opening a store's reports, with the catalogue that puts codes in words."""

from healthcheck.config import Settings
from healthcheck.report.reports import Reports
from healthcheck.report.tables.cache import ShowProgress, no_progress
from healthcheck.services.catalogue import catalogue
from healthcheck.store import Store


def open_reports(store: Store, settings: Settings, progress: ShowProgress = no_progress) -> Reports:
    return Reports(store, catalogue(settings), progress)
