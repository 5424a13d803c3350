"""The figures of a run, or of groups of its domains, as queries on its tables."""

import asyncio
from collections import defaultdict
from collections.abc import Collection

from msgspec import json

from healthcheck.model.finding import Level
from healthcheck.report.coverage import Coverage, Gap, Scope
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.questions import Question
from healthcheck.report.summary import TOP, Answers, Counts, Summary, summarise
from healthcheck.report.tables.connection import EVERY, Row, Sql, Tables, joined

WHOLE = Sql("''")
SCORES = {"overall": "score", "dns": "dns_score", "mail": "mail_score", "web": "web_score"}
_COMMONEST = f"""
    SELECT part, figure, count(*) FILTER (given), count(*) FILTER (given AND contains(answer, ':')),
        sum(n) FILTER (answer IS NULL), sum(n) FILTER (answer = '{Gap.INAPPLICABLE}'),
        min((-n, answer), ?) FILTER (given)
    FROM (SELECT *, answer <> '{Gap.INAPPLICABLE}' AS given FROM (?)) GROUP BY part, figure"""
_ALL_ROWS = 10_000


async def count(
    tables: Tables,
    scope: Scope,
    where: Sql = EVERY,
    by: Sql = WHOLE,
    questions: Collection[Question] = QUESTIONS,
) -> dict[str, Summary]:
    """For each value of `by`, the largest first. Both it and `where` are about a row of `domains`."""
    chosen = Sql("(SELECT ? AS part, * FROM domains WHERE ?)", by, where)
    means = ", ".join(f"round(avg({column}), 1)" for column in SCORES.values())
    with_problems = Sql(str(any(each.id in ("causes", "problems") for each in questions)))
    sizes, examined, causes, cases, *answers = await asyncio.gather(
        tables.rows(f"SELECT part, count(*), {means} FROM ? GROUP BY part ORDER BY 2 DESC, 1", chosen),
        tables.rows("SELECT part, examined, count(*) FROM ? WHERE ? GROUP BY ALL", chosen, with_problems),
        *(
            tables.rows(
                f"SELECT *, count(*) FROM (SELECT part, examined, unnest({column}) FROM ? WHERE ?) "
                "GROUP BY ALL",
                chosen,
                with_problems,
            )
            for column in ("worst_causes", "failed_cases")
        ),
        tables.rows(_COMMONEST, TOP, _one_each(chosen, [each for each in questions if not each.many])),
        *(
            tables.rows(_COMMONEST, _ALL_ROWS if each.id == "problems" else TOP, _several(chosen, each))
            for each in questions
            if each.many
        ),
    )
    counts = {part: Counts(size) for part, size, *_ in sizes or [("", 0)]}
    for rows in answers:
        for part, figure, distinct, ipv6, unmeasured, inapplicable, commonest in rows:
            found = {answer: -n for n, answer in commonest or ()}
            counts[part].answers[figure] = Answers(found, distinct, ipv6, unmeasured or 0, inapplicable or 0)
    count_problems(scope, counts, examined, causes, cases)
    summaries = {part: summarise(each, questions, scope.catalogue) for part, each in counts.items()}
    for part, _, *scores in sizes:
        summaries[part].scores = dict(zip(SCORES, scores, strict=True))
    return summaries


def _one_each(chosen: Sql, questions: list[Question]) -> Sql:
    """One pass over the domains serves all these figures."""
    figure = " ".join(f"WHEN grouping({each.column}) = 0 THEN '{each.id}'" for each in questions)
    sets = joined(", ", [Sql(f"(part, {each.column})") for each in questions])
    columns = ", ".join(each.column for each in questions)
    return Sql(
        f"SELECT part, CASE {figure} END AS figure, coalesce({columns}) AS answer, count(*) AS n "
        "FROM ? GROUP BY GROUPING SETS (?)",
        chosen,
        sets,
    )


def _several(chosen: Sql, question: Question) -> Sql:
    return Sql(
        f"SELECT part, '{question.id}' AS figure, answer, count(*) AS n "
        f"FROM (SELECT part, unnest(coalesce({question.column}, [NULL])) AS answer FROM ?) "
        "GROUP BY part, answer",
        chosen,
    )


def count_problems(
    scope: Scope, counts: dict[str, Counts], examined: list[Row], causes: list[Row], cases: list[Row]
) -> None:
    """A tag's base is the domains that its test case judged, and a cause's those that its cases did."""
    judges: defaultdict[str, set[str]] = defaultdict(set)
    having = [(part, text, f"case {case}", n) for part, text, case, n in cases]
    for _, _, case, _ in cases:
        judges[f"case {case}"].add(case)
    for part, text, worst, n in causes:
        id, level, case = worst.split(" ")
        counts[part].causes[id][Level(level)] += n
        judges[f"cause {id}"].add(case)
        having.append((part, text, f"cause {id}", n))
    gaps: dict[str, dict[str, Gap]] = {}
    for part, text, n in examined:
        if text not in gaps:
            coverage = json.decode(text, type=Coverage)
            found = {name: {scope.gap(coverage, case) for case in own} for name, own in judges.items()}
            gaps[text] = {
                name: Gap.UNMEASURED if Gap.UNMEASURED in each else Gap.INAPPLICABLE
                for name, each in found.items()
                if Gap.UNMEASURED in each or None not in each
            }
        for pair in gaps[text].items():
            counts[part].gaps[pair] += n
    for part, text, name, n in having:  # a domain that has the problem is in its base
        if gap := gaps[text].get(name):
            counts[part].gaps[name, gap] -= n
