"""An entry of the fix list, in words. Its evidence comes from one of its domains."""

import re
import shlex

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue, Party
from healthcheck.model.finding import RANK, Finding, Level
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.report.causes import LAME, PRIVATE_NETWORK, Cause, Causes, Server, servers_in
from healthcheck.report.families import FAMILIES
from healthcheck.report.gist import gist
from healthcheck.report.questions import problems_of
from healthcheck.report.ranking import Entry, score

ROLES = {
    Party.SERVER: "runs the name servers",
    Party.ZONE: "hosts the zone",
    Party.PARENT: "is the parent zone: ask the registrar",
    Party.MAIL: "runs the mail servers",
    Party.WEB: "is the web server",
}
_PLACEHOLDER, _OPTION = re.compile(r"\{(domain|host|address)\}"), re.compile(r"^[-+@]")
_REMEDIES = {
    LAME: "Make the server answer with authority for these zones at all its addresses, "
    "or have it taken out of their delegations and NS records.",
    PRIVATE_NETWORK: "Nothing, if these zones are meant for this network alone. "
    "If not, give the name servers global addresses.",
}


class Evidence(Struct):
    level: Level
    testcase: str
    tag: str
    message: str


class Fix(Struct):
    id: str
    rank: int
    title: str
    operator: str
    party: Party
    level: Level  # the worst that it gives any domain
    levels: dict[Level, int]
    count: int  # of domains
    score: int
    servers: list[str]  # that are lame, or else that the evidence names
    example: str  # the domain that the evidence and the command are about
    evidence: list[Evidence]
    reproduce: str
    remedy: str
    cites: str
    first_seen: int

    @property
    def role(self) -> str:
        return ROLES[self.party]


def title_of(catalogue: Catalogue, kind: str, lame: list[str]) -> str:
    if kind == LAME:
        more = f", like {len(lame) - 1} more of its operator's" if len(lame) > 3 else ""
        if more or len(lame) == 1:
            return f"Name server {lame[0]} is lame{more}"
        return f"Name servers {', '.join(lame[:-1])} and {lame[-1]} are lame"
    if kind == PRIVATE_NETWORK:
        return "Served only inside the private network that the crawler was let into"
    if kind in FAMILIES:
        return FAMILIES[kind].title
    testcase, _, tag = kind.partition(".")
    return gist(catalogue, testcase, tag) or tag


def describe(
    catalogue: Catalogue, causes: Causes, entry: Entry, rank: int, counts: dict[Level, int], example: Result
) -> Fix:
    cause = entry.causes[0]
    problems = problems_of(example)
    found = causes.of(example, problems, causes.lame_servers(example, problems))
    # A newer Public Suffix List may name another operator than the one that was stored.
    present = [c for c in entry.causes if c in found] or [c for c in found if c.kind == cause.kind]
    caused = [finding for each in present for finding in found[each]]
    findings = [finding for finding in problems if finding in caused]
    # The first is the one to reproduce: the worst of those that name a server.
    findings.sort(key=lambda finding: (not servers_in(finding, example), -RANK[finding.level]))
    first = findings[0]
    # The remedy is that of the verdict on the whole zone, if there is one.
    verdict = max(findings, key=lambda finding: (RANK[finding.level], not servers_in(finding, example)))
    servers = _servers_of(present[0], findings, example)
    lame = [each.server for each in entry.causes if each.server]
    case, info = catalogue.cases.get(verdict.testcase), catalogue.tag(verdict.testcase, verdict.tag)
    has_address = any(server.address for server in servers)
    return Fix(
        id=cause.id,
        rank=rank,
        title=title_of(catalogue, cause.kind, [name for name in lame if operator_of(name) == cause.operator]),
        operator=cause.operator,
        party=cause.party,
        level=max(counts, key=RANK.__getitem__),
        levels=counts,
        count=sum(counts.values()),
        score=score(cause.kind, counts),
        servers=lame or list(dict.fromkeys(server.name for server in servers)),
        example=example.domain,
        evidence=[Evidence(f.level, f.testcase, f.tag, catalogue.sentence(f)) for f in findings],
        reproduce=reproduce(catalogue, first, example, servers[0] if servers else None),
        remedy=(has_address and _REMEDIES.get(cause.kind)) or (info.remedy if info else ""),
        cites=case.cites if case else "",
        first_seen=entry.first_seen,
    )


def _servers_of(cause: Cause, findings: list[Finding], result: Result) -> list[Server]:
    """Those that the findings name and that are this operator's."""
    named = [server for finding in findings for server in servers_in(finding, result)]
    if cause.server:
        return [server for server in named if server.name == cause.server]
    return [server for server in named if operator_of(server.name) == cause.operator] or named


def reproduce(catalogue: Catalogue, finding: Finding, result: Result, server: Server | None = None) -> str:
    """A shell line that shows the finding again, or "" if today's rules do not know its test case."""
    case, info = catalogue.cases.get(finding.testcase), catalogue.tag(finding.testcase, finding.tag)
    if case is None:
        return ""
    host, address = server or next(iter(servers_in(finding, result)), None) or ("", "")
    host, address = finding.args.get("host") or host, finding.args.get("ip") or address
    if not host and info and info.party not in (Party.MAIL, Party.WEB) and result.dns:
        host, address = next(((s.name, s.address) for s in result.dns.nameservers if s.address), ("", ""))
    host = host or result.domain
    values = {"domain": result.domain, "host": host, "address": address or host}
    return _PLACEHOLDER.sub(lambda match: _word(str(values[match[1]])), case.reproduce)


def _word(text: str) -> str:
    """Quoted for the shell. A first character that would make it an option gets the DNS's own escape."""
    return shlex.quote(_OPTION.sub(lambda match: f"\\{ord(match[0]):03}", text))
