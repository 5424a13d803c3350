"""What became of one domain's problems between two runs."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import split_server
from healthcheck.model.finding import Finding, Level
from healthcheck.model.reason import code_of, family_of
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.model.web import WebInfo
from healthcheck.report.coverage import Coverage, Gap, Scope, same_rules
from healthcheck.report.questions import PROBLEM_LEVELS, worst_of
from healthcheck.report.ranking import by_server, servers_named


class Kind(StrEnum):
    NEW = "new"
    FIXED = "fixed"
    PERSISTING = "persisting"
    UNMEASURED = "unmeasured"
    FIRST_MEASURED = "first-measured"
    RULES = "rules"
    JOINED = "joined"
    LEFT = "left"


class Problem(Struct, frozen=True, gc=False):
    """A cause without its operator, so that a domain that moves with its faults has not fixed them."""

    cause: str
    server: str  # the name of a server that is out of service, or ""


class Change(Struct, frozen=True):
    kind: Kind
    problem: Problem
    level: Level
    findings: list[Finding]


class _Side:
    """One of the two results."""

    def __init__(self, result: Result, scope: Scope) -> None:
        self.result, self._scope, self._coverage = result, scope, Coverage.of(result)
        self.problems: dict[Problem, list[Finding]] = {}
        self.levels: dict[Problem, Level] = {}
        self._out_of_service: set[str] = set()
        findings = list(result.findings())
        for host, cause in by_server(result):
            problem = Problem(cause.id, host)
            self.problems.setdefault(problem, []).extend(cause.among(findings))
            self.levels.setdefault(problem, cause.level)
            self._out_of_service.update(cause.servers if host else ())

    def shows(self, finding: Finding, problem: Problem) -> bool:
        """Whether it has such a finding as well, if under another cause."""
        return any(
            not problem.server or _name_servers(own, problem, self.result)
            for own in self.result.findings()
            if own.tag == finding.tag and own.testcase == finding.testcase and own.level in PROBLEM_LEVELS
        )

    def could_not_see(self, finding: Finding, problem: Problem, other: Result) -> bool:
        """Whether this result would lack a finding of the other even if the fault were there."""
        if self._scope.gap(self._coverage, finding.testcase) is Gap.UNMEASURED:
            return True
        if any(
            host == finding.args.get("host") and finding.args.get("ip", ip) == ip
            for host, ip in self._left_out()
        ):
            return True
        servers = _name_servers(finding, problem, other)
        return bool(servers) and all(
            (server in self._out_of_service and not problem.server) or self._skipped(server, other)
            for server in servers
        )

    def lacks_an_answer(self, finding: Finding, problem: Problem, earlier: Result) -> bool:
        """Whether a server that had the earlier finding has fallen silent, or was left out."""
        if finding in (earlier.webcheck or ()):
            return _site_fell_silent(earlier.webinfo, self.result.webinfo)
        if finding in (earlier.mailcheck or ()):
            return _mail_server_fell_silent(finding, earlier, self.result)
        if not servers_named(finding, earlier):
            return bool(_silent_in(self.result) - _silent_in(earlier))
        silent = _silent_in(self.result).union(map(_address_or_name, self._out_of_service))
        return any(
            _address_or_name(server) in silent or self._skipped(server, earlier)
            for server in _name_servers(finding, problem, earlier)
        )

    def _skipped(self, server: str, other: Result) -> bool:
        """Whether a reason that the other result lacks may have kept us from this name server."""
        known = {*map(code_of, other.skipped), *self._left_out().values()}
        codes = [code for code in self.result.skipped if code_of(code) not in known]
        families = {family_of(reason) for code in codes for reason in self.result.reasons(code)}
        return not families.isdisjoint((None, "IPv6" if ":" in server else "IPv4"))

    def _left_out(self) -> dict[tuple[str, str | None], str]:
        return {(s.name, s.ip): code_of(s.unmeasured) for s in self.result.mailservers or () if s.unmeasured}


def _name_servers(finding: Finding, problem: Problem, result: Result) -> list[str]:
    """Those that the finding names, and that the problem is about."""
    named = [] if "host" in finding.args else servers_named(finding, result)
    return [server for server in named if problem.server in ("", split_server(server)[0])]


def _address_or_name(server: str) -> str:
    return split_server(server)[1] or server


def _silent_in(result: Result) -> set[str | None]:
    """The names and addresses of the name servers that ignored some or all queries."""
    servers = result.dns.nameservers if result.dns else ()
    return {each for server in servers if server.silent for each in (server.name, server.address)}


def _answers(web: WebInfo | None) -> dict[tuple[str, str | None], bool]:
    """Whether each front page was shown to us: as visited, and at each other address."""
    if web is None:
        return {}
    return {
        **{(visit.url, None): bool(visit.response_code) and not visit.turned_away for visit in web.visits()},
        **{(other.url, other.ip): other.status in ("works", "differs") for other in web.other_addresses},
    }


def _site_fell_silent(before: WebInfo | None, after: WebInfo | None) -> bool:
    earlier = _answers(before)
    return any(earlier.get(page) and not answered for page, answered in _answers(after).items())


def _mail_server_fell_silent(finding: Finding, before: Result, after: Result) -> bool:
    had_certificate = {server.name for server in before.mailservers or () if server.certificate}
    return any(
        server.unreachable or server.interrupted or (server.tls_failure and server.name in had_certificate)
        for server in after.mailservers or ()
        if (server.name, server.ip) == (finding.args.get("host"), finding.args.get("ip", server.ip))
    )


class Comparison:
    def __init__(self, catalogue: Catalogue, before: Run, after: Run) -> None:
        self._runs = before, after
        self._scopes = Scope(before, catalogue), Scope(after, catalogue)

    def changes(self, before: Result, after: Result, unchanged: bool = True) -> Iterator[Change]:
        """Without `unchanged`, it leaves out the problems that both results have at the same level."""
        old, new = _Side(before, self._scopes[0]), _Side(after, self._scopes[1])
        for problem, findings in new.problems.items():
            earlier = old.problems.get(problem)
            if earlier is None:
                kind, findings = self._appeared(problem, findings, old, after)
                if kind is Kind.NEW and all(old.shows(finding, problem) for finding in findings):
                    kind = Kind.PERSISTING  # another cause had explained it
            elif findings == earlier or worst_of(findings) == worst_of(earlier):
                if not unchanged:
                    continue
                kind = Kind.PERSISTING
            elif worse := [finding for finding in findings if finding.level.rank > worst_of(earlier).rank]:
                kind, findings = self._appeared(problem, worse, old, after)
            else:
                kind = Kind.PERSISTING if self._comparable(earlier) else Kind.RULES
            yield Change(kind, problem, new.levels[problem], findings)
        for problem, findings in old.problems.items():
            if problem not in new.problems:
                yield Change(
                    self._vanished(problem, findings, new, before), problem, old.levels[problem], findings
                )

    def _appeared(
        self, problem: Problem, findings: list[Finding], old: _Side, after: Result
    ) -> tuple[Kind, list[Finding]]:
        comparable = self._comparable(findings)
        if real := [finding for finding in comparable if not old.could_not_see(finding, problem, after)]:
            return Kind.NEW, real
        return Kind.FIRST_MEASURED if comparable else Kind.RULES, findings

    def _vanished(self, problem: Problem, findings: list[Finding], new: _Side, before: Result) -> Kind:
        comparable = self._comparable(findings)
        if not comparable:
            return Kind.RULES
        if any(
            new.could_not_see(finding, problem, before) or new.lacks_an_answer(finding, problem, before)
            for finding in comparable
        ):
            return Kind.UNMEASURED
        return Kind.PERSISTING if new.shows(findings[0], problem) else Kind.FIXED

    def _comparable(self, findings: list[Finding]) -> list[Finding]:
        """Those whose test cases have the same rules in both runs."""
        return [finding for finding in findings if same_rules(*self._runs, finding.testcase)]
