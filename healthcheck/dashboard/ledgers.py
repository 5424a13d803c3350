"""Gives pages a set's ledger, which is opened anew only after a run, a notice or a waiver."""

import asyncio
from contextlib import nullcontext

from healthcheck.dashboard.background import Background
from healthcheck.dashboard.memo import Memo
from healthcheck.dashboard.waiting import is_small
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.followup.history import counted
from healthcheck.report.followup.ledger import Ledger, Progress
from healthcheck.report.tables.cache import digest
from healthcheck.services import followup
from healthcheck.store import Store
from healthcheck.store.repositories.followup import FollowUp


class Ledgers:
    def __init__(
        self, store: Store, catalogue: Catalogue, background: Background, one_large_build: asyncio.Lock
    ) -> None:
        self._store, self._catalogue, self._one_large_build = store, catalogue, one_large_build
        self.memo = Memo(background, 4, "entered in the ledger")

    async def open(self, latest: Run) -> tuple[Ledger, list[Progress]]:
        store, name = self._store, latest.domainset
        runs, waivers, notices, is_built = await asyncio.gather(
            followup.runs_of(store, name),
            followup.waivers_in_force(store, name),
            FollowUp(store, name).notices(),
            followup.has_ledger(store, self._catalogue, latest),
        )

        async def work() -> tuple[Ledger, list[Progress]]:
            async with nullcontext() if is_built or all(map(is_small, runs)) else self._one_large_build:
                ledger = await followup.open_ledger(store, self._catalogue, latest, to_date=True)
                return ledger, await ledger.progress()

        key = digest([(run.testrun, run.state, run.finished_at) for run in counted(runs)], waivers, notices)
        return await self.memo.of_run(latest, key, work, slow=not is_built)
