"""Reading a run's results."""

from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.reading import require_results
from healthcheck.store import Store


async def results_page(store: Store, run: Run, after: str) -> list[Result]:
    """The next results after a domain, or none at the end. Raises BadInput if the run has lost them."""
    page: list[Result] = await anext(store.results.scan(run.testrun, after), [])
    require_results(await store.runs.find(str(run.testrun)))  # last, as it may be archived meanwhile
    return page
