"""One domain in, one result out."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing
from time import time

from healthcheck.checks import rules
from healthcheck.checks.impact import impact_of
from healthcheck.checks.rules import rule_version
from healthcheck.checks.runner import UNTESTABLE, Runner, reason_for
from healthcheck.collect.collector import Collector, Kit
from healthcheck.collect.dns import dns_section
from healthcheck.config import Settings
from healthcheck.errors import NetworkLost, NotMeasured
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.optout import OptOut
from healthcheck.model.result import Result
from healthcheck.net.policy import OPTED_OUT
from healthcheck.net.sharing import Quota, Visits
from healthcheck.zone.status import status
from healthcheck.zone.world import World
from healthcheck.zone.zone import Proposal, Zone

__all__ = ["Gatherer", "case_versions", "catalogue", "open_gatherer", "reach", "rule_version"]


class Gatherer:
    def __init__(self, kit: Kit, runner: Runner) -> None:
        self._kit = kit
        self._world = kit.world
        self._runner = runner
        self._collectors: dict[str, Collector] = {}

    async def ready(self) -> None:
        """Wait until the network is there and this process can take on another domain."""
        await self._world.reach.ready()

    def gaps(self) -> list[str]:
        """What this host cannot measure."""
        return self._world.reach.gaps()

    def obey(self, optouts: list[OptOut]) -> None:
        self._world.obey(optouts)

    def prepare(self, collectors: Collection[str]) -> None:
        """Load the collectors now, so that a wrong setting stops the crawl and not each domain."""
        for name in collectors:
            if name != "dnscheck" and name not in self._collectors:
                module = importlib.import_module(f"healthcheck.collect.{name}")
                self._collectors[name] = self._kit.get(module.COLLECTOR)

    async def gather(
        self, domain: str, testrun: int, collectors: Collection[str], proposal: Proposal | None = None
    ) -> Result:
        """Raises NetworkLost if our own network failed meanwhile. A broken domain is a result."""
        self.prepare(collectors)
        await self.ready()
        result, outages = Result(domain, testrun, round(time(), 3), 0), self._world.reach.outages
        if refusal := self._world.policy.name_refusal(domain, dns=True):
            result.unmeasured[refusal] = list(collectors)
        else:
            with closing(Zone(self._world, domain, proposal)) as zone:
                await self._fill(result, zone, collectors)
                result.partial, result.skipped = zone.budget.exhausted, sorted(zone.skipped)
        if outages != self._world.reach.outages:
            raise NetworkLost("this host's network failed while the domain was examined")
        for reason in [*result.unmeasured, *result.skipped]:
            if reason.startswith(OPTED_OUT):
                result.excluded = reason.removeprefix(OPTED_OUT)
        result.impact = impact_of(result)
        result.finish = round(time(), 3)
        return result

    async def _fill(self, result: Result, zone: Zone, collectors: Collection[str]) -> None:
        others = {
            name: asyncio.create_task(self._collect(name, zone, result))
            for name in collectors
            if name != "dnscheck"
        }
        try:
            if "dnscheck" in collectors:
                section = zone.get(dns_section) if self._runner.runs_all else None
                result.dnscheck = await self._runner.examine(zone, result)
                if section and await zone.budget.wait(section, zone.budget.seconds):
                    result.dns = section.result()
            for name, task in others.items():
                seconds = self._collectors[name].seconds
                if not await zone.budget.wait(task, seconds):
                    self._not_measured(name, f"the collector's {seconds:g} seconds ran out", result)
                elif failure := task.exception():
                    self._not_measured(name, reason_for(failure, name, zone.name), result)
                elif field := self._collectors[name].findings:
                    setattr(result, field, (getattr(result, field) or []) + self._runner.judge(name, result))
        finally:
            for task in others.values():
                task.cancel()

    async def _collect(self, name: str, zone: Zone, result: Result) -> None:
        collector = self._collectors[name]
        if collector.visits_hosts and (refusal := self._world.policy.name_refusal(zone.name)):
            raise NotMeasured(refusal)
        if (state := await zone.get(status)) in ("undelegated", "unserved"):
            raise NotMeasured(UNTESTABLE[state])
        await collector.collect(zone, result)

    def _not_measured(self, collector: str, reason: str, result: Result) -> None:
        cases = [case.id for case in self._runner.cases_of(collector)]
        result.unmeasured.setdefault(reason, []).extend([collector, *cases])


@asynccontextmanager
async def open_gatherer(
    settings: Settings, quota: Quota | None = None, visits: Visits | None = None, tests: Sequence[str] = ()
) -> AsyncIterator[Gatherer]:
    """Raises Unavailable if no root server answers, or something answers in their place."""
    runner = Runner(settings.checks, tests)
    with closing(World(settings, quota)) as world:
        await world.reach.start()
        kit = Kit(world, visits)
        try:
            yield Gatherer(kit, runner)
        finally:
            await kit.close()


async def reach(settings: Settings) -> dict[str, str | None]:
    """What keeps this host from the root servers on each address family and transport, or None."""
    with closing(World(settings)) as world:
        return await world.reach.survey()


def catalogue(settings: Settings) -> Catalogue:
    return rules.catalogue(settings.checks)


def case_versions(settings: Settings) -> dict[str, str]:
    return rules.case_versions(settings.checks)
