"""A run's figures, worked out from how many domains gave each answer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.reason import in_words
from healthcheck.report.coverage import Gap
from healthcheck.report.questions import Question, Tone
from healthcheck.report.ranking import LEVELS, weight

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
    scores: dict[str, float | None] = {}  # the means: overall, dns, mail and web

    def sections(self) -> dict[str, list[Figure]]:
        sections = defaultdict(list)
        for figure in self.figures.values():
            sections[figure.section].append(figure)
        return dict(sections)


class Answers(NamedTuple):
    """How many domains gave a figure's commonest answers, and how many gave none."""

    commonest: Mapping[str, int] = {}
    distinct: int = 0
    ipv6: int = 0  # of the distinct answers, if they are addresses
    unmeasured: int = 0
    inapplicable: int = 0


class Counts:
    def __init__(self, domains: int) -> None:
        self.domains = domains
        self.answers: defaultdict[str, Answers] = defaultdict(Answers)  # by figure
        self.causes: defaultdict[str, Counter[Level]] = defaultdict(Counter)
        self.gaps: Counter[tuple[str, Gap]] = Counter()  # by "case ID" or "cause ID"

    def basis(self, problem: str) -> tuple[int, int]:
        """Its base, and the domains that were not measured for it."""
        unmeasured = self.gaps[problem, Gap.UNMEASURED]
        return self.domains - unmeasured - self.gaps[problem, Gap.INAPPLICABLE], unmeasured


def summarise(counts: Counts, questions: Iterable[Question], catalogue: Catalogue) -> Summary:
    figures = {}
    for question in questions:
        answers = counts.answers[question.id]
        if question.id == "name-server-addresses":
            figures["address-families"] = _address_families(question, answers)
        figure = figures[question.id] = _figure(question, counts.domains, answers)
        if question.id == "problems":
            _describe_problems(figure.rows, counts, catalogue)
        elif question.id == "causes":
            figure.rows = _rows_of_causes(counts, catalogue)
        elif question.id == "left-out":
            for row in figure.rows:
                row.label = in_words(row.value)
    return Summary(counts.domains, figures)


def _figure(question: Question, domains: int, answers: Answers) -> Figure:
    commonest, distinct, _, unmeasured, inapplicable = answers
    base = domains - unmeasured - inapplicable
    choices = question.choices or {value: (value, "neutral") for value in commonest}
    rows = [
        Row(f"{question.id}:{value}", value, label, commonest.get(value, 0), base, unmeasured, tone)
        for value, (label, tone) in choices.items()
    ]
    return Figure(*question[:3], base, unmeasured, inapplicable, rows, distinct, bool(question.choices))


def _rows_of_causes(counts: Counts, catalogue: Catalogue) -> list[Row]:
    """In the fix list's order, with each cause once."""
    ranked = []
    for id, found in counts.causes.items():
        kind, count = catalogue.kind(id), found.total()
        worst, *lesser = present = [level for level in reversed(LEVELS) if level in found]
        note = " and ".join(f"{level} for {found[level]:,}" for level in present) if lesser else ""
        row = Row(
            f"causes:{id}",
            id,
            kind.title,
            count,
            *counts.basis(f"cause {id}"),
            cast(Tone, worst.lower()),
            note,
        )
        score = sum(n * weight(id, kind.advice, level) for level, n in found.items())
        ranked.append((-score, -count, id, row))
    return [row for *_, row in sorted(ranked)]


def _describe_problems(rows: list[Row], counts: Counts, catalogue: Catalogue) -> None:
    tags = Counter(row.value.split(" ", 2)[2] for row in rows)
    for row in rows:
        level, testcase, tag = row.value.split(" ", 2)
        row.base, row.unmeasured = counts.basis(f"case {testcase}")
        row.label = tag if tags[tag] == 1 else f"{tag} ({testcase})"
        row.tone, row.note = cast(Tone, level.lower()), catalogue.title(testcase, tag)


def _address_families(question: Question, answers: Answers) -> Figure:
    _, total, ipv6, unmeasured, _ = answers
    rows = [
        Row("", family, family, count, total, unmeasured)
        for family, count in (("IPv4", total - ipv6), ("IPv6", ipv6))
    ]
    title = "Distinct name server addresses"
    return Figure(
        "address-families", question.section, title, total, unmeasured, 0, rows, 2, True, "addresses"
    )
