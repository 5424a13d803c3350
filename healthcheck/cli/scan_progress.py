"""Shows a scan's progress, and how to go on if it is interrupted."""

import shlex
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from healthcheck.cli.logs import log_to_stderr
from healthcheck.cli.main import INTERRUPTED
from healthcheck.cli.progress import progress, reporter
from healthcheck.cli.terminal import say
from healthcheck.config import Settings
from healthcheck.errors import Unavailable
from healthcheck.model.run import Run
from healthcheck.services.crawling import Progress
from healthcheck.services.scans import ScanObserver
from healthcheck.store import file_of


class ShownScan(ScanObserver):
    reporter = reporter()

    @contextmanager
    def crawling(self, run: Run, done: int) -> Iterator[tuple[Progress, Callable[[int, float | None], None]]]:
        with progress(f"Run {run.testrun}", run.total, done=done) as advance:
            yield advance, advance.foresee

    @contextmanager
    def scanning(self, run: Run, settings: Settings) -> Iterator[None]:
        log_to_stderr(stamped=False)
        how = _resume_command(run, settings)
        say(f"Crawling run {run.testrun}. If it is interrupted, go on with: {how}")
        try:
            yield
        except CancelledError:
            say(f"\nRun {run.testrun} is interrupted, and keeps its results. Go on with: {how}")
            raise click.exceptions.Exit(INTERRUPTED) from None
        except Unavailable as error:
            raise Unavailable(f"{error}\nRun {run.testrun} keeps its results. Go on with: {how}") from None


def _resume_command(run: Run, settings: Settings) -> str:
    """URLs are left out of the command, since they hold passwords."""
    words = ["healthcheck", "scan", "--resume", str(run.testrun)]
    given = click.get_current_context().params
    if given["config"]:
        words += ["--config", str(Path(given["config"]).absolute())]
    if (file := file_of(settings.store)) and settings.store.url:
        words += ["--store", str(file.absolute())]
    urls = [f"--{name}" for name in ("store", "redis") if given[name] and f"--{name}" not in words]
    return shlex.join(words) + (f" (with the same {' and '.join(urls)})" if urls else "")
