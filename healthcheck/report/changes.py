"""What became of one domain's problems between two runs."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.model.web import WebInfo
from healthcheck.report.causes import Causes, Server, servers_in
from healthcheck.report.coverage import Coverage, Gap, Scope
from healthcheck.report.questions import problems_of, worst_of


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
    """A cause without its operator, so that a domain that moves with its faults has not mended them."""

    kind: str
    server: str


class Change(Struct, frozen=True):
    kind: Kind
    problem: Problem
    findings: list[Finding]

    @property
    def level(self) -> Level:
        return worst_of(self.findings)


class _Side:
    def __init__(self, result: Result, findings: list[Finding], scope: Scope, causes: Causes) -> None:
        self.result, self._scope = result, scope
        self._lame = causes.lame_servers(result, findings)
        self.problems: dict[Problem, list[Finding]] = {}
        for cause, found in causes.of(result, findings, self._lame).items():
            self.problems.setdefault(Problem(cause.kind, cause.server), []).extend(found)

    def could_not_see(self, finding: Finding, problem: Problem, other: Result) -> bool:
        """Whether this result would lack a finding of the other even if the fault were there."""
        if self._scope.gap(Coverage.of(self.result), finding.testcase) is Gap.UNMEASURED:
            return True
        left_out = self._left_out()
        if any(
            host == finding.args.get("host") and finding.args.get("ip", ip) == ip for host, ip in left_out
        ):
            return True
        servers = [s for s in servers_in(finding, other) if problem.server in ("", s.name)]
        skipped = set(self.result.skipped).difference(other.skipped, left_out.values())
        return bool(servers) and all(
            (server in self._lame and not problem.server) or any(_covers(why, server) for why in skipped)
            for server in servers
        )

    def lacks_an_answer(self, finding: Finding, problem: Problem, earlier: Result) -> bool:
        """Whether a server that had the earlier finding has fallen silent, or was left out."""
        if finding in (earlier.webcheck or ()):
            return _site_fell_silent(earlier.webinfo, self.result.webinfo)
        if finding in (earlier.mailcheck or ()):
            return _mail_server_fell_silent(finding, earlier, self.result)
        silent = _silent_in(self.result) | {server.address or server.name for server in self._lame}
        if not (servers := servers_in(finding, earlier)):
            return bool(_silent_in(self.result) - _silent_in(earlier))
        skipped = set(self.result.skipped).difference(earlier.skipped, self._left_out().values())
        return any(
            (server.address or server.name) in silent or any(_covers(why, server) for why in skipped)
            for server in servers
            if problem.server in ("", server.name)
        )

    def _left_out(self) -> dict[tuple[str, str | None], str]:
        return {(s.name, s.ip): s.unmeasured for s in self.result.mailservers or () if s.unmeasured}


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


def _covers(reason: str, server: Server) -> bool:
    """A reason for skipping servers that names the other address family does not cover this one."""
    return ("IPv4" if ":" in server.address else "IPv6") not in reason


class Comparison:
    def __init__(self, catalogue: Catalogue, before: Run, after: Run) -> None:
        self._runs = before, after
        self._scopes = Scope(before, catalogue), Scope(after, catalogue)
        self._causes = Causes(catalogue)

    def changes(self, before: Result, after: Result) -> Iterator[Change]:
        had, has = problems_of(before), problems_of(after)
        new = _Side(after, has, self._scopes[1], self._causes)
        same = had == has and before.dns == after.dns
        old = new if same else _Side(before, had, self._scopes[0], self._causes)
        for problem, findings in new.problems.items():
            earlier = old.problems.get(problem)
            if earlier is None:
                yield self._appeared(problem, findings, old, after)
            elif same or worst_of(findings) == worst_of(earlier):
                yield Change(Kind.PERSISTING, problem, findings)
            elif worse := [finding for finding in findings if finding.level.rank > worst_of(earlier).rank]:
                yield self._appeared(problem, worse, old, after)
            else:
                yield Change(Kind.RULES if self._all_reruled(earlier) else Kind.PERSISTING, problem, findings)
        for problem, findings in old.problems.items():
            if problem not in new.problems:
                yield Change(self._vanished(problem, findings, new, before), problem, findings)

    def _appeared(self, problem: Problem, findings: list[Finding], old: _Side, after: Result) -> Change:
        comparable = [finding for finding in findings if not self._reruled(finding)]
        if real := [finding for finding in comparable if not old.could_not_see(finding, problem, after)]:
            return Change(Kind.NEW, problem, real)
        return Change(Kind.FIRST_MEASURED if comparable else Kind.RULES, problem, findings)

    def _vanished(self, problem: Problem, findings: list[Finding], new: _Side, before: Result) -> Kind:
        comparable = [finding for finding in findings if not self._reruled(finding)]
        if not comparable:
            return Kind.RULES
        unseen = [
            new.could_not_see(finding, problem, before) or new.lacks_an_answer(finding, problem, before)
            for finding in comparable
        ]
        return Kind.UNMEASURED if any(unseen) else Kind.FIXED

    def _all_reruled(self, findings: list[Finding]) -> bool:
        return all(map(self._reruled, findings))

    def _reruled(self, finding: Finding) -> bool:
        before, after = self._runs
        if before.case_versions and after.case_versions:
            return before.case_versions.get(finding.testcase) != after.case_versions.get(finding.testcase)
        return before.rule_version != after.rule_version
