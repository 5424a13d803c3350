"""League tables in words and as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from healthcheck.report.render.charts import headlines
from healthcheck.report.render.grid import aligned
from healthcheck.report.render.lines import Line, wrapped
from healthcheck.report.render.words import SCORE_NAMES, percent, score

if TYPE_CHECKING:
    from healthcheck.report.league import League


def change(value: float | None) -> str:
    return "-" if value is None else f"{value:+.1f}" if value else "0.0"


def grouping(by: str) -> str:
    """A label's name, or one of the operators that domains can go by, in words."""
    service = by.removesuffix("-operator")
    return f"{SCORE_NAMES[service]} operator" if service != by and service in SCORE_NAMES else by


def subject(league: "League") -> str:
    return f"{SCORE_NAMES[league.service]} operator" if league.service else league.by


def score_name(league: "League") -> str:
    return f"{SCORE_NAMES[league.service]} score" if league.service else "Score"


def columns(league: "League") -> list[str]:
    """The main figures that were measured for any group."""
    rows = zip(*map(headlines, league.groups.values()), strict=True)
    return [figure[0].label for figure in rows if any(row.base for row in figure)]


def basis(league: "League") -> str:
    since = f"Changes are since run {league.compared_with}. " if league.compared_with else ""
    return f"Mean scores and shares leave out what was not measured. {since}{league.note}".strip()


def lines(league: "League") -> Iterator[Line]:
    measured, compared = columns(league), bool(league.compared_with)
    headings = ["Rank", subject(league), "Domains", "Scored", score_name(league), "Grade"]
    headings += [*["Change"] * compared, *measured]
    rows = [
        [
            *(each.rank, each.group, f"{each.domains:,}", f"{each.scored:,}", score(each.score), each.grade),
            *[change(each.change)] * compared,
            *(percent(row) for row in headlines(league.groups[each.group]) if row.label in measured),
        ]
        for each in league.standings
    ]
    yield Line()
    yield from aligned(headings, rows, [column != 1 for column in range(len(headings))])
    yield from (Line(), *wrapped(basis(league), style="faint"))
