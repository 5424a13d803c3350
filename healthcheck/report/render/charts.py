"""The arithmetic of the charts. Positions are percentages, so that a chart fits any width."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from healthcheck.model.run import Run
from healthcheck.report.score import why_incomparable
from healthcheck.report.summary import Figure, Row, Summary

# What a reader looks for first: a label, the figure, and the answers that count.
HEADLINES = (
    ("DNS down", "impact-dns", ("down",)),
    ("With errors", "worst-level", ("CRITICAL", "ERROR")),
    ("Valid DNSSEC", "dnssec", ("valid",)),
    ("IPv6 name servers", "ipv6", ("yes",)),
    ("Valid DMARC", "dmarc", ("valid",)),
    ("STARTTLS", "starttls", ("yes",)),
    ("Working HTTPS", "https", ("yes",)),
)


class Mean(NamedTuple):
    """A mean score, which is plotted like a row."""

    percent: float
    base: int
    unmeasured: int


class Dot(NamedTuple):
    x: float
    y: float
    run: Run
    row: Row | Mean


class Plot(NamedTuple):
    top: int  # the percentage at the upper edge; the lower edge is 0
    dots: list[Dot]
    lines: list[tuple[Dot, Dot]]  # none across a run that did not measure it


def segments(figure: Figure) -> Iterator[tuple[float, Row]]:
    """Where each row starts in a stacked bar."""
    start = 0.0
    for row in figure.rows:
        if row.count:
            yield round(start, 2), row
            start += row.percent


def headlines(summary: Summary) -> list[Row]:
    """Each has its figure's id as `value`."""
    return [
        Row(f"{name}:{','.join(values)}", name, label, figure.count(*values), figure.base, figure.unmeasured)
        for label, name, values in HEADLINES
        if (figure := summary.figures.get(name))
    ]


def headline_series(points: Iterable[tuple[Run, Summary]]) -> dict[str, list[tuple[Run, Row]]]:
    """For each headline that any of the runs measured, its row in every run."""
    series: dict[str, list[tuple[Run, Row]]] = {}
    for run, summary in points:
        for row in headlines(summary):
            series.setdefault(row.label, []).append((run, row))
    return {label: rows for label, rows in series.items() if any(row.base for _, row in rows)}


def comparable_runs(points: Sequence[tuple[Run, Summary]]) -> list[int]:
    """The runs whose scores compare with those of the last."""
    return [run.testrun for run, _ in points if not why_incomparable(run, points[-1][0])]


def score_series(points: Sequence[tuple[Run, Summary]], comparable: list[int]) -> list[tuple[Run, Mean]]:
    return [
        (run, Mean(mean, summary.figures["grade"].base, summary.figures["grade"].unmeasured))
        for run, summary in points
        if (mean := summary.scores.get("overall")) is not None and run.testrun in comparable
    ]


def plot(series: Sequence[tuple[Run, Row | Mean]]) -> Plot:
    highest = max((row.percent for _, row in series), default=0)
    top = next(top for top in (2, 10, 20, 50, 100) if highest <= top)
    dots = [
        Dot(
            round(100 * n / (len(series) - 1), 2) if len(series) > 1 else 50,
            round(100 - 100 * row.percent / top, 2),
            run,
            row,
        )
        for n, (run, row) in enumerate(series)
    ]
    lines = [(one, next_one) for one, next_one in pairwise(dots) if one.row.base and next_one.row.base]
    return Plot(top, [dot for dot in dots if dot.row.base], lines)
