"""A figure is a question that is put to every result.

Its answer is one value, a set of values, or the gap that left the domain without one.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from healthcheck.model.finding import RANK, Finding, Level
from healthcheck.model.result import Result
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED, Coverage, Gap, Scope

PROBLEM_LEVELS = frozenset(level for level in Level if level.rank >= Level.NOTICE.rank)

Answer = str | set[str]
Tone = Literal["good", "neutral", "notice", "warning", "error", "critical"]
Choices = Mapping[str, tuple[str, Tone]]


def worst_of(findings: list[Finding]) -> Level:
    return max([finding.level for finding in findings], key=RANK.__getitem__)


class Domain:
    """A result, with what several figures need of it."""

    def __init__(self, result: Result, scope: Scope) -> None:
        self.result, self.scope, self.scores = result, scope, scope.scorer(result)
        coverage = self.coverage = Coverage.of(result)
        self.findings = list(result.findings())
        self.problems = [finding for finding in self.findings if finding.level in PROBLEM_LEVELS]
        self.levels = [finding.level for finding in self.problems]
        self.tags = {finding.tag for finding in self.problems}
        self.nameservers = result.dns.nameservers if result.dns else []
        self.gap = None if coverage.sections else UNMEASURED  # why its findings, taken together, say nothing
        if coverage.status == "not-a-zone" and coverage.sections in ((), ("dnscheck",)):
            self.gap = INAPPLICABLE

    def has(self, testcase: str, tag: str) -> str:
        if not self.scope.keeps(testcase, tag):
            return UNMEASURED
        return "yes" if tag in self.tags else self.scope.gap(self.coverage, testcase) or "no"

    def worst_causes(self) -> list[str]:
        """Each kind as "id LEVEL testcase", at its worst level."""
        worst = {cause.id: cause for cause in reversed(self.result.causes or ()) if not self.gap}
        return [f"{id} {each.level} {self.findings[each.findings[0]].testcase}" for id, each in worst.items()]

    def no_dns_data(self) -> Gap:
        return INAPPLICABLE if self.coverage.status in ("not-a-zone", "undelegated") else UNMEASURED


Ask = Callable[[Domain], Answer]


class Question(NamedTuple):
    """`choices` gives each possible answer a label and a tone. Without them, the commonest are shown."""

    id: str
    section: str
    title: str
    ask: Ask
    choices: Choices
    many: bool  # whether a domain may give several answers

    @property
    def column(self) -> str:
        return self.id.replace("-", "_")


class Questions(dict[str, Question]):
    def add(
        self, section: str, title: str, choices: Choices | None = None, *, many: bool = False
    ) -> Callable[[Ask], Ask]:
        def register(ask: Ask) -> Ask:
            name = ask.__name__.replace("_", "-")
            self[name] = Question(name, section, title, ask, choices or {}, many)
            return ask

        return register


def yes_or_no(answer: bool | None) -> str:
    return UNMEASURED if answer is None else "yes" if answer else "no"


def every(answers: list[bool | None]) -> str:
    """One "no" settles it, even if others are unknown."""
    if False in answers:
        return "no"
    return "yes" if answers and None not in answers else UNMEASURED
