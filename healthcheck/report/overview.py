"""The few figures that `scan` ends with."""

from collections import Counter

from msgspec import json

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.counting import count, count_problems
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED, Coverage, Scope
from healthcheck.report.figures.overview import QUESTIONS
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.questions import Domain
from healthcheck.report.summary import TOP, Answers, Counts, Summary, summarise
from healthcheck.report.tables.cache import Cache
from healthcheck.store import Store

ASKED = [QUESTIONS[id] for id in ("outcome", "left-out", "worst-level", "causes")]
LARGE = 50_000  # domains, from which the scan builds the tables, to spare the first report the wait


async def overview(store: Store, run: Run, catalogue: Catalogue) -> Summary:
    scope = Scope(run, catalogue)
    if (run.total or 0) >= LARGE:
        return (await count(await Cache(store, catalogue).open(run), scope, questions=ASKED))[""]
    answers = {question.id: Counter[str]() for question in ASKED}
    examined, causes = Counter[Coverage](), Counter[tuple[Coverage, str]]()
    async for bodies in store.results.raw(run.testrun):
        for body in bodies:
            domain = Domain(store.results.decode(without_optout_reasons(body)), scope)
            examined[domain.coverage] += 1
            for worst in domain.worst_causes():
                causes[domain.coverage, worst] += 1
            for question in ASKED:
                answer = question.ask(domain)
                for each in [answer] if isinstance(answer, str) else answer:
                    answers[question.id][each] += 1
    counts, text = Counts(examined.total()), {each: json.encode(each) for each in examined}
    for id, given in answers.items():
        gaps = given.pop(UNMEASURED, 0), given.pop(INAPPLICABLE, 0)
        commonest = sorted(given.items(), key=lambda pair: (-pair[1], pair[0]))[:TOP]
        counts.answers[id] = Answers(dict(commonest), len(given), 0, *gaps)
    count_problems(
        scope,
        {"": counts},
        [("", text[each], n) for each, n in examined.items()],
        [("", text[each], worst, n) for (each, worst), n in causes.items()],
        [],
    )
    return summarise(counts, ASKED, catalogue)
