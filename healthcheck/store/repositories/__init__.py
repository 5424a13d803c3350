"""A repository for each database, written once for both backends."""

from collections.abc import Collection

from healthcheck.model.result import Result
from healthcheck.model.run import Item, Run
from healthcheck.store.backends.documents import Backend
from healthcheck.store.repositories.labels import RunLabels
from healthcheck.store.repositories.nameservers import NameServers
from healthcheck.store.repositories.optouts import OptOuts
from healthcheck.store.repositories.queue import Queue
from healthcheck.store.repositories.results import Completion, Results
from healthcheck.store.repositories.run_databases import RunDatabases
from healthcheck.store.repositories.runs import Runs
from healthcheck.store.repositories.sets import Sets


class Store:
    """The repositories that a crawl needs. Others are built on `database`."""

    def __init__(self, backend: Backend, complete: Completion | None = None) -> None:
        self.backend, self.cache = backend, backend.cache
        self.where, self.path, self.database = backend.where, backend.path, backend.database
        self.rechecks = Sets(self.database("recheck"))  # the domains of each, under its run's number
        self.runs = Runs(self.database("testrun"), self.database("misc"))
        self.labels = RunLabels(self.database("labels"), self.database("dset"), self.runs, self.rechecks)
        self.sets = Sets(self.database("dset"), before_change=self.labels.freeze)
        self.queue = Queue(self.database("queue"))
        self.run_databases = RunDatabases(backend)
        self.nameservers = NameServers(self.run_databases)
        self.results = Results(self.run_databases, self.nameservers, complete)
        self.optouts = OptOuts(self.database("optout"))

    def domains_of(self, run: Run) -> tuple[Sets, str]:
        """Where the run's domains are listed, and under which name."""
        return (self.rechecks, str(run.testrun)) if run.recheck_of else (self.sets, run.domainset)

    async def complete(self, items: Collection[Item], results: Collection[Result]) -> None:
        """Store the results, and only then take their items off the queue.

        A result that comes after its run has ended is dropped, so that an ended run stays as it is.
        """
        runs = await self.runs.get_many({result.testrun for result in results})
        wanted = {number for number, run in runs.items() if run.in_progress}
        await self.results.save([result for result in results if result.testrun in wanted])
        await self.queue.remove(items)
