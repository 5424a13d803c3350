"""Progress of long work on standard error: a live bar on a terminal, and otherwise a line now and then."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from healthcheck.cli.terminal import confirm, printable, say

if TYPE_CHECKING:
    from rich.progress import Progress

    from healthcheck.importers.progress import ProgressReporter

QUIET_SECONDS, BAR_SECONDS, LINE_SECONDS = 0.5, 0.2, 10.0


class Tracker:
    """Call it with each amount of work done. `total` may be set later; `done` counts what was done before."""

    def __init__(self, description: str, total: int | None, unit: str, done: int = 0) -> None:
        self.description, self.total, self.unit, self.done = printable(description), total, unit, done
        self._done_before = done
        self._waiting = 0
        self._seconds_left: float | None = None
        self._on_terminal = sys.stderr.isatty()
        self._started = time.monotonic()
        self._due = self._started + (QUIET_SECONDS if self._on_terminal else LINE_SECONDS)
        self._bar: Progress | None = None

    def __call__(self, amount: int = 1) -> None:
        self.done += amount
        now = time.monotonic()
        if now < self._due:
            return
        figures = self.figures(now - self._started)
        if self._on_terminal:
            self._due = now + BAR_SECONDS
            self._draw(figures)
        else:
            self._due = now + LINE_SECONDS
            say(f"{self.description}: {figures}")

    def foresee(self, second_looks: int, seconds_left: float | None) -> None:
        """For work that knows its time left better than the mean rate does."""
        self._waiting, self._seconds_left = second_looks, seconds_left
        self(0)

    def figures(self, elapsed: float) -> str:
        scale, unit = (1e6, "MB") if self.unit == "bytes" else (1, self.unit)
        rate = (self.done - self._done_before) / elapsed
        of_total = f" of {self.total / scale:,.0f}" if self.total else ""
        text = f"{self.done / scale:,.0f}{of_total} {unit}, {rate / scale:,.1f} a second"
        if self.total and rate > 0 and self.done + self._waiting < self.total:
            left = self._seconds_left or (self.total - self.done) / rate
            text += f", {timedelta(seconds=round(left))} left"
        if self._waiting:
            text += f", {self._waiting:,} waiting for a second look"
        return text

    def _draw(self, figures: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            self._bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[figures]}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(self.description, total=self.total, figures=figures)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self.done, total=self.total, figures=figures)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


@contextmanager
def progress(
    description: str, total: int | None = None, unit: str = "domains", done: int = 0
) -> Iterator[Tracker]:
    """Work that ends quickly shows nothing. The unit "bytes" is shown as MB."""
    tracker = Tracker(description, total, unit, done)
    try:
        yield tracker
    finally:
        tracker.close()


@contextmanager
def interruptible() -> Iterator[None]:
    """For work that blocks the event loop, where Ctrl-C must not wait for the loop to see it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def reporter() -> "ProgressReporter":
    from healthcheck.importers.progress import ProgressReporter

    return ProgressReporter(lambda message: say(printable(message)), progress)


@contextmanager
def importing() -> Iterator["ProgressReporter"]:
    """A reporter for reading a file, which blocks the event loop."""
    with interruptible():
        yield reporter()


def asking(yes: bool) -> Callable[[str], None]:
    """What puts a use case's question to the user, unless --yes has answered it."""

    def ask(question: str) -> None:
        if not yes:
            with interruptible():
                confirm(question)

    return ask
