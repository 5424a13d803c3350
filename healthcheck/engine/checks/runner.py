"""Lets each test case judge its facts, and notes why any could not."""

import logging
from collections.abc import Sequence
from math import inf

from healthcheck.config.dns import Checks
from healthcheck.doubt import running
from healthcheck.engine.checks import hosting
from healthcheck.engine.checks.evidence import withhold_passes
from healthcheck.engine.checks.plan import FactValues, Plan
from healthcheck.engine.checks.registry import Case, Inapplicable, all_cases, select
from healthcheck.engine.checks.rules import findings_of, kept_levels, refuse_unknown_tags
from healthcheck.engine.checks.tags import Observation
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.status import UNTESTABLE, status
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.finding import Finding
from healthcheck.model.reason import HostReason
from healthcheck.model.result import Result

log = logging.getLogger(__name__)

# What is still judged of a domain that is not served. With None, a server that we cannot ask may serve it.
STILL_JUDGED: dict[str | None, tuple[str, ...]] = {
    "unserved": ("basic01", "basic02", "basic03"),
    "undelegated": ("basic01",),
    "not-a-zone": (),  # basic01 would call it a broken domain
    None: ("basic01", "address01", "connectivity01", "connectivity02"),
}


def reason_for(failure: BaseException, what: str, domain: str) -> str:
    """Why something was not measured. Anything but NotMeasured is a bug of ours, and is logged."""
    if isinstance(failure, NotMeasured):
        return str(failure)
    log.error("%s failed on %s", what, domain, exc_info=failure)
    return HostReason.INTERNAL_ERROR(error=type(failure).__name__)


class Runner:
    """With `tests`, it runs just those cases and areas, however broken the domain is otherwise.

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
        self._cases: dict[str, list[Case]] = {}
        for case in chosen:
            if case not in self._off:
                self._cases.setdefault(case.collector, []).append(
                    case._replace(when=None) if case.id in named else case
                )
        self._levels = {case.id: kept_levels(case, settings) for case in chosen}
        dns_cases = self.cases_of("dnscheck")
        self._whole = Plan(dns_cases)
        self._beyond_hosting = Plan([case for case in dns_cases if not case.hosting])
        self._hosting = {case.id for case in dns_cases if case.hosting}
        self._place = {case.id: place for place, case in enumerate(dns_cases)}

    def cases_of(self, collector: str) -> list[Case]:
        return self._cases.get(collector, [])

    async def examine(self, zone: Zone, result: Result) -> list[Finding]:
        """Run the DNS cases within the budget. Raises TimeoutError if that ends above the domain."""
        if not self.runs_all:
            return await self._follow(self._whole, zone, result)
        state, reason = await self._status(zone)
        if state != "served":
            cases = self._whole.cases
            left_out = [case.id for case in cases if case.id not in STILL_JUDGED[state]]
            result.unmeasured.setdefault(reason, []).extend(left_out)
            plan = Plan([case for case in cases if case.id in STILL_JUDGED[state]])
            return await self._follow(plan, zone, result)
        if shared := self._shares and hosting.recall(zone):
            findings = await self._follow(self._beyond_hosting, zone, result) + shared.findings
            result.inapplicable = sorted(  # a second look starts with those of other collectors
                result.inapplicable + shared.inapplicable, key=lambda case: self._place.get(case, inf)
            )
            return sorted(findings, key=lambda finding: self._place[finding.testcase])
        findings = await self._follow(self._whole, zone, result)
        work = running.get()
        if self._shares and not (work and work.doubts()):
            hosting.remember(zone, self._hosting, findings, result)
        return findings

    def judge(self, collector: str, result: Result) -> list[Finding]:
        """Run the cases of a collector that has put its data in the result."""
        return self._judge(collector, self.cases_of(collector), None, result)

    async def _follow(self, plan: Plan, zone: Zone, result: Result) -> list[Finding]:
        await zone.budget.wait(zone.get(plan.fetch), zone.budget.seconds)
        findings = self._judge("dnscheck", plan.cases, FactValues(zone), result)
        return await withhold_passes(zone, plan.cases, findings, result)

    async def _status(self, zone: Zone) -> tuple[str | None, str]:
        found = zone.get(status)
        if not await zone.budget.wait(found, zone.budget.seconds):
            if not zone.get(parent).done():
                raise TimeoutError  # nothing is known yet that would be worth keeping
            return None, str(zone.budget.out_of_time())
        try:
            return found.result(), UNTESTABLE.get(found.result(), "")
        except NotMeasured as error:
            return None, str(error)

    def _judge(
        self, collector: str, cases: list[Case], facts: FactValues | None, result: Result
    ) -> list[Finding]:
        findings: list[Finding] = []
        for case in cases:
            levels = self._levels[case.id]
            kept: list[Observation] = []
            try:
                if facts is not None and case.when and not facts[case.when]:
                    result.inapplicable.append(case.id)
                    continue
                arguments = (result,) if facts is None else map(facts.__getitem__, case.needs)
                for observation in case.judge(*arguments):
                    if observation[0] in levels:
                        kept.append(observation)
            except Inapplicable as reason:
                reason.__traceback__ = None  # or a fact that raised it keeps the whole domain in a cycle
                result.inapplicable.append(case.id)
            except Exception as failure:
                result.unmeasured.setdefault(reason_for(failure, case.id, result.domain), []).append(case.id)
            if kept:
                findings += findings_of(case.id, kept, levels)
        for case in self._off:
            if case.collector == collector:
                result.unmeasured.setdefault(HostReason.SWITCHED_OFF, []).append(case.id)
        return findings
