"""Whether a test case gave a domain a verdict. Having no finding is a pass only if it did."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.result import Result
from healthcheck.model.run import Run

SECTION_OF_COLLECTOR = {
    "dnscheck": "dnscheck",
    "mail": "mailcheck",
    "smtp": "mailcheck",
    "web": "webcheck",
    "tls": "webcheck",
    "page": "webcheck",
}
SECTIONS = ("dnscheck", "mailcheck", "webcheck")


class Gap(StrEnum):
    """Why there is no verdict. The values cannot be mistaken for data."""

    UNMEASURED = "~unmeasured"
    INAPPLICABLE = "~inapplicable"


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


class Scope(NamedTuple):
    """What a run set out to examine. Both collections are empty for a run of the Perl Healthcheck."""

    catalogue: Catalogue
    collectors: Collection[str]
    cases: Collection[str]

    @classmethod
    def of(cls, run: Run, catalogue: Catalogue) -> "Scope":
        return cls(catalogue, run.collect, run.case_versions)

    def gap(self, coverage: Coverage, testcase: str) -> Gap | None:
        """None if the test case gave a verdict."""
        if testcase in coverage.unmeasured or not coverage.sections:
            return Gap.UNMEASURED
        if (case := self.catalogue.cases.get(testcase)) is None:
            return None
        collector = case.area if case.area in SECTION_OF_COLLECTOR else "dnscheck"
        if collector not in self.collectors or collector in coverage.unmeasured:
            return Gap.UNMEASURED
        if self.cases and testcase not in self.cases:
            return Gap.UNMEASURED
        if case.area != "basic" and (gap := status_gap(coverage.status)):
            return gap
        if testcase in coverage.inapplicable:
            return Gap.INAPPLICABLE
        return None if SECTION_OF_COLLECTOR[collector] in coverage.sections else Gap.UNMEASURED


def status_gap(status: str | None) -> Gap | None:
    """What a domain's `dns.status` means for all that can be examined only in a working zone."""
    if status == "not-a-zone":
        return Gap.INAPPLICABLE
    return Gap.UNMEASURED if status in ("unserved", "undelegated") else None


def require_results(run: Run) -> None:
    if not run.has_results:
        raise BadInput(
            f"run {run.testrun} is {run.state}: its figures are kept, but not its domains' results"
        )
