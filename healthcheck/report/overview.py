"""The few figures that `scan` ends with. They are cheap, and nothing is stored."""

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.coverage import Scope
from healthcheck.report.figures.overview import QUESTIONS
from healthcheck.report.questions import Domain
from healthcheck.report.reading import batches
from healthcheck.report.summary import Summary
from healthcheck.report.tally import Tally
from healthcheck.store import Store

SHOWN = ("outcome", "left-out", "worst-level", "causes")


async def overview(store: Store, run: Run, catalogue: Catalogue) -> Summary:
    scope = Scope(run, catalogue)
    tally = Tally(scope, [QUESTIONS[name] for name in SHOWN])
    async for bodies in batches(store, run):
        tally.add([Domain(store.results.decode(body), scope) for body in bodies])
    return tally.summary()
