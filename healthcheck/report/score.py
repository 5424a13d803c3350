"""Scores from 0 to 100, from a result's causes and impact. docs/tables.md explains them."""

import functools
import hashlib
from typing import NamedTuple

import msgspec

from healthcheck.config.score import Score as Weights
from healthcheck.model.finding import Level
from healthcheck.model.impact import Impact, State
from healthcheck.model.result import DNS, Result
from healthcheck.model.run import Run

GRADES = {"A": 90, "B": 80, "C": 70, "D": 60, "E": 40, "F": 0}  # each with its lowest score
FORMULA = 1  # raise it when the same result and weights may get another score
_COLLECTORS = {DNS}, {"mail", "smtp"}, {"web", "tls"}


class Scores(NamedTuple):
    """None for what was not measured, and for a service that the domain does not offer."""

    overall: int | None = None
    dns: int | None = None
    mail: int | None = None
    web: int | None = None


@functools.lru_cache(maxsize=2000)
def grade(score: float | None) -> str | None:
    return None if score is None else next(name for name, lowest in GRADES.items() if score >= lowest)


def score_version(weights: Weights) -> str:
    return hashlib.sha256(msgspec.json.encode([FORMULA, weights])).hexdigest()[:4]


def why_incomparable(earlier: Run, later: Run) -> str:
    """Empty if the same domains would get the same scores in both runs, given the same checks."""
    if ("score" in earlier.settings) != ("score" in later.settings):
        return "it is from a release that stored no impact"
    if Scorer(earlier).version != Scorer(later).version:
        return "its scores have other weights"
    return "" if set(earlier.collect) == set(later.collect) else "it had other collectors"


class Scorer:
    """Scores a run's results by the weights that it recorded, or by the defaults if it has none."""

    def __init__(self, run: Run) -> None:
        weights = self._weights = msgspec.convert(run.settings.get("score", {}), Weights)
        self.version = score_version(weights)
        self._points = {level: getattr(weights, level.lower(), 0) for level in Level}
        self._scores = functools.lru_cache(maxsize=10_000)(self._score)

    def __call__(self, result: Result) -> Scores:
        if result.failed:
            return Scores()
        impact = result.impact or _assumed_impact(result)
        unmeasured = frozenset().union(*result.unmeasured.values(), [DNS] if result.partial else [])
        is_zone = not (result.dns and result.dns.status == "not-a-zone")
        return self._scores(
            (impact.dns, impact.mail, impact.web), unmeasured, is_zone, *self._points_lost(result)
        )

    def _score(
        self, states: tuple[State | None, ...], unmeasured: frozenset[str], is_zone: bool, *points: int
    ) -> Scores:
        unmeasured = unmeasured if is_zone else unmeasured | {DNS}
        dns, mail, web = (
            self._service(state, lost, unmeasured.isdisjoint(collectors))
            for state, lost, collectors in zip(states, points, _COLLECTORS, strict=True)
        )
        if dns == 0 or (dns is None and is_zone):
            return Scores(dns, dns, mail, web)
        return Scores(self._overall(dns, mail, web), dns, mail, web)

    def _points_lost(self, result: Result) -> list[int]:
        """For DNS, mail and web. A kind of cause counts once, however many operators have it."""
        first_mail = len(result.dnscheck or ())
        first_web = first_mail + len(result.mailcheck or ())
        lost, counted = [0, 0, 0], set()
        for cause in result.causes or ():  # worst first
            if cause.id not in counted:
                counted.add(cause.id)
                position = cause.findings[0]
                lost[(position >= first_mail) + (position >= first_web)] += self._points[cause.level]
        return lost

    def _service(self, state: State | None, lost: int, measured: bool) -> int | None:
        if state == "down":
            return 0
        if state in (None, "none") or not measured:
            return None
        ceiling = self._weights.degraded if state == "degraded" else 100
        return max(self._weights.floor, min(ceiling, 100 - lost))

    def _overall(self, *services: int | None) -> int | None:
        weights = self._weights
        pairs = zip(services, (weights.dns, weights.mail, weights.web), strict=True)
        scored = [(score, weight) for score, weight in pairs if score is not None]
        if not scored:
            return None
        mean = sum(score * weight for score, weight in scored) // sum(weight for _, weight in scored)
        return mean * weights.floor // 100 if 0 in services else mean


def _assumed_impact(result: Result) -> Impact:
    """As much as a result from before impact was stored tells of it."""
    dns, mail, site = result.dns, result.dkim, result.webinfo
    if dns and dns.fails("A"):
        return Impact("down")
    impact = Impact()
    if result.dnscheck is not None:
        impact.dns = "degraded" if dns and dns.dnssec and dns.dnssec.status == "broken" else "working"
        if any(finding.level is Level.CRITICAL for finding in result.dnscheck):
            impact.dns = "down"
    if result.mailcheck is not None and mail and result.mailservers:
        impact.mail = "working"
    if result.webcheck is not None and site and site.pairs():
        impact.web = "working"
    return impact
