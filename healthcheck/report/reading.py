"""Reading a run's results."""

import asyncio
from collections.abc import AsyncIterator

from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.store import Store

BATCH = 50  # so few that their decoded results stay in the processor's cache


def require_results(run: Run) -> None:
    if not run.has_results:
        raise BadInput(
            f"run {run.testrun} is {run.state}: its figures are kept, but not its domains' results"
        )


async def pages(store: Store, run: Run) -> AsyncIterator[list[bytes]]:
    """The stored documents. The store works on the next page meanwhile."""
    stored = store.results.raw(run.testrun)
    coming = asyncio.ensure_future(anext(stored, None))
    try:
        while bodies := await coming:
            coming = asyncio.ensure_future(anext(stored, None))
            yield bodies
    finally:
        coming.cancel()


async def batches(store: Store, run: Run) -> AsyncIterator[list[bytes]]:
    """The stored documents, a few at a time."""
    async for bodies in pages(store, run):
        for first in range(0, len(bodies), BATCH):
            await asyncio.sleep(0)  # lets the next page arrive, and the dashboard answer
            yield bodies[first : first + BATCH]
