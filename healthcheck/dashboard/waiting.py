"""How long a request waits for work in the background, before it says that the work is under way."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from healthcheck.dashboard.refusal import Refusal
from healthcheck.model.run import Run

SMALL = 1000  # results, with which no work takes long
LONG_WAIT, SHORT_WAIT = 2, 0.1  # seconds, for work that should be quick and for work that takes seconds
_patient = ContextVar("patient", default=False)


class Summarising(Refusal):
    def __init__(self, run: Run, what: str = "summarised") -> None:
        super().__init__(503, f"run {run.testrun} is being {what}", retry_after=3)


def is_small(run: Run) -> bool:
    return run.total is not None and run.total <= SMALL


@contextmanager
def patiently() -> Iterator[None]:
    """For forms and downloads, which a waiting page cannot take the place of, and work that nobody awaits."""
    token = _patient.set(True)
    try:
        yield
    finally:
        _patient.reset(token)


async def wait(tasks: Collection[asyncio.Task[Any]], briefly: bool) -> None:
    if not all(task.done() for task in tasks):
        await asyncio.wait(tasks, timeout=None if _patient.get() else SHORT_WAIT if briefly else LONG_WAIT)
