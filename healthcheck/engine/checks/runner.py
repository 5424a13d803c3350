"""Lets each test case judge its facts, and notes why any could not."""

import logging
from collections.abc import Sequence
from math import inf

from healthcheck.config.dns import Checks
from healthcheck.doubt import running
from healthcheck.engine.checks import hosting
from healthcheck.engine.checks.evidence import withhold_passes
from healthcheck.engine.checks.plan import FactValues, Plan
from healthcheck.engine.checks.registry import Case, Inapplicable, all_cases, collected, select
from healthcheck.engine.checks.rules import findings_of, kept_levels, refuse_unknown_tags
from healthcheck.engine.checks.tags import Observation
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.status import UNTESTABLE, status
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.finding import Finding
from healthcheck.model.reason import HostReason
from healthcheck.model.result import SECTIONS, Result

log = logging.getLogger(__name__)

# What is still judged of a domain that is not served. With None, a server that we cannot ask may serve it.
STILL_JUDGED: dict[str | None, tuple[str, ...]] = {
    "unserved": ("basic01", "basic02", "basic03", "takeover-ns"),
    "undelegated": ("basic01",),
    "not-a-zone": (),  # basic01 would call it a broken domain
    None: ("basic01", "address01", "connectivity01", "connectivity02", "takeover-ns"),
}


def reason_for(failure: BaseException, what: str, domain: str) -> str:
    """The reason that something was not measured. Anything but NotMeasured is our bug, and is logged."""
    if isinstance(failure, NotMeasured):
        return str(failure)
    log.error("%s failed on %s", what, domain, exc_info=failure)
    return HostReason.INTERNAL_ERROR(error=type(failure).__name__)


class _Plans:
    """One collector's test cases, by what they wait for."""

    def __init__(self, cases: list[Case]) -> None:
        self.on_section = Plan([case for case in cases if collected in case.needs])
        self.on_facts = Plan([case for case in cases if collected not in case.needs])
        self.beyond_hosting = Plan([case for case in self.on_facts.cases if not case.hosting])
        self.hosting = frozenset(case.id for case in self.on_facts.cases if case.hosting)
        self.place = {case.id: place for place, case in enumerate(cases)}


class Runner:
    """Runs the test cases, or just the cases and areas in `tests`, however broken the domain is otherwise.

    Verdicts on name servers are shared between domains with their levels, so only one runner `shares` them.
    """

    def __init__(self, settings: Checks, tests: Sequence[str] = (), shares: bool = True) -> None:
        self._shares = shares
        refuse_unknown_tags(settings)
        disabled = select(settings.disabled, "setting checks.disabled")
        named = {test.lower() for test in tests}
        chosen = select(tests, "--test") if tests else all_cases()
        self.runs_all = not tests
        self._off = [case for case in chosen if case in disabled and case.id not in named]
        cases = [
            case._replace(when=None) if case.id in named else case for case in chosen if case not in self._off
        ]
        self._plans = {name: _Plans([case for case in cases if case.collector == name]) for name in SECTIONS}
        self._levels = {case.id: kept_levels(case, settings) for case in chosen}

    def needs_section(self, collector: str) -> list[str]:
        """The ids of the cases that wait for the collector."""
        return [case.id for case in self._plans[collector].on_section.cases]

    async def judge_facts(self, collector: str, zone: Zone, result: Result) -> list[Finding]:
        """Run the cases that need only DNS facts. Raises TimeoutError if the budget ends above the domain."""
        plans = self._plans[collector]
        if not (self.runs_all and plans.on_facts.cases):
            return await self._follow(plans.on_facts, zone, result)
        state, reason = await self._status(zone)
        if state == "served":
            return await self._judge_served(plans, zone, result)
        cases = plans.on_facts.cases
        if left_out := [case.id for case in cases if case.id not in STILL_JUDGED[state]]:
            result.unmeasured.setdefault(reason, []).extend(left_out)
        return await self._follow(Plan([case for case in cases if case.id not in left_out]), zone, result)

    async def judge_section(self, collector: str, zone: Zone, result: Result) -> list[Finding]:
        """Run the cases that waited for the collector to fill in its section."""
        findings = await self._follow(self._plans[collector].on_section, zone, result)
        for case in self._off:
            if case.collector == collector:
                result.unmeasured.setdefault(HostReason.SWITCHED_OFF, []).append(case.id)
        return findings

    async def _judge_served(self, plans: _Plans, zone: Zone, result: Result) -> list[Finding]:
        key = await hosting.key_of(zone, plans.hosting) if self._shares and plans.hosting else None
        if key and (shared := hosting.recall(zone, key)):
            findings = await self._follow(plans.beyond_hosting, zone, result) + shared.findings
            result.inapplicable = sorted(  # a second look starts with those of other collectors
                result.inapplicable + shared.inapplicable, key=lambda case: plans.place.get(case, inf)
            )
            return sorted(findings, key=lambda finding: plans.place[finding.testcase])
        findings = await self._follow(plans.on_facts, zone, result)
        scope = running.get()
        if key and not (scope and scope.doubts()):
            hosting.remember(zone, key, findings, result)
        return findings

    async def _follow(self, plan: Plan, zone: Zone, result: Result) -> list[Finding]:
        if not plan.asks:
            return self._judge(plan.cases, FactValues(zone, result), result)
        await zone.budget.wait(zone.get(plan.fetch), zone.budget.seconds)
        findings = self._judge(plan.cases, FactValues(zone, result), result)
        return await withhold_passes(zone, plan.cases, findings, result)

    async def _status(self, zone: Zone) -> tuple[str | None, str]:
        found = zone.get(status)
        if not await zone.budget.wait(found, zone.budget.seconds):
            if parent in zone.facts and not zone.facts[parent].done():
                raise TimeoutError  # nothing is known yet that would be worth keeping
            return None, str(zone.budget.out_of_time())
        try:
            return found.result(), UNTESTABLE.get(found.result(), "")
        except NotMeasured as error:
            return None, str(error)

    def _judge(self, cases: list[Case], facts: FactValues, result: Result) -> list[Finding]:
        findings: list[Finding] = []
        for case in cases:
            levels = self._levels[case.id]
            kept: list[Observation] = []
            try:
                if case.when and not facts[case.when]:
                    result.inapplicable.append(case.id)
                    continue
                for observation in case.judge(*map(facts.__getitem__, case.needs)):
                    if observation[0] in levels:
                        kept.append(observation)
            except Inapplicable as reason:
                reason.__traceback__ = None  # or a fact that raised it keeps the whole domain in a cycle
                result.inapplicable.append(case.id)
            except Exception as failure:
                result.unmeasured.setdefault(reason_for(failure, case.id, result.domain), []).append(case.id)
            if kept:
                findings += findings_of(case.id, kept, levels)
        return findings
