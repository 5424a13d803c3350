"""One domain in, one result out."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import cache, cached_property
from math import inf
from time import time
from typing import NoReturn

from msgspec import convert
from msgspec.structs import replace

from healthcheck import doubt
from healthcheck.cache import Cache
from healthcheck.config import Settings
from healthcheck.config.dns import Checks
from healthcheck.doubt import Doubt, DoubtScope, Recheck
from healthcheck.engine import looks
from healthcheck.engine.checks import rules
from healthcheck.engine.checks.causes.attribution import causes_of
from healthcheck.engine.checks.impact import impact_of
from healthcheck.engine.checks.rules import rule_version
from healthcheck.engine.checks.runner import Runner, reason_for
from healthcheck.engine.collect.collector import Collector, SharedServices
from healthcheck.engine.dns.facts.delegation import glue
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.facts.status import UNTESTABLE, status
from healthcheck.engine.dns.facts.zone import Proposal, Zone
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.net.sharing import Quota, Visits
from healthcheck.errors import NetworkLost, NotMeasured
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.look import Look
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import HostReason
from healthcheck.model.result import DNS, Result
from healthcheck.model.run import Run

__all__ = ["Gatherer", "case_versions", "catalogue", "open_gatherer", "rule_version", "version"]

Admit = Callable[[Hosts], None]

ADMISSION_SECONDS = 2
RUNS_REMEMBERED = 100
MODULES = {DNS: "dns"}  # of the collectors that are stored under another name


class Gatherer:
    """Examines domains: runs the collectors and checks, and decides causes and impact."""

    def __init__(self, services: SharedServices, runner: Runner) -> None:
        self._services = services
        self._network = services.network
        self._runner = runner
        self._runners: Cache[tuple[int, float], Runner] = Cache(RUNS_REMEMBERED)
        self._collectors: dict[str, Collector] = {}

    async def ready(self) -> None:
        """Wait until the network is there and this process can take on another domain."""
        await self._network.monitor.ready()

    def gaps(self) -> list[str]:
        """The reasons for what this host cannot measure."""
        return self._network.monitor.gaps()

    def trouble(self) -> str | None:
        """The reason that new domains wait, if our own network or clock is the cause."""
        return self._network.monitor.cause

    async def give_up(self) -> NoReturn:
        """Raises Unavailable once trouble that leaves nothing to measure has lasted too long."""
        await self._network.monitor.give_up()

    def obey(self, optouts: list[OptOut]) -> None:
        self._network.obey(optouts)

    def prepare(self, collectors: Collection[str]) -> None:
        """Load the collectors now, so that a wrong setting stops the crawl and not each domain."""
        for name in collectors:
            if name not in self._collectors:
                module = importlib.import_module(f"healthcheck.engine.collect.{MODULES.get(name, name)}")
                self._collectors[name] = self._services.get(module.COLLECTOR)

    def objection(self, run: Run) -> str | None:
        """Why this program cannot judge the run by the rules that it records."""
        if run.version not in (None, version()):
            return f"it was queued by healthcheck {run.version}, and this is {version()}"
        # After the dot comes the version of the scores, which workers do not work out.
        if run.rule_version and run.rule_version.partition(".")[0] != self._rule_version:
            return f"it was queued with the rules {run.rule_version}, and these are {self._rule_version}"
        return None

    async def gather(
        self, domain: str, testrun: int, collectors: Collection[str], proposal: Proposal | None = None
    ) -> Result:
        """One look, whatever it leaves in doubt. Raises NetworkLost if our own network failed meanwhile."""
        look = await self._look(Result(domain, testrun, 0, 0), collectors, self._runner, proposal)
        return replace(look.result, looked_again={})

    async def examine(
        self, domain: str, testrun: int, collectors: Collection[str], proposal: Proposal | None = None
    ) -> Result:
        """Like `gather`, but what is in doubt is looked at again at once, as is what a freeze has spoilt."""
        look, spoilt = None, False
        while look is None or look.doubts:
            try:
                if look:
                    look = await self._look_again(look, 0, self._runner, proposal)
                else:
                    look = await self._look(Result(domain, testrun, 0, 0), collectors, self._runner, proposal)
            except NetworkLost:
                if spoilt or self.trouble():
                    raise
                spoilt = True
        return look.result

    async def look(
        self, domain: str, run: Run, earlier: Look | None = None, admit: Admit | None = None
    ) -> Look:
        """The first or the next look at one of a run's domains, by the run's rules.

        Before a first look asks the domain's name servers, `admit` is shown them, and may raise to end it.
        """
        crawl, runner = self._network.settings.crawl, self._runner_for(run)
        if earlier:
            return await self._look_again(earlier, crawl.second_look, runner)
        return await self._look(
            Result(domain, run.testrun, 0, 0), run.collect or crawl.collect, runner, admit=admit
        )

    @cached_property
    def _rule_version(self) -> str:
        return rule_version()

    def _runner_for(self, run: Run) -> Runner:
        if (runner := self._runners.get((run.testrun, run.queued_at))) is None:
            own = self._network.settings.checks
            checks = convert(run.settings["checks"], Checks) if "checks" in run.settings else own
            runner = self._runner if checks == own else Runner(checks, shares=False)
            self._runners.put((run.testrun, run.queued_at), runner, inf)
        return runner

    async def _look_again(
        self, earlier: Look, pause: float, runner: Runner, proposal: Proposal | None = None
    ) -> Look:
        settled = looks.without(earlier.result, earlier.doubts)
        recheck = Recheck(min(earlier.result.finish + pause, time()) if pause else time(), pause)
        later = await self._look(settled, list(earlier.doubts), runner, proposal, recheck)
        later.number = earlier.number + 1
        later.skipped = {collector: later.skipped.get(collector, []) for collector in earlier.doubts}
        later.result.looked_again = earlier.result.looked_again
        return looks.merge(earlier, later)

    async def _look(
        self,
        result: Result,
        collectors: Collection[str],
        runner: Runner,
        proposal: Proposal | None = None,
        recheck: Recheck | None = None,
        admit: Admit | None = None,
    ) -> Look:
        """Add what the collectors find to the result."""
        self.prepare(collectors)
        await self.ready()
        result.start = result.start or round(time(), 3)
        scopes = {name: DoubtScope(recheck) for name in sorted(collectors, key=lambda name: name != DNS)}
        if refusal := self._network.policy.name_refusal(result.domain, dns=True):
            result.unmeasured[refusal] = list(collectors)
        else:
            traced = list(scopes) != [DNS]
            zone = Zone(
                self._network,
                result.domain,
                proposal,
                traced=traced,
                combines=runner.runs_all,
                recheck=recheck,
            )
            async with self._network.monitor.examining():
                with doubt.within(None), closing(zone):
                    if admit:
                        admit(await _delegated_to(zone, None if traced else scopes[DNS]))
                    await self._fill(result, zone, scopes, runner)
            result.partial, result.skipped = zone.budget.exhausted or result.partial, sorted(zone.skipped)
        looks.separate_reason_args(result)
        for args in result.reason_args.get(HostReason.OPTED_OUT, ()):
            result.excluded = args["level"]
        result.impact = impact_of(result)
        result.causes = causes_of(result)
        result.finish = round(time(), 3)
        return _with_doubts(result, scopes)

    async def _fill(self, result: Result, zone: Zone, scopes: dict[str, DoubtScope], runner: Runner) -> None:
        """The collectors work side by side, and are judged in turn."""
        tasks = {}
        for name in scopes:
            if name != DNS or runner.runs_all or runner.needs_section(name):  # named cases ask nothing more
                with doubt.within(scopes[name]):
                    tasks[name] = asyncio.create_task(self._collect(name, zone, result))
        try:
            for name in scopes:
                with doubt.within(scopes[name]):
                    await self._judge(name, tasks.get(name), zone, result, runner)
        finally:
            for task in tasks.values():
                task.cancel()

    async def _judge(
        self, name: str, collecting: asyncio.Task[None] | None, zone: Zone, result: Result, runner: Runner
    ) -> None:
        collector, reason = self._collectors[name], None
        findings = await runner.judge_facts(name, zone, result)
        if collecting and not await zone.budget.wait(collecting, collector.seconds):
            doubt.note(Doubt.SILENCE)
            reason = HostReason.COLLECTOR_TIMEOUT(seconds=f"{collector.seconds:g}")
        elif collecting and (failure := collecting.exception()):
            reason = reason_for(failure, name, zone.name)
        if reason:
            result.unmeasured.setdefault(reason, []).extend([name, *runner.needs_section(name)])
        else:
            findings += await runner.judge_section(name, zone, result)
        if collector.findings and (findings or not reason):
            setattr(result, collector.findings, (getattr(result, collector.findings) or []) + findings)

    async def _collect(self, name: str, zone: Zone, result: Result) -> None:
        collector = self._collectors[name]
        if collector.visits_hosts and (refusal := self._network.policy.name_refusal(zone.name)):
            raise NotMeasured(refusal)
        if collector.needs_served_domain:
            await _require_served(zone)
        await collector.collect(zone, result)


async def _delegated_to(zone: Zone, scope: DoubtScope | None) -> Hosts:
    """The parent's referral, or nothing if that fails or is slow. The collectors then meet the same."""
    with doubt.within(scope):
        referral = zone.get(glue)
    known = await zone.budget.wait(referral, ADMISSION_SECONDS) and not referral.exception()
    return referral.result() if known else {}


async def _require_served(zone: Zone) -> None:
    state = None
    with doubt.within(None), suppress(NotMeasured):  # one dead server of several repeats no visit
        state = await zone.get(status)
    if state in (None, "undelegated", "unserved"):
        raise NotMeasured(UNTESTABLE[await zone.get(status)])  # which now passes on its doubts


def _with_doubts(result: Result, scopes: dict[str, DoubtScope]) -> Look:
    look, kinds = Look(result), {}
    for name, scope in scopes.items():
        if doubts := scope.doubts():
            look.doubts[name], kinds[name] = len(doubts), sorted({one.value for one in doubts})
        if result.skipped:
            look.skipped[name] = sorted({reason for one in scope.with_sources() for reason in one.skipped})
    result.looked_again = kinds
    return look


@asynccontextmanager
async def open_gatherer(
    settings: Settings, quota: Quota | None = None, visits: Visits | None = None, tests: Sequence[str] = ()
) -> AsyncIterator[Gatherer]:
    """Raises Unavailable if no root server answers, or something answers in their place."""
    runner = Runner(settings.checks, tests)
    with closing(Network(settings, quota)) as network:
        await network.root_controls.start()
        services = SharedServices(network, visits)
        try:
            yield Gatherer(services, runner)
        finally:
            await services.close()


@cache
def version() -> str:
    from importlib import metadata

    return metadata.version("healthcheck")


def catalogue(settings: Settings) -> Catalogue:
    return rules.catalogue(settings.checks)


def case_versions(settings: Settings) -> dict[str, str]:
    return rules.case_versions(settings.checks)
