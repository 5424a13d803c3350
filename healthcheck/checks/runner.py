"""Fetches the facts that the test cases need, lets each case judge, and notes why any could not."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from healthcheck.checks.registry import Case, Inapplicable, all_cases, select
from healthcheck.checks.rules import findings_of, kept_levels, refuse_unknown_tags
from healthcheck.checks.tags import Observation
from healthcheck.config.dns import Checks
from healthcheck.errors import NotMeasured
from healthcheck.model.finding import Finding
from healthcheck.model.result import Result
from healthcheck.zone.parent import parent
from healthcheck.zone.status import status
from healthcheck.zone.zone import Fact, Zone

log = logging.getLogger(__name__)

SWITCHED_OFF = "switched off in the settings"
UNTESTABLE = {
    "unserved": "the domain has no working name server",
    "undelegated": "the domain is not delegated",
    "not-a-zone": "the name is not a zone",
}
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
    return f"internal error: {type(failure).__name__}"


class _Found(dict[Fact[Any], Any]):
    """The value of each fact. Asking for one that failed or is unfinished raises the reason."""

    def __init__(self, zone: Zone) -> None:
        self._zone = zone

    def __missing__(self, fact: Fact[Any]) -> Any:
        future = self._zone.facts.get(fact)
        if future is None or not future.done():
            raise self._zone.budget.out_of_time()
        value = self[fact] = future.result()
        return value


class Runner:
    """With `tests`, it runs just those cases and areas, however broken the domain is otherwise."""

    def __init__(self, settings: Checks, tests: Sequence[str] = ()) -> None:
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
        self._needs = _needs_by_gate(self.cases_of("dnscheck"))

    def cases_of(self, collector: str) -> list[Case]:
        return self._cases.get(collector, [])

    async def examine(self, zone: Zone, result: Result) -> list[Finding]:
        """Run the DNS cases within the budget. Raises TimeoutError if that ends above the domain."""
        cases, needs = self.cases_of("dnscheck"), self._needs
        if self.runs_all:
            state, reason = await self._status(zone)
            if state != "served":
                result.unmeasured[reason] = [case.id for case in cases if case.id not in STILL_JUDGED[state]]
                cases = [case for case in cases if case.id in STILL_JUDGED[state]]
                needs = _needs_by_gate(cases)
        fetching = zone.get(partial(_fetch, needs))
        await zone.budget.wait([fetching], zone.budget.seconds)

        return self._judge("dnscheck", cases, _Found(zone), result)

    def judge(self, collector: str, result: Result) -> list[Finding]:
        """Run the cases of a collector that has put its data in the result."""
        return self._judge(collector, self.cases_of(collector), None, result)

    async def _status(self, zone: Zone) -> tuple[str | None, str]:
        found = zone.get(status)
        if not await zone.budget.wait([found], zone.budget.seconds):
            if not zone.get(parent).done():
                raise TimeoutError  # nothing is known yet that would be worth keeping
            return None, str(zone.budget.out_of_time())
        try:
            return found.result(), UNTESTABLE.get(found.result(), "")
        except NotMeasured as error:
            return None, str(error)

    def _judge(
        self, collector: str, cases: list[Case], facts: _Found | None, result: Result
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
                result.unmeasured.setdefault(SWITCHED_OFF, []).append(case.id)
        return findings


Needs = dict[Fact[Any] | None, list[Fact[Any]]]


def _needs_by_gate(cases: list[Case]) -> Needs:
    needs: Needs = {None: []}
    for case in cases:
        facts = needs.setdefault(case.when, [])
        facts += [need for need in case.needs if need not in facts]
    return needs


async def _fetch(needs: Needs, zone: Zone) -> None:
    """Failures are left in the facts, for the cases that need them."""
    started = [zone.get(need) for need in needs[None]]
    for gate, opened in [(gate, zone.get(gate)) for gate in needs if gate]:
        with suppress(Exception):
            if await opened:
                started += map(zone.get, needs[gate])
    for future in reversed(started):  # cheaper than asyncio.wait, since most are done by their turn
        if not future.done():
            with suppress(Exception):
                await future
