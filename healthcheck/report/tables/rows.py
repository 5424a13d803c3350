"""From stored results to the rows of each table. It needs no store, so other processes can do it."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import defstruct, json

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import servers_in
from healthcheck.model.finding import RANK, Level
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.names import in_unicode
from healthcheck.report.coverage import Gap, Scope
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.followup.measured import unheard
from healthcheck.report.private import public_code, without_optout_reasons
from healthcheck.report.questions import Domain
from healthcheck.report.ranking import by_server, fix_id, server_names, weight
from healthcheck.report.score import grade
from healthcheck.report.tables.connection import connect
from healthcheck.report.tables.schema import TABLES

BATCH = 50  # so few that their decoded results stay in the processor's cache
Labels = Mapping[str, dict[str, str]]
ROW: dict[str, Any] = {name: defstruct(name, list(table.columns), gc=False) for name, table in TABLES.items()}
_lines = json.Encoder().encode_lines


def write_part(
    run: Run,
    catalogue: Catalogue,
    decode: Callable[[bytes], Result],
    part: Path,
    bodies: list[bytes],
    labels: Labels,
) -> int:
    """Write a Parquet file for each table, named like `part` with the table's name before it."""
    rows = _Rows(run, catalogue, labels)
    files = {name: part.with_name(f"{name}-{part.name}.json").open("wb") for name in TABLES}
    for first in range(0, len(bodies), BATCH):
        results = [decode(without_optout_reasons(body)) for body in bodies[first : first + BATCH]]
        for name, file in files.items():
            file.write(_lines(getattr(rows, name)(results)))
    with connect(part.parent, threads=1) as connection:
        for name, file in files.items():
            file.close()
            path, types = Path(file.name), {name: each.type for name, each in TABLES[name].columns.items()}
            values = {"source": str(path), "types": types, "target": str(path.with_suffix(".parquet"))}
            connection.execute("COPY (FROM read_ndjson($source, columns = $types)) TO $target", values)
            path.unlink()
    return len(bodies)


class _Rows:
    """A method for each table, which gives the values in the order of its columns."""

    def __init__(self, run: Run, catalogue: Catalogue, labels: Labels) -> None:
        self._run, self._catalogue, self._labels = run.testrun, catalogue, labels
        self._scope = Scope(run, catalogue)
        self._examined = lru_cache(1000)(lambda coverage: json.encode(coverage).decode())
        self._advice = {id for id, kind in catalogue.kinds.items() if kind.advice}

    def domains(self, results: list[Result]) -> list[Any]:
        """One question at a time, which is much quicker than one domain at a time."""
        domains = [Domain(result, self._scope) for result in results]
        unmeasured, answers = Gap.UNMEASURED, list[list[Any]]()
        for question in QUESTIONS:
            given: list[Any] = list(map(question.ask, domains))
            if unmeasured in given:
                given = [None if each is unmeasured else each for each in given]
            answers.append(
                [[each] if isinstance(each, str) else each for each in given] if question.many else given
            )
        return [ROW["domains"](*self._facts(domain), *rest) for domain, *rest in zip(domains, *answers)]  # noqa: B905

    def _facts(self, domain: Domain) -> tuple[object, ...]:
        result, findings = domain.result, list(domain.result.findings())
        scores = domain.scores
        remark = result.failed or result.excluded or result.partial
        counted = not domain.gap()
        worst = {cause.id: cause for cause in reversed(result.causes or ()) if counted}
        return (
            *(self._run, result.domain, in_unicode(result.domain)),
            *(self._labels.get(result.domain, {}), result.start),
            *(remark and result.in_words(remark), scores.overall, scores.dns, grade(scores.dns)),
            *(scores.mail, grade(scores.mail), scores.web, grade(scores.web)),
            self._examined(domain.coverage),
            [f"{id} {cause.level} {findings[cause.findings[0]].testcase}" for id, cause in worst.items()],
            {finding.testcase for finding in domain.problems if counted},
            unheard(result),
            result.dns and result.dns.rname,
        )

    def findings(self, results: list[Result]) -> list[Any]:
        rows, row, sentence, run = [], ROW["findings"], self._catalogue.sentence, self._run
        for result in results:
            cause = {n: each.id for each in reversed(result.causes or ()) for n in each.findings}.get
            domain, names = result.domain, server_names(result)
            rows += [
                row(
                    run,
                    domain,
                    n,
                    f.level,
                    f.testcase,
                    f.tag,
                    " ".join(servers_in(f, names)),
                    sentence(f),
                    cause(n),
                )
                for n, f in enumerate(result.findings())
            ]
        return rows

    def causes(self, results: list[Result]) -> list[Any]:
        rows, row = list[Any](), ROW["causes"]
        for result in results:
            findings, problems, fixes = list(result.findings()), set(), dict[str, Any]()
            for host, cause in by_server(result):
                id, problem, advice = fix_id(cause, host), (cause.id, host), cause.id in self._advice
                if (own := fixes.get(id)) is None:
                    own = fixes[id] = row(
                        self._run, result.domain, id, cause.id, cause.level, cause.party, cause.operator,
                        host, cause.servers, advice, weight(cause.id, advice, cause.level),
                        [], [], Level.DEBUG, cause.unregistered, problem in problems,
                    )  # fmt: skip
                problems.add(problem)
                for position in cause.findings:
                    finding = findings[position]
                    if finding.testcase not in own.testcases:
                        own.testcases.append(finding.testcase)
                    if finding.tag not in own.tags:
                        own.tags.append(finding.tag)
                    if RANK[finding.level] > RANK[own.finding_level]:
                        own.finding_level = finding.level
            rows += fixes.values()
        return rows

    def servers(self, results: list[Result]) -> list[Any]:
        return [ROW["servers"](self._run, each.domain, *row) for each in results for row in _servers(each)]

    def coverage(self, results: list[Result]) -> list[Any]:
        return [ROW["coverage"](self._run, each.domain, *row) for each in results for row in _gaps(each)]


def _servers(result: Result) -> Iterator[tuple[object, ...]]:
    found: dict[tuple[str, str | None, str | None], tuple[object, ...]] = {}
    for server in result.dns.nameservers if result.dns else ():
        found["nameserver", server.name, server.address] = server.asn, None, None
    for host in result.mailservers or ():
        found["mailserver", host.name, host.ip] = None, None, None
    for visit in result.webinfo.visits() if result.webinfo else ():
        if visit.ip:
            found["webserver", visit.url.split("/")[2], visit.ip] = None, None, None
    for place in result.geoip or ():
        found[place.type, place.name, place.address] = place.asn, place.asname, place.country or place.code
    for (role, name, address), location in found.items():
        yield role, name, address, address if role == "webserver" else operator_of(name or ""), *location


def _gaps(result: Result) -> Iterator[tuple[str, str | None, list[str]]]:
    for reason, names in result.unmeasured.items():
        yield "unmeasured", public_code(reason), names
    for reason in result.skipped:
        yield "skipped", public_code(reason), []
    if result.inapplicable:
        yield "inapplicable", None, result.inapplicable
    if why := result.failed or result.partial:
        yield "failed" if result.failed else "partial", public_code(why), []
