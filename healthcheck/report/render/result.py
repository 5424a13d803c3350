"""One result as text: its impact, its causes, and what is in good order or was not measured."""

from collections import Counter
from collections.abc import Collection, Iterator

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Cause
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.report.coverage import collector_of
from healthcheck.report.render import words
from healthcheck.report.render.lines import Line, wrapped

SCREEN = 25  # lines


class ResultText:
    """`cases` were to run. If the user chose them `by_name`, none may seem to pass that does not apply."""

    def __init__(
        self,
        result: Result,
        catalogue: Catalogue,
        cases: Collection[str],
        lowest: Level,
        by_name: bool,
        width: int,
    ) -> None:
        self._result, self._catalogue, self._cases = result, catalogue, cases
        self._lowest, self._by_name, self._width = lowest, by_name, width
        self._findings = list(result.findings())
        self._causes = [cause for cause in result.causes or () if cause.level.rank >= lowest.rank]

    def lines(self, verbose: bool) -> list[Line]:
        if verbose:
            blocks = [self._in_full(cause, verbose) for cause in self._causes]
            return _spaced(self._opening(), *blocks, self._other_findings(), self._closing(verbose))
        layouts = list(self._layouts())
        lines = next(filter(self._fits, layouts), layouts[0])  # if none fits, nothing is gained by cutting
        return _spaced(lines, self._other_findings() if self._lowest.rank < Level.NOTICE.rank else [])

    def _layouts(self) -> Iterator[list[Line]]:
        """The fullest first. Faults from WARNING up, or else the first one, are always in full."""
        faults = [cause for cause in self._causes if self._by_name or not self._is_advice(cause)]
        faults = [cause for cause in faults if cause.level.rank >= Level.WARNING.rank] or faults
        least = sum(cause is faults[0] or cause.level.rank >= Level.WARNING.rank for cause in faults)
        for count in range(len(faults), least - 1, -1):
            start = [self._opening(), *[self._in_full(cause) for cause in faults[:count]]]
            lesser = [cause for cause in self._causes if cause not in faults[:count]]
            advice = [cause for cause in lesser if self._is_advice(cause)]
            each = [line for cause in lesser if cause not in advice for line in self._titles([cause])]
            for reasons in True, False:
                yield _spaced(*start, each + self._titles(advice, "Advice"), self._closing(reasons=reasons))
        yield _spaced(*start, self._titles(lesser, "Also"), self._closing(reasons=False))
        for count in range(len(lesser) - 1, 0, -1):
            rest = self._titles(lesser[:count], "Also", f"; and {len(lesser) - count} more")
            yield _spaced(*start, rest, self._closing(reasons=False))

    def _fits(self, lines: list[Line]) -> bool:
        return sum(1 + len(line.text[1:]) // self._width for line in lines) <= SCREEN

    def _is_advice(self, cause: Cause) -> bool:
        return cause.level is Level.NOTICE and self._catalogue.kind(cause.id).advice

    def _opening(self) -> list[Line]:
        result = self._result
        lines = [Line(result.domain, "heading")]
        if result.dns and result.dns.status == "not-a-zone":
            lines += self._text(f"This is not a zone, but a name in the zone {result.dns.parent}.")
        return lines + self._text(words.impact(result.impact))

    def _in_full(self, cause: Cause, verbose: bool = False) -> list[Line]:
        catalogue, result = self._catalogue, self._result
        kind, findings = catalogue.kind(cause.id), cause.among(self._findings)
        lines = [
            *self._text(kind.title, f"{cause.level:9}", cause.level.lower()),
            *self._text(kind.consequence, "  "),
            *self._text(catalogue.sentence(findings[0]), "  Found  "),
            *self._text(words.who(cause.party, cause.operator, cause.hosts, cause.id), "  Who    "),
            *self._text(catalogue.remedy(cause, result), "  Fix    "),
        ]
        if command := catalogue.command(cause, result):
            lines.append(Line(f"  See    {command}", "command"))
        if verbose:
            lines.append(Line(f"  Cause  {cause.id}", "faint"))
            lines += [line for finding in findings for line in self._finding(finding)]
        return lines

    def _titles(self, causes: list[Cause], lead: str = "", end: str = "") -> list[Line]:
        """Run together after the lead, or else after the first one's level."""
        titles = "; ".join(dict.fromkeys(self._catalogue.kind(cause.id).title for cause in causes))
        return self._text(
            titles + end, f"{lead or causes[0].level:9}", "" if lead else causes[0].level.lower()
        )

    def _finding(self, finding: Finding) -> list[Line]:
        return [
            Line(f"    {finding.level:9}{finding.testcase} {finding.tag}", "faint"),
            *self._text(self._catalogue.sentence(finding), " " * 6),
        ]

    def _other_findings(self) -> list[Line]:
        """Those of the level asked for that belong to no cause that is shown."""
        told = {position for cause in self._causes for position in cause.findings}
        lines = [
            line
            for position, finding in enumerate(self._findings)
            if position not in told and finding.level.rank >= self._lowest.rank
            for line in self._finding(finding)
        ]
        return [Line("Other findings", "heading"), *lines] if lines else []

    def _closing(self, verbose: bool = False, reasons: bool = True) -> list[Line]:
        lines = [
            line for text in self._remarks(verbose, reasons) for line in wrapped(text, "", "", self._width, 2)
        ]
        counts = Counter(f.level for f in self._findings if f.level.rank >= self._lowest.rank)
        totals = ", ".join(f"{counts[level]} {level.lower()}" for level in reversed(Level) if counts[level])
        if not totals:
            return [*lines, Line(f"Nothing found at {self._lowest} or above.")]
        return [
            *lines,
            Line(f"Findings: {totals}.{'' if verbose else ' --verbose shows all in full.'}", "faint"),
        ]

    def _remarks(self, verbose: bool, reasons: bool) -> Iterator[str]:
        result, catalogue = self._result, self._catalogue
        if passed := self._in_good_order():
            yield f"In good order: {', '.join(passed)}."
        if self._by_name and result.inapplicable:
            yield f"Not applicable: {', '.join(result.inapplicable)}."
        if result.intermittent:
            titles = [
                catalogue.title(case, tag) for case, tags in result.intermittent.items() for tag in tags
            ]
            more = f" (and {len(titles) - 1} more)" if len(titles) > 1 and not verbose else ""
            yield f"Came and went between looks: {titles[0] if more else '. '.join(titles)}{more}."
        gaps = words.gaps(result, catalogue, by_case=verbose or self._by_name)
        if gaps:
            yield (
                "Not measured: "
                + "; ".join(f"{what} ({why})" if reasons else what for what, why in gaps)
                + "."
            )

    def _in_good_order(self) -> list[str]:
        """What had a verdict, and neither a problem nor a gap: whole areas, or the cases that were chosen."""
        result, cases = self._result, self._catalogue.cases
        if result.partial:
            return []
        unsound = {finding.testcase for finding in self._findings if finding.level.rank >= Level.NOTICE.rank}
        unsound.update(result.intermittent, *result.unmeasured.values())
        unsound |= {case for case in self._cases if collector_of(cases[case].area) in unsound}
        judged = [case for case in self._cases if case not in result.inapplicable]
        if self._by_name:
            return [case for case in judged if case not in unsound]
        spoilt = {cases[case].area for case in unsound if case in cases}
        areas = dict.fromkeys(cases[case].area for case in judged)
        return [words.AREAS.get(area, area) for area in areas if area not in spoilt]

    def _text(self, text: str, lead: str = "", style: str = "") -> list[Line]:
        return wrapped(text, lead, style, self._width)


def _spaced(*blocks: list[Line]) -> list[Line]:
    return [line for block in blocks if block for line in (Line(), *block)][1:]
