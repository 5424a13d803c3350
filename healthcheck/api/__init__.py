"""The Python API. Each function blocks, and has a form that ends in `_async`. See docs/python.md."""

import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, Unpack

from healthcheck.api.blocking import blocking
from healthcheck.api.options import Options as Options
from healthcheck.api.options import as_list, given_in, settings_of
from healthcheck.config import Settings
from healthcheck.errors import BadInput as BadInput
from healthcheck.errors import HealthcheckError as HealthcheckError
from healthcheck.errors import Unavailable as Unavailable
from healthcheck.importers.progress import ProgressReporter
from healthcheck.model.catalogue import Catalogue as Catalogue
from healthcheck.model.cause import Cause as Cause
from healthcheck.model.finding import Finding as Finding
from healthcheck.model.finding import Level as Level
from healthcheck.model.result import Result as Result
from healthcheck.model.run import Run as Run
from healthcheck.services.stores import open_store
from healthcheck.store.repositories.runs import IN_PROGRESS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

log = logging.getLogger(__name__)


async def check_async(
    domain: str,
    *,
    ns: Iterable[str] = (),
    ds: Iterable[str] = (),
    tests: Iterable[str] = (),
    **options: Unpack[Options],
) -> Result:
    """Examine one domain, and store nothing. Raises Unavailable if it could not be measured.

    `ns` ("NAME" or "NAME/IP") and `ds` ("TAG,ALG,TYPE,DIGEST") stand in for the parent's delegation.
    `tests` names the only test cases or areas to run.
    """
    from healthcheck.services import checks, optouts

    settings = settings_of(options)
    request = checks.parse_request(domain, as_list(ns), as_list(ds), as_list(tests))
    outcome = await checks.check(settings, request, await optouts.in_force(settings))
    outcome.require_verdict()
    return checks.trimmed(outcome.result, Level(settings.checks.keep))


async def scan_async(
    domains: Iterable[str] | os.PathLike[str] | None = None,
    *,
    set: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Crawl some domains, a file of them (a `Path`) or a stored `set`, and give the finished run."""
    from healthcheck.importers.lists import ListFormat
    from healthcheck.services import scans, sets

    if (domains is None) == (set is None):
        raise BadInput("give either domains or a set")
    if isinstance(domains, str):
        raise BadInput("give domains as a list, and a file of them as a pathlib.Path")
    settings = settings_of(options)
    async with open_store(settings.store, seeking=set and f"set {set!r}") as store:
        if isinstance(domains, os.PathLike):
            files, reporter = [os.path.abspath(domains)], ProgressReporter(log.warning)
            if not os.path.exists(files[0]):
                raise BadInput(f"there is no file {files[0]}")
            set, _ = await sets.for_lists(store, settings, files, ListFormat(), reporter)
        elif domains is not None:
            set = await sets.for_domains(store, domains, log.warning)
        return await scans.scan(store, settings, set or "")


async def resume_async(
    run: int | str = "latest", *, set: str | None = None, **options: Unpack[Options]
) -> Run:
    """Finish an interrupted scan, with the settings that it had."""
    from healthcheck.services import scans

    settings = settings_of(options)
    async with open_store(settings.store, seeking=f"run {run}") as store:
        found = await store.runs.find(str(run), set, IN_PROGRESS)
        return await scans.resume(store, scans.as_recorded(settings, found, given_in(options)), found)


async def runs_async(*, set: str | None = None, **options: Unpack[Options]) -> list[Run]:
    """The store's runs, or those of one set, oldest first."""
    async with open_store(settings_of(options).store, reading=True, seeking="run") as store:
        return [run for run in await store.runs.all() if set in (None, run.domainset)]


async def results_async(
    run: Run | int | str = "latest", *, set: str | None = None, **options: Unpack[Options]
) -> AsyncIterator[Result]:
    """A run's results in the order of their domains, read a page at a time."""
    settings, which, after = settings_of(options), str(getattr(run, "testrun", run)), ""
    while page := await _page_async(settings, which, set, after):
        for result in page:
            which, after = str(result.testrun), result.domain
            yield result


def results(
    run: Run | int | str = "latest", *, set: str | None = None, **options: Unpack[Options]
) -> Iterator[Result]:
    """A run's results in the order of their domains, read a page at a time."""
    settings, which, after = settings_of(options), str(getattr(run, "testrun", run)), ""
    while page := blocking(_page_async)(settings, which, set, after):
        for result in page:
            which, after = str(result.testrun), result.domain
            yield result


async def _page_async(
    settings: Settings, which: str, domainset: str | None, after: str
) -> Iterator[Result] | None:
    """The store is open only while a page is read, so a caller may stop at any result."""
    from healthcheck.services.results import results_page

    async with open_store(settings.store, reading=True, seeking=f"run {which}") as store:
        return await results_page(store, await store.runs.find(which, domainset), after)


async def tables_async(
    *runs: Run | int | str, set: str | None = None, **options: Unpack[Options]
) -> "DuckDBPyConnection":
    """A DuckDB connection to the tables of the runs, by default the latest. It can reach nothing else."""
    from healthcheck.report.query import own_connection
    from healthcheck.services.tables import open_tables

    settings, which = settings_of(options), [str(getattr(run, "testrun", run)) for run in runs or ["latest"]]
    async with open_store(settings.store, reading=True, seeking=f"run {which[0]}") as store:
        found = [await store.runs.find(each, set) for each in which]
        return own_connection(await open_tables(store, settings, found))


def catalogue(**options: Unpack[Options]) -> Catalogue:
    """What puts causes and findings in words."""
    from healthcheck.services.catalogue import catalogue

    return catalogue(settings_of(options))


check = blocking(check_async)
scan = blocking(scan_async)
resume = blocking(resume_async)
runs = blocking(runs_async)
tables = blocking(tables_async)
