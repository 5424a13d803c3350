"""The fold: which domains gave each answer. A domain is its position in the run's order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from pyroaring import BitMap

from healthcheck.report.coverage import Coverage, Gap, Scope
from healthcheck.report.questions import Domain, Question
from healthcheck.report.summary import Counts, Summary, summarise


class Tally:
    def __init__(self, scope: Scope, questions: Collection[Question]) -> None:
        self.size = 0
        self._scope, self._questions = scope, questions
        self._coverages: defaultdict[Coverage, BitMap] = defaultdict(BitMap)
        self._answers = {question.id: defaultdict[str, BitMap](BitMap) for question in questions}

    def add(self, domains: Sequence[Domain]) -> None:
        """One question at a time, which is much quicker than one domain at a time."""
        for position, domain in enumerate(domains, self.size):
            self._coverages[domain.coverage].add(position)
        for question in self._questions:
            answers = self._answers[question.id]
            for position, answer in enumerate(map(question.ask, domains), self.size):
                if isinstance(answer, str):
                    answers[answer].add(position)
                else:
                    for value in answer:
                        answers[value].add(position)
        self.size += len(domains)

    def summary(self) -> Summary:
        counts = Counts()
        for key, positions in self.groups():
            counts.put(key, len(positions))
        return summarise(self.size, counts, self._questions, self._scope.catalogue)

    def commonest(self, figures: Iterable[str]) -> list[str]:
        """Every answer to the figures, those with the most domains first."""
        counts = {answer: len(found) for name in figures for answer, found in self._answers[name].items()}
        for gap in Gap:
            counts.pop(gap, None)
        return sorted(counts, key=counts.__getitem__, reverse=True)

    def groups(self) -> Iterator[tuple[str, BitMap]]:
        """The domains under each key "figure:answer"."""
        for figure, answers in self._answers.items():
            for answer, positions in answers.items():
                yield f"{figure}:{answer}", positions
        yield from self._gaps_of_problems()

    def _gaps_of_problems(self) -> Iterator[tuple[str, BitMap]]:
        """A tag's base is the domains that its test case judged, and a cause's those that its cases did."""
        having: defaultdict[str, BitMap] = defaultdict(BitMap)
        cases = defaultdict(set)
        for figure in self._answers.keys() & {"problems", "causes"}:
            for answer, positions in self._answers[figure].items():
                if len(parts := answer.split(" ", 2)) == 3:
                    name = f"case {parts[1]}" if figure == "problems" else f"cause {parts[0]}"
                    having[name] |= positions
                    cases[name].add(parts[1] if figure == "problems" else parts[2])
        for name, judged in having.items():
            gaps = {gap: BitMap() for gap in Gap}
            for coverage, positions in self._coverages.items():
                found = {self._scope.gap(coverage, testcase) for testcase in cases[name]}
                if Gap.UNMEASURED in found:
                    gaps[Gap.UNMEASURED] |= positions
                elif None not in found:
                    gaps[Gap.INAPPLICABLE] |= positions
            for gap, positions in gaps.items():
                yield f"{name}:{gap}", positions - judged
