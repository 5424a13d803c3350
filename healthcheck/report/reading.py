"""Reading a run's results."""

import asyncio
from collections.abc import AsyncIterator

from healthcheck.errors import BadInput
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.store import Store
from healthcheck.store.results import decode


def require_results(run: Run) -> None:
    if not run.has_results:
        raise BadInput(
            f"run {run.testrun} is {run.state}: its figures are kept, but not its domains' results"
        )


async def each_result(store: Store, run: Run) -> AsyncIterator[Result]:
    """One at a time: a decoded page lives long enough for the garbage collector to double the cost."""
    async for bodies in store.results.raw(run.testrun):
        for number, body in enumerate(bodies):
            yield decode(body)
            if number % 100 == 0:
                await asyncio.sleep(0)  # the dashboard goes on answering during a fold
