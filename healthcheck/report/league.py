"""League tables: a run's domains in groups, by a label or by operator, ranked by their mean score."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct

from healthcheck.errors import BadInput
from healthcheck.report.coverage import Gap
from healthcheck.report.labels import NO_VALUE, OTHERS, Wanted, label, labelled, largest
from healthcheck.report.render.charts import HEADLINES
from healthcheck.report.reports import Reports
from healthcheck.report.run_report import RunReport
from healthcheck.report.score import grade, why_incomparable
from healthcheck.report.summary import Summary
from healthcheck.report.tables.connection import Sql, Tables

OPERATORS = {"dns-operator": "dns", "mail-operator": "mail", "web-operator": "web"}
MOST_GROUPS = 50
SHOWN = "grade", *(figure for _, figure, _ in HEADLINES)


class Grouping(NamedTuple):
    value: Sql  # of a row of `domains`
    service: str | None = None  # that the groups operate


class Standing(Struct):
    """A group's line in a league table. It has no rank if it has no score, or is no one party's."""

    rank: int | None
    group: str
    domains: int
    scored: int  # the domains that `score` is the mean of
    score: float | None
    grade: str | None
    change: float | None = None  # of the score
    previous_rank: int | None = None


class League(Struct):
    by: str
    service: str | None  # whose score counts; None for the overall score
    compared_with: int | None  # the run that changes are from
    note: str  # why the set's previous run is not compared, or what else differs in it
    standings: list[Standing]
    groups: dict[str, Summary]  # each one's figures, the largest first


async def grouping(tables: Tables, by: str) -> Grouping:
    """By a label, or else by one of OPERATORS."""
    service = OPERATORS.get(by.casefold().replace("_", "-").replace(" ", "-"))
    try:
        return Grouping(await label(tables, by))
    except BadInput as error:
        if service is None:
            raise BadInput(f"{error}. Domains can also go by {', '.join(OPERATORS)}") from None
    value = Sql(f"coalesce(nullif({service}_operator, ?), ?)", Gap.INAPPLICABLE.value, NO_VALUE)
    return Grouping(value, service)


async def league(
    reports: Reports,
    report: RunReport,
    by: str,
    wanted: Wanted = (),
    most: int = MOST_GROUPS,
    *,
    brief: bool = False,
) -> League:
    """The largest groups of the domains that have the wanted labels, and the others as one.

    If `brief`, groups have only the figures that the table shows, which is much quicker.
    """
    tables = report.tables
    where, (value, service) = await labelled(tables, wanted), await grouping(tables, by)
    value = await largest(tables, value, where, most)
    standings = await _standings(tables, Grouping(value, service), where)
    found = League(
        by, service, None, "", standings, await report.summaries_by(value, where, SHOWN if brief else ())
    )
    if earlier := await reports.whole_runs(report.run.domainset, before=report.run.testrun):
        before = earlier[-1]
        obstacle = why_incomparable(before, report.run) if before.has_results else "it is archived"
        try:
            if not obstacle:
                await _add_changes(found, reports.cache.connected(await reports.cache.folder(before)), wanted)
                found.compared_with = before.testrun
        except BadInput:
            obstacle = "it lacks the label"
        if obstacle:
            found.note = f"Not compared with run {before.testrun}: {obstacle}."
        elif before.case_versions != report.run.case_versions:
            found.note = "Some checks have changed, which may move scores too."
    return found


async def _standings(
    tables: Tables, by: Grouping, where: Sql, only: Collection[str] | None = None
) -> list[Standing]:
    score = f"{by.service}_score" if by.service else "score"
    rows = await tables.rows(
        f"SELECT ?, count(*), count({score}), round(avg({score}), 1) FROM domains WHERE ? GROUP BY 1",
        by.value,
        where,
    )
    standings = [
        Standing(None, group, size, scored, mean, grade(mean))
        for group, size, scored, mean in rows
        if only is None or group in only
    ]
    standings.sort(key=lambda each: (not _competes(each), -(each.score or 0), -each.domains, each.group))
    ranks: dict[float | None, int] = {}
    for rank, standing in enumerate(filter(_competes, standings), 1):
        standing.rank = ranks.setdefault(standing.score, rank)
    return standings


def _competes(standing: Standing) -> bool:
    return standing.score is not None and standing.group not in (NO_VALUE, OTHERS)


async def _add_changes(found: League, earlier: Tables, wanted: Wanted) -> None:
    by, where = await grouping(earlier, found.by), await labelled(earlier, wanted)
    were: Mapping[str, Standing] = {
        each.group: each for each in await _standings(earlier, by, where, found.groups)
    }
    for standing in found.standings:
        if (was := were.get(standing.group)) and was.score is not None and standing.score is not None:
            standing.change, standing.previous_rank = round(standing.score - was.score, 1), was.rank
