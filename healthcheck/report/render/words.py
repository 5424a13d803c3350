"""Wording that every format shares."""

import time
from collections.abc import Mapping

from healthcheck.model.finding import Level
from healthcheck.model.run import Run
from healthcheck.report.summary import Figure, Row, Summary


def plural(count: int, noun: str = "domain") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def percent(row: Row) -> str:
    """Never 0% or 100% by rounding alone."""
    if not row.base:
        return "-"
    if 0 < row.percent < 0.1:
        return "<0.1%"
    return ">99.9%" if 99.9 < row.percent < 100 else f"{row.percent:.1f}%"


def basis(figure: Figure) -> str:
    unit = "" if figure.unit == "domains" else " domains"
    text = f"of {figure.base:,} {figure.unit}; {figure.unmeasured:,}{unit} not measured"
    return f"{text}; {figure.inapplicable:,} not applicable" if figure.inapplicable else text


def own_basis(figure: Figure, row: Row) -> str:
    """Empty unless the row's base differs from its figure's."""
    if (row.base, row.unmeasured) == (figure.base, figure.unmeasured):
        return ""
    return f"of {row.base:,}; {row.unmeasured:,} not measured"


def by_level(counts: Mapping[Level, int]) -> str:
    """Such as "5 domains, ERROR for 2 and WARNING for 3"."""
    parts = [f"{level} for {count:,}" if len(counts) > 1 else level for level, count in counts.items()]
    return f"{plural(sum(counts.values()))}, {' and '.join(parts)}"


def run_title(run: Run) -> str:
    return f"Run {run.testrun} of set {run.domainset}"


def caveat(run: Run, summary: Summary | None = None) -> str:
    """What a reader must know before trusting anything of the run. Empty if it is whole."""
    if not run.in_progress and run.state != "cancelled":
        if summary and run.total and run.total > summary.domains:
            return f"Only {summary.domains:,} of this run's {plural(run.total)} have a result."
        return ""
    state = "was cancelled" if run.state == "cancelled" else "is unfinished"
    extent = f": {summary.domains:,} of {plural(run.total)} have a result" if summary and run.total else ""
    return f"Run {run.testrun} {state}{extent}."
