"""Whether a test case gave a domain a verdict. Having no finding is a pass only if it did."""

import functools
from enum import StrEnum
from typing import NamedTuple

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.score import Scorer

SECTION_OF_COLLECTOR = {
    "dnscheck": "dnscheck",
    "mail": "mailcheck",
    "smtp": "mailcheck",
    "web": "webcheck",
    "tls": "webcheck",
    "page": "webcheck",
}
SECTIONS = ("dnscheck", "mailcheck", "webcheck")
SELDOM_KNOWABLE = {"dkim"}  # test cases without whose verdict a result is still complete


def collector_of(area: str) -> str:
    return area if area in SECTION_OF_COLLECTOR else "dnscheck"


class Gap(StrEnum):
    """Why there is no verdict. The values cannot be mistaken for data."""

    UNMEASURED = "~unmeasured"
    INAPPLICABLE = "~inapplicable"


UNMEASURED, INAPPLICABLE = Gap  # figures name them for every domain, and an enum's attributes are slow


class Coverage(NamedTuple):
    """What was examined of a domain. Most domains of a run share one of a few."""

    sections: tuple[str, ...]
    status: str | None
    unmeasured: tuple[str, ...]
    inapplicable: tuple[str, ...]

    @classmethod
    def of(cls, result: Result) -> "Coverage":
        return cls(
            tuple([section for section in SECTIONS if getattr(result, section) is not None]),
            result.dns.status if result.dns else None,
            tuple([name for names in result.unmeasured.values() for name in names]),
            tuple(result.inapplicable),
        )


class Scope:
    """What a run set out to examine. A run of the Perl Healthcheck names no collectors and no cases."""

    def __init__(self, run: Run, catalogue: Catalogue) -> None:
        self.catalogue, self.collectors = catalogue, run.collect
        self.switched_off = catalogue.cases.keys() - run.case_versions if run.case_versions else set()
        self.excused = self.switched_off | SELDOM_KNOWABLE
        self.scorer = Scorer(run)
        self._checks = run.settings.get("checks", {})
        self.gap = functools.lru_cache(maxsize=10_000)(self._gap)
        self.keeps = functools.cache(self._keeps)

    def _keeps(self, testcase: str, tag: str) -> bool:
        """Whether the run's settings let a finding with the tag be stored as a problem."""
        levels, info = self._checks.get("levels", {}), self.catalogue.tag(testcase, tag)
        level = levels.get(f"{testcase}.{tag}") or levels.get(tag) or (info.level if info else Level.DEBUG)
        return Level(level).rank >= max(Level.NOTICE.rank, Level(self._checks.get("keep", "DEBUG")).rank)

    def _gap(self, coverage: Coverage, testcase: str) -> Gap | None:
        """None if the test case gave a verdict."""
        case = self.catalogue.cases.get(testcase)
        collector = collector_of(case.area) if case else "dnscheck"
        if coverage.status == "not-a-zone" and collector == "dnscheck":
            return Gap.INAPPLICABLE
        if (
            testcase in coverage.unmeasured
            or collector in coverage.unmeasured
            or testcase in self.switched_off
        ):
            return Gap.UNMEASURED
        if (case and collector not in self.collectors) or SECTION_OF_COLLECTOR[
            collector
        ] not in coverage.sections:
            return Gap.UNMEASURED
        return Gap.INAPPLICABLE if testcase in coverage.inapplicable else None


def same_rules(before: Run, after: Run, testcase: str) -> bool:
    """Whether the test case would judge an unchanged domain alike in both runs."""
    if before.case_versions and after.case_versions:
        return before.case_versions.get(testcase) == after.case_versions.get(testcase)
    return before.rule_version == after.rule_version
