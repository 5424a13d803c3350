"""Scans: runs that are crawled in this process, and taken up again after an interruption."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import to_builtins

from healthcheck.config import Settings, override
from healthcheck.crawl.crawler import Outlook
from healthcheck.crawl.status import count_done
from healthcheck.crawl.worker.gatherer import Gatherer
from healthcheck.errors import BadInput
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.sets import size_of
from healthcheck.model.run import Run
from healthcheck.services import crawling, runs, webhook
from healthcheck.services.crawling import Progress
from healthcheck.store import Store


class ScanObserver:
    """Is told how a scan goes. This one shows nothing."""

    reporter = ProgressReporter()

    @contextmanager
    def scanning(self, run: Run, settings: Settings) -> Iterator[None]:
        """Surrounds all the work on a run that can be resumed."""
        yield

    @contextmanager
    def crawling(self, run: Run, done: int) -> Iterator[tuple[Progress | None, Outlook | None]]:
        """Gives what to call with each amount done, and now and then with what is left."""
        yield None, None


async def scan(store: Store, settings: Settings, domainset: str, observer: ScanObserver | None = None) -> Run:
    """Make a run of the set, and crawl it."""
    await size_of(store, domainset)
    if settings.dns.hints:  # the run may be resumed from another folder
        settings = override(settings, {"dns.hints": str(Path(settings.dns.hints).absolute())})
    async with crawling.open_scanner(settings) as gatherer:
        run = await runs.create(store, settings, domainset)
        return await _finish(store, settings, gatherer, run, observer)


async def resume(store: Store, settings: Settings, run: Run, observer: ScanObserver | None = None) -> Run:
    """Crawl what is left of the run, with the settings that `as_recorded` gives."""
    if run.state == "finished":
        return run
    if not run.in_progress:
        raise BadInput(
            f"run {run.testrun} is {run.state}, so it cannot be resumed; see `healthcheck run retry`"
        )
    async with crawling.open_scanner(settings) as gatherer:
        return await _finish(store, settings, gatherer, run, observer)


def as_recorded(settings: Settings, run: Run, given: Collection[str]) -> Settings:
    """The run's settings, but for those that are now `given` by name, or differ from their defaults."""
    if "crawl.collect" in given and run.collect and set(settings.crawl.collect) != set(run.collect):
        raise BadInput(f"run {run.testrun} collects {','.join(run.collect)}, which --collect cannot change")
    now, defaults = to_builtins(settings), to_builtins(Settings())
    recorded = {
        f"{section}.{key}": value
        for section, values in run.settings.items()
        for key, value in values.items()
        if key in now.get(section, ()) and now[section][key] == defaults[section][key]
    }
    return override(settings, {name: value for name, value in recorded.items() if name not in given})


async def _finish(
    store: Store, settings: Settings, gatherer: Gatherer, run: Run, observer: ScanObserver | None
) -> Run:
    observer = observer or ScanObserver()
    with observer.scanning(run, settings):
        run = await runs.fill(store, run, observer.reporter)
        with observer.crawling(run, await count_done(store, run)) as (advance, outlook):
            run = await crawling.crawl(store, settings, gatherer, run.testrun, advance, outlook)
    await webhook.announce(store, settings, run)
    runs.require_finished(run)
    return run
