"""Checking one domain now. Nothing is stored.

Checks share no caches, so each sees the domain as it is, and any number may run at once on one event loop.
"""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from healthcheck.config import Settings, override
from healthcheck.engine import gather
from healthcheck.engine.checks.registry import all_cases, select
from healthcheck.engine.dns.facts.dnssec.anchor import ds_record
from healthcheck.engine.dns.facts.zone import Proposal
from healthcheck.engine.dns.resolve.hints import Hosts
from healthcheck.engine.dns.wire.records import Ds
from healthcheck.engine.net.addresses import canonical
from healthcheck.engine.net.pacing import LocalQuota
from healthcheck.engine.net.sharing import Quota as Quota
from healthcheck.engine.net.sharing import Visits
from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.finding import Level
from healthcheck.model.optout import OptOut
from healthcheck.model.result import FINDINGS, Result
from healthcheck.names import normalise
from healthcheck.services.policies import Decision, Policy

_BEFORE_DS_DATA = re.compile(r"^(.*\s)?DS\s", re.IGNORECASE)


@dataclass(frozen=True)
class CheckRequest:
    domain: str
    proposal: Proposal
    tests: tuple[str, ...]  # the ids of the test cases that were asked for; none means all
    policy: Policy | None = None
    collect: tuple[str, ...] = ()  # by default those that the policy needs, or else crawl.collect


@dataclass(frozen=True)
class CheckOutcome:
    result: Result
    cases: list[str]  # the ids of the test cases that it set out to run
    blind_spot: str | None  # in words, why the result is no verdict
    decision: Decision | None = None  # under a policy

    def has_cause(self, lowest: Level) -> bool:
        return any(cause.level.rank >= lowest.rank for cause in self.result.causes or ())

    def has_finding(self, lowest: Level) -> bool:
        worst = self.result.worst_level()
        return worst is not None and worst.rank >= lowest.rank

    def require_verdict(self) -> None:
        """Raises Unavailable if the result would pass for healthy only because nothing was measured."""
        if self.blind_spot and not self.has_finding(Level.ERROR):
            raise Unavailable(f"not measured: {self.blind_spot}")

    def fails(self, fail_on: Level | None) -> bool:
        """By the policy and the level, or without either by its errors. Raises Unavailable if in doubt."""
        if self.decision is None and fail_on is None:
            self.require_verdict()
            return self.has_finding(Level.ERROR)
        if (fail_on and self.has_finding(fail_on)) or (self.decision and self.decision.accepted is False):
            return True
        if self.decision and self.decision.accepted is None:
            raise Unavailable(f"not all that the policy {self.decision.policy} asks for was measured")
        if self.blind_spot:
            raise Unavailable(f"not measured: {self.blind_spot}")
        return False


def parse_request(
    domain: str,
    ns: Iterable[str] = (),
    ds: Iterable[str] = (),
    tests: Iterable[str] = (),
    prefix: str = "",
    policy: Policy | None = None,
    collect: Iterable[str] = (),
) -> CheckRequest:
    """A request from a user's text. BadInput names the field at fault, after the `prefix`, such as "--"."""
    cases, name = case_ids(tests, f"{prefix}test"), _name_in(domain)
    records = tuple(_ds_record(name, text, f"{prefix}ds") for text in ds)
    proposal = Proposal(_hosts(ns, f"{prefix}ns"), records)
    return CheckRequest(name, proposal, cases, policy, tuple(dict.fromkeys(collect)))


def case_ids(tests: Iterable[str], field: str) -> tuple[str, ...]:
    """The test cases that are named, each by its id or its area."""
    return tuple(case.id for case in select(tests, field))


async def check(
    settings: Settings,
    request: CheckRequest,
    optouts: list[OptOut],
    lowest: Level | None = None,
    quota: Quota | None = None,
    visits: Visits | None = None,
) -> CheckOutcome:
    """Examine the domain, keeping findings down to `lowest` if that is below NOTICE and checks.keep.

    `quota` and `visits` are the rate limits to share with other checks, or with a fleet.
    """
    keep = min(lowest or Level.NOTICE, Level.NOTICE, Level(settings.checks.keep), key=lambda one: one.rank)
    settings = override(settings, {"checks.keep": keep.value})
    if request.tests:
        cases = [case for case in all_cases() if case.id in request.tests]
        collectors: Sequence[str] = list(dict.fromkeys(case.collector for case in cases))
    else:
        collectors = request.collect or _needed_by(request.policy) or settings.crawl.collect
        disabled = case_ids(settings.checks.disabled, "checks.disabled")
        cases = [case for case in all_cases() if case.collector in collectors and case.id not in disabled]
    async with gather.open_gatherer(settings, quota, visits, request.tests) as gatherer:
        gatherer.obey(optouts)
        try:
            result = await gatherer.examine(request.domain, 0, collectors, request.proposal)
        except TimeoutError:
            raise Unavailable("not measured: budget.seconds ran out on the way to the parent zone") from None
    answered = request.tests and result.worst_level()
    code = None if answered else _blind_spot(result, request.tests or collectors)
    ran = [case.id for case in cases]
    decision = request.policy.decide(result, ran) if request.policy else None
    return CheckOutcome(result, ran, code and result.in_words(code), decision)


@asynccontextmanager
async def open_quota(settings: Settings) -> AsyncIterator[Quota]:
    """The fleet's rate limit or, without Redis, one for all the checks that are given it."""
    if not settings.redis.url:
        yield LocalQuota()
        return
    from healthcheck.crawl.redis.connection import connect
    from healthcheck.crawl.redis.quota import RedisQuota

    async with connect(settings.redis.url, settings.store.prefix) as redis:
        yield RedisQuota(redis, lambda: 1, urgent=True)


def _needed_by(policy: Policy | None) -> list[str]:
    needed = policy.cases if policy else ()
    return list(dict.fromkeys(case.collector for case in all_cases() if case.id in needed))


def trimmed(result: Result, lowest: Level) -> Result:
    """A copy without the findings below the level, and the causes that have no other."""
    kept = [place for place, finding in enumerate(result.findings()) if finding.level.rank >= lowest.rank]
    moved = {old: new for new, old in enumerate(kept)}
    causes = [
        replace(cause, findings=[moved[place] for place in cause.findings if place in moved])
        for cause in result.causes or ()
        if not moved.keys().isdisjoint(cause.findings)
    ]
    sections = {
        name: [finding for finding in findings if finding.level.rank >= lowest.rank]
        for name in FINDINGS
        if (findings := getattr(result, name))
    }
    return replace(result, causes=causes, **sections)


def _blind_spot(result: Result, asked: Sequence[str]) -> str | None:
    """The code of why the domain's servers, or all that was asked for, could not be measured."""
    reasons = {what: reason for reason, affected in result.unmeasured.items() for what in affected}
    if result.dns:
        return None if result.dns.status else reasons.get("basic02")
    return reasons[asked[0]] if asked and all(what in reasons for what in asked) else None


def _name_in(text: str) -> str:
    if "://" not in text:
        return normalise(text)
    from healthcheck.importers.cells import domain_in

    return domain_in(text)


def _hosts(servers: Iterable[str], field: str) -> Hosts:
    hosts: Hosts = {}
    for server in servers:
        name, _, address = server.partition("/")
        try:
            name = normalise(name)
            hosts[name] = tuple({*hosts.get(name, ()), *([canonical(address)] if address else [])})
        except BadInput as error:
            raise BadInput(f"{field} {server}: {error}") from None
    return hosts


def _ds_record(name: str, text: str, field: str) -> Ds:
    """Its fields have commas or spaces between them. A whole record, as in a zone file, will do too."""
    try:
        return ds_record(name, _BEFORE_DS_DATA.sub("", text).replace(",", " ").split())
    except ValueError:
        raise BadInput(
            f"{field} {text}: expected a key tag, an algorithm, a digest type and a digest in hex"
        ) from None
