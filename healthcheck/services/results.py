"""Reading a run's results."""

from collections.abc import Iterator

from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.reading import require_results
from healthcheck.store import Store


async def results_page(store: Store, run: Run, after: str) -> Iterator[Result] | None:
    """The next results after a domain, or None at the end. Raises BadInput if the run has lost them.

    Each is decoded when it is asked for, since the garbage collector would triple the cost of a whole page.
    """
    bodies = await anext(store.results.raw(run.testrun, after), None)
    require_results(await store.runs.find(str(run.testrun)))  # last, as it may be archived meanwhile
    return map(store.results.decode, bodies) if bodies else None
