"""Which databases hold a run's results and name servers.

CouchDB deletes documents one by one and keeps a tombstone of each, but drops a database at once. So there a
large run gets databases of its own, and a marker in misc that says so. All other runs share theirs, which
keeps the databases few and a domain's history quick. The ids are the same in either.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from healthcheck.store.backends.documents import AccessDenied, Backend, Database, write
from healthcheck.store.versions import OWN_DATABASES, raise_format

LARGE_RUN = 10_000  # domains
MARKER = "own-databases-"
RESULTS, NAMESERVERS = "", "nameserver"
OWN_NAMES = {RESULTS: "results-", NAMESERVERS: "nameserver-"}  # followed by the run's number


def shared_name(name: str) -> str:
    """For the name of a run's own database, that of the shared one. Any other name stays."""
    return next((shared for shared, own in OWN_NAMES.items() if re.fullmatch(rf"{own}\d+", name)), name)


class RunDatabases:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._misc = backend, backend.database("misc")
        self._in_use: dict[tuple[str, int], Database] = {}  # own ones that have had documents

    async def reserve(self, run: int, size: int) -> None:
        """Give a new run its own databases, if it needs them and our user may create them."""
        if self._backend.path or size < LARGE_RUN:
            return
        with suppress(AccessDenied):
            for name in OWN_NAMES:
                await self._own(name, run).create()
            await raise_format(self._misc, OWN_DATABASES)
            await write(self._misc, {f"{MARKER}{run}": b"{}"})

    async def of(self, name: str, run: int) -> Database:
        [database] = await self.of_each(name, [run])
        return database

    async def of_each(self, name: str, runs: Collection[int]) -> dict[Database, list[int]]:
        """The databases that hold these runs, each with its own among them."""
        shared, homes = self._backend.database(name), {run: self._in_use.get((name, run)) for run in runs}
        marked = await self._marked([run for run, home in homes.items() if home is None])
        found = await asyncio.gather(*(self._home_of_marked(name, run, shared) for run in marked))
        homes.update(zip(marked, found, strict=True))
        held = defaultdict(list)
        for run, home in homes.items():
            held[home or shared].append(run)
        return held

    async def drop(self, run: int) -> None:
        """Drop the run's own databases, if it has any."""
        if await self._marked([run]):
            for name in OWN_NAMES:
                await self._own(name, run).drop()
                self._in_use.pop((name, run), None)
            await self._misc.delete([f"{MARKER}{run}"])

    async def _marked(self, runs: Collection[int]) -> list[int]:
        found = {} if self._backend.path else await self._misc.get([f"{MARKER}{run}" for run in runs])
        return [int(id.removeprefix(MARKER)) for id in found]

    async def _home_of_marked(self, name: str, run: int, shared: Database) -> Database:
        """A daemon of format 1 that was left running writes to the shared one, where the run then stays."""
        own = self._own(name, run)
        if await own.ids(f"{run}-", limit=1):
            return self._in_use.setdefault((name, run), own)
        return shared if await shared.ids(f"{run}-", limit=1) else own

    def _own(self, name: str, run: int) -> Database:
        return self._backend.database(f"{OWN_NAMES[name]}{run}")
