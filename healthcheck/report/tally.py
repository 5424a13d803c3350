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
        yield from self._gaps_of_cases()

    def _gaps_of_cases(self) -> Iterator[tuple[str, BitMap]]:
        """A problem's base is the domains that its own test case judged."""
        failing: defaultdict[str, BitMap] = defaultdict(BitMap)
        for problem, positions in self._answers["problems"].items():
            if problem not in tuple(Gap):
                failing[problem.split(" ")[1]] |= positions
        for testcase, judged in failing.items():
            gaps = {gap: BitMap() for gap in Gap}
            for coverage, positions in self._coverages.items():
                if gap := self._scope.gap(coverage, testcase):
                    gaps[gap] |= positions
            for gap, positions in gaps.items():
                yield f"case {testcase}:{gap}", positions - judged
