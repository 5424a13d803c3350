"""A run's figures, worked out from how many domains gave each answer."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import cast

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.reason import in_words
from healthcheck.report.coverage import Gap
from healthcheck.report.questions import Question, Tone
from healthcheck.report.ranking import score

TOP = 25  # rows that a figure keeps if its answers are open-ended


class Location(Struct):
    asn: tuple[int, ...] = ()
    asname: str = ""
    country: str = ""

    def __str__(self) -> str:
        system = " ".join([*(f"AS{number}" for number in self.asn), self.asname]).strip()
        return ", ".join(filter(None, (system, self.country)))


class Row(Struct):
    key: str  # leads to the row's domains; empty if it counts something else
    value: str
    label: str
    count: int
    base: int
    unmeasured: int
    tone: Tone = "neutral"
    note: str = ""
    location: Location | None = None  # of a server or an AS

    @property
    def percent(self) -> float:
        return 100 * self.count / self.base if self.base else 0.0


class Figure(Struct):
    """`base`, `unmeasured` and `inapplicable` add up to the domains. Each problem has a base of its own."""

    id: str
    section: str
    title: str
    base: int
    unmeasured: int
    inapplicable: int
    rows: list[Row]
    distinct: int  # different answers, of which `rows` may hold only the commonest
    shares: bool = False  # whether the rows are fixed, and divide the base between them
    unit: str = "domains"

    def row(self, value: str) -> Row | None:
        return next((row for row in self.rows if row.value == value), None)

    def count(self, *values: str) -> int:
        return sum(row.count for row in self.rows if row.value in values)


class Summary(Struct):
    domains: int
    figures: dict[str, Figure]

    def sections(self) -> dict[str, list[Figure]]:
        sections = defaultdict(list)
        for figure in self.figures.values():
            sections[figure.section].append(figure)
        return dict(sections)


class Counts(defaultdict[str, dict[str, int]]):
    """For each figure, how many domains gave each answer."""

    def __init__(self) -> None:
        super().__init__(dict)

    def put(self, key: str, count: int) -> None:
        figure, _, answer = key.partition(":")
        self[figure][answer] = count


def summarise(domains: int, counts: Counts, questions: Iterable[Question], catalogue: Catalogue) -> Summary:
    figures = {}
    for question in questions:
        if question.id == "name-server-addresses":
            figures["address-families"] = _address_families(question, counts[question.id])
        figure = figures[question.id] = _figure(question, domains, counts[question.id])
        if question.id == "problems":
            _describe_problems(figure.rows, domains, counts, catalogue)
        elif question.id == "causes":
            figure.rows = _rows_of_causes(domains, counts, catalogue)
            figure.distinct = len(figure.rows)
        elif question.id == "left-out":
            for row in figure.rows:
                row.label = in_words(row.value)
    return Summary(domains, figures)


def _split(counts: Mapping[str, int]) -> tuple[dict[str, int], int, int]:
    answers = dict(counts)
    return answers, answers.pop(Gap.UNMEASURED, 0), answers.pop(Gap.INAPPLICABLE, 0)


def _figure(question: Question, domains: int, counts: Mapping[str, int]) -> Figure:
    answers, unmeasured, inapplicable = _split(counts)
    base = domains - unmeasured - inapplicable
    kept = len(answers) if question.id == "problems" else TOP
    choices = question.choices or {
        value: (value, "neutral") for value in heapq.nsmallest(kept, answers, key=lambda v: (-answers[v], v))
    }
    rows = [
        Row(f"{question.id}:{value}", value, label, answers.get(value, 0), base, unmeasured, tone)
        for value, (label, tone) in choices.items()
    ]
    return Figure(
        *question[:3], base, unmeasured, inapplicable, rows, len(answers), shares=bool(question.choices)
    )


def _rows_of_causes(domains: int, counts: Counts, catalogue: Catalogue) -> list[Row]:
    """In the fix list's order, with each cause once."""
    levels: defaultdict[str, Counter[Level]] = defaultdict(Counter)
    for answer, count in counts["causes"].items():
        id, *details = answer.split(" ")
        if details:
            levels[id][Level(details[0])] += count
    ranked = []
    for id, found in levels.items():
        kind, count = catalogue.kind(id), found.total()
        worst, *lesser = present = [level for level in reversed(Level) if level in found]
        _, unmeasured, inapplicable = _split(counts[f"cause {id}"])
        note = " and ".join(f"{level} for {found[level]:,}" for level in present) if lesser else ""
        base, tone = domains - unmeasured - inapplicable, cast(Tone, worst.lower())
        row = Row(f"causes:{id}", id, kind.title, count, base, unmeasured, tone, note)
        ranked.append((-score(id, kind.advice, found), -count, id, row))
    return [row for *_, row in sorted(ranked)]


def _describe_problems(rows: list[Row], domains: int, counts: Counts, catalogue: Catalogue) -> None:
    tags = Counter(row.value.split(" ", 2)[2] for row in rows)
    for row in rows:
        level, testcase, tag = row.value.split(" ", 2)
        _, row.unmeasured, inapplicable = _split(counts[f"case {testcase}"])
        row.base = domains - row.unmeasured - inapplicable
        row.label = tag if tags[tag] == 1 else f"{tag} ({testcase})"
        row.tone, row.note = cast(Tone, level.lower()), catalogue.title(testcase, tag)


def _address_families(question: Question, counts: Mapping[str, int]) -> Figure:
    addresses, unmeasured, _ = _split(counts)
    total, ipv6 = len(addresses), sum(":" in address for address in addresses)
    rows = [
        Row("", family, family, count, total, unmeasured)
        for family, count in (("IPv4", total - ipv6), ("IPv6", ipv6))
    ]
    title = "Distinct name server addresses"
    return Figure(
        "address-families", question.section, title, total, unmeasured, 0, rows, 2, True, "addresses"
    )
