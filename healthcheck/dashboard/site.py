"""What all requests share, and what one visitor may see of it. Views find runs and sets only here."""

import asyncio
from dataclasses import dataclass

from healthcheck.config import Settings
from healthcheck.dashboard.access import Gate, Visitor
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.checks import Checks
from healthcheck.dashboard.forms import Unsent
from healthcheck.dashboard.ledgers import Ledgers
from healthcheck.dashboard.memo import Memo
from healthcheck.dashboard.passwords import Passwords
from healthcheck.dashboard.refusal import Refusal, missing
from healthcheck.dashboard.summaries import Summaries
from healthcheck.dashboard.to_fix import FixLists
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run, State
from healthcheck.report.run_report import RunReport
from healthcheck.services.checks import Quota
from healthcheck.store import Store
from healthcheck.store.repositories.runs import latest
from healthcheck.store.repositories.users import Users


class Site:
    def __init__(
        self, store: Store, settings: Settings, catalogue: Catalogue, open: bool, rate_limit: Quota
    ) -> None:
        self.store, self.settings, self.catalogue = store, settings, catalogue
        self.users, self.background = Users(store), Background()
        self.gate = Gate(self.users, open)
        self.passwords = Passwords(self.users, settings.dashboard.proxies)
        self.fix_lists, self.to_prepare = FixLists(self.background), asyncio.Event()
        self.summaries = Summaries(store, catalogue, self.background, self.fix_lists, self.to_prepare)
        self.ledgers = Ledgers(store, catalogue, self.background, self.summaries.one_large_build)
        self.checks = Checks(store, settings, rate_limit, self.background)
        self.unsent = Unsent()
        self.enqueueing, self.naming = asyncio.Lock(), asyncio.Lock()
        self.comparisons = Memo(self.background, 4, "compared with another")  # each holds every domain
        self.counts = Memo(self.background, 128, "counted")
        self.starters: dict[str, tuple[int, str]] = {}  # set: the last run started here, and by which session

    def forget_tables(self) -> None:
        """Some have gone from the disk, and what is kept may rest on them."""
        for memo in self.comparisons, self.fix_lists.memo, self.ledgers.memo:
            memo.clear()


@dataclass(frozen=True)
class Visit:
    site: Site
    visitor: Visitor
    domainset: str | None = None  # the set whose run is meant

    @property
    def store(self) -> Store:
        return self.site.store

    @property
    def settings(self) -> Settings:
        return self.site.settings

    @property
    def catalogue(self) -> Catalogue:
        return self.site.catalogue

    def _sees(self, run: Run) -> bool:
        return run.state != "deleting" and self.visitor.sees(run.domainset)

    async def runs(self, domainset: str | None = None) -> list[Run]:
        """Newest first."""
        runs = await self.store.runs.all()
        return [run for run in reversed(runs) if self._sees(run) and domainset in (None, run.domainset)]

    async def run(self, which: str, prefer: tuple[State, ...] = ()) -> Run:
        """By number, or the `latest` that the visitor may see."""
        if which == "latest":
            run = latest(await self.runs(self.domainset), prefer)
        else:
            run = await self.store.runs.get(int(which))
        if run is None or not self._sees(run) or self.domainset not in (None, run.domainset):
            raise missing("finished run" if which == "latest" else "run")
        return run

    async def report(self, which: str) -> RunReport:
        return await self.site.summaries.open(await self.run(which))

    async def runs_by_set(self) -> dict[str, list[Run]]:
        """The set that was last run comes first. One that is gone still has its runs."""
        sets: dict[str, list[Run]] = {}
        for run in await self.runs():
            sets.setdefault(run.domainset, []).append(run)
        return sets

    async def set_names(self) -> list[str]:
        sets, user = self.store.sets, self.visitor.user
        if user is None or user.admin:
            return await sets.names()
        return [name for name in sorted(user.roles) if await sets.exists(name)]

    async def set(self, name: str) -> tuple[int, list[Run]]:
        """Its size and its runs."""
        if self.visitor.sees(name):
            size, runs = await self.store.sets.size(name), await self.runs(name)
            if size or runs:
                return size, runs
        raise missing("set")

    def require_operator(self, domainset: str) -> None:
        if not self.visitor.sees(domainset):
            raise missing("set")
        if not self.visitor.operates(domainset):
            raise Refusal(403, "only an operator of the set may do this")

    def require_admin(self, changing: bool) -> None:
        if not (self.visitor.is_admin if changing else self.visitor.sees_all):
            raise Refusal(403, "this is for administrators")
