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
from healthcheck.report.coverage import UNMEASURED, Scope
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.followup.measured import unheard
from healthcheck.report.private import public_code, without_optout_reasons
from healthcheck.report.questions import Domain
from healthcheck.report.ranking import by_server, fix_id, server_names, weight
from healthcheck.report.score import grade
from healthcheck.report.tables.connection import connect
from healthcheck.report.tables.copies import add_copies
from healthcheck.report.tables.schema import TABLES

BATCH = 16  # so few that their decoded results stay in the processor's cache
Labels = Mapping[str, dict[str, str]]
Read = Callable[[], list[bytes]]
# Rows reach DuckDB as JSON. Its keys are the columns' positions, which makes it a quarter shorter.
ROW: dict[str, Any] = {
    name: defstruct(
        name, list(table.columns), rename={c: f"{n:x}" for n, c in enumerate(table.columns)}, gc=False
    )
    for name, table in TABLES.items()
}
_encode, _lines = json.Encoder().encode, json.Encoder().encode_lines


def write_part(
    run: Run,
    catalogue: Catalogue,
    decode: Callable[[bytes], Result],
    copied: bool,
    part: Path,
    read: Read,
    labels: Labels,
) -> int:
    """Write a Parquet file for each table, named like `part` with the table's name before it."""
    scope, bodies = Scope(run, catalogue), read()
    rows, names = _Rows(run.testrun, scope, labels), list[str]()
    files = {name: part.with_name(f"{name}-{part.name}.json").open("wb") for name in TABLES}
    for first in range(0, len(bodies), BATCH):
        batch = [
            Domain(decode(without_optout_reasons(body)), scope) for body in bodies[first : first + BATCH]
        ]
        names += [domain.result.domain for domain in batch]
        for name, file in files.items():
            file.write(_lines(getattr(rows, name)(batch)))
    with connect(part.parent, threads=1) as connection:
        for name, file in files.items():
            file.close()
            path, columns = Path(file.name), TABLES[name].columns
            types = {f"{n:x}": each.type for n, each in enumerate(columns.values())}
            connection.execute(
                f"COPY (FROM read_ndjson($source, columns = $types) AS t ({', '.join(columns)})) TO $target",
                {"source": str(path), "types": types, "target": str(path.with_suffix(".parquet"))},
            )
            path.unlink()
    if copied:
        add_copies(part.parent, dict(zip(names, bodies, strict=True)))
    return len(bodies)


class _Rows:
    """A method for each table, which gives the values in the order of its columns."""

    def __init__(self, run: int, scope: Scope, labels: Labels) -> None:
        self._run, self._catalogue, self._labels = run, scope.catalogue, labels
        self._examined = lru_cache(1000)(lambda coverage: json.encode(coverage).decode())
        self._advice = {id for id, kind in scope.catalogue.kinds.items() if kind.advice}
        self._sentences: dict[bytes, str] = {}  # by the encoded finding, which a host's domains share

    def domains(self, domains: list[Domain]) -> list[Any]:
        """One question at a time, which is much quicker than one domain at a time."""
        columns: list[Any] = list(zip(*map(self._facts, domains), strict=True))
        for question in QUESTIONS:
            ask = question.ask
            given: list[Any] = [None if (answer := ask(each)) is UNMEASURED else answer for each in domains]
            columns.append(
                [[each] if isinstance(each, str) else each for each in given] if question.many else given
            )
        return list(map(ROW["domains"], *columns))

    def _facts(self, domain: Domain) -> tuple[object, ...]:
        result, scores = domain.result, domain.scores
        remark = result.failed or result.excluded or result.partial
        return (
            *(self._run, result.domain, in_unicode(result.domain)),
            *(self._labels.get(result.domain, {}), result.start),
            *(remark and result.in_words(remark), scores.overall, scores.dns, grade(scores.dns)),
            *(scores.mail, grade(scores.mail), scores.web, grade(scores.web)),
            self._examined(domain.coverage),
            domain.worst_causes(),
            {finding.testcase for finding in domain.problems if not domain.gap},
            unheard(result),
            result.dns and result.dns.rname,
        )

    def findings(self, domains: list[Domain]) -> list[Any]:
        rows, row, sentences = [], ROW["findings"], self._sentences
        for domain in domains:
            result = domain.result
            cause = {n: each.id for each in reversed(result.causes or ()) for n in each.findings}.get
            names = server_names(result)
            for n, f in enumerate(domain.findings):
                if (words := sentences.get(key := _encode(f))) is None:
                    words = sentences[key] = self._catalogue.sentence(f)
                servers = " ".join(servers_in(f, names))
                rows.append(
                    row(self._run, result.domain, n, f.level, f.testcase, f.tag, servers, words, cause(n))
                )
        return rows

    def causes(self, domains: list[Domain]) -> list[Any]:
        rows, row, lowest = list[Any](), ROW["causes"], Level.DEBUG
        for domain in domains:
            result, findings, problems = domain.result, domain.findings, set()
            fixes: dict[str, Any] = {}
            for host, cause in by_server(result):
                id, problem, advice = fix_id(cause, host), (cause.id, host), cause.id in self._advice
                if (own := fixes.get(id)) is None:
                    own = fixes[id] = row(
                        self._run, result.domain, id, cause.id, cause.level, cause.party, cause.operator,
                        host, cause.servers, advice, weight(cause.id, advice, cause.level),
                        [], [], lowest, cause.unregistered, problem in problems,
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

    def servers(self, domains: list[Domain]) -> list[Any]:
        row = ROW["servers"]
        return [
            row(
                self._run,
                each.result.domain,
                role,
                name,
                ip,
                ip if role == "webserver" else operator_of(name or ""),
                *place,
            )
            for each in domains
            for (role, name, ip), place in _servers(each.result).items()
        ]

    def coverage(self, domains: list[Domain]) -> list[Any]:
        row = ROW["coverage"]
        return [row(self._run, each.result.domain, *gap) for each in domains for gap in _gaps(each.result)]


def _servers(result: Result) -> dict[tuple[str, str | None, str | None], tuple[object, ...]]:
    """Where each is, by its role, name and address."""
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
    return found


def _gaps(result: Result) -> Iterator[tuple[str, str | None, list[str]]]:
    for reason, names in result.unmeasured.items():
        yield "unmeasured", public_code(reason), names
    for reason in result.skipped:
        yield "skipped", public_code(reason), []
    if result.inapplicable:
        yield "inapplicable", None, result.inapplicable
    if why := result.failed or result.partial:
        yield "failed" if result.failed else "partial", public_code(why), []
