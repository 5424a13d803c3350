"""Reading a run's results."""

import asyncio
from collections.abc import AsyncIterator

from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.store import Store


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
