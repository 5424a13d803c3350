"""From a result's findings to their causes, and to who must fix each.

Every finding of NOTICE or above belongs to the kind of cause that its tag declares. The kinds that explain
most go first, and take over the findings that follow from them. What is left of a kind becomes one cause for
each operator that has it. A takeover risk goes before all, so that no cause is left for a domain that nobody
holds. Nothing but the result is read, so stored results of any age can be given causes.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

from msgspec.structs import replace

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.engine.checks.causes.merging import merged, names_in
from healthcheck.engine.checks.causes.takeover import FOLLOW_BY_LABEL, FOLLOW_BY_NAME, TAKEOVER
from healthcheck.engine.checks.registry import all_cases
from healthcheck.engine.checks.tags import Tag
from healthcheck.model.cause import Cause, Party, servers_in, split_server
from healthcheck.model.dns import NameServer
from healthcheck.model.finding import RANK, Finding, Level
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.names import child_of, is_within, parent_of


@dataclass(slots=True, eq=False)
class _Problem:
    position: int
    finding: Finding
    tag: Tag
    party: Party
    servers: list[str]  # that it blames, and that no other kind has accounted for


def causes_of(result: Result) -> list[Cause]:
    """Worst first; among equals, what takes a service down comes first and mere advice last."""
    names = {s.address: s.name for s in result.dns.nameservers if s.address} if result.dns else {}
    problems = _problems_by_kind(result, names)
    takeover = [_takeover(problems, result)] if TAKEOVER in problems else []
    if takeover:
        result = _without_servers_under(takeover[0].unregistered, result)
        names = {
            address: name for address, name in names.items() if not _under(name, takeover[0].unregistered)
        }
    ranked = [((False, False, False, "", ""), cause) for cause in takeover]
    for kind in sorted(problems, key=lambda kind: (-len(kind.followers), kind.id)):
        own = problems.pop(kind)
        followers = sorted(kind.followers & problems.keys(), key=lambda kind: kind.id)
        if kind.party is Party.SERVER and own and not _servers_of(own):
            own[0].servers = _servers_of([problem for each in followers for problem in problems[each]])
        harm = getattr(result.impact, kind.stops, None) if kind.stops else None
        for (party, operator), group in _by_operator(own, result).items():
            group.sort(key=_evidence_order)
            servers = _servers_of(group)
            accounted = _unless_all_that_work(servers, result) if kind.explains_there else servers
            for follower in followers:
                if party in (Party.MAIL, Party.WEB) and servers:
                    group += _take_within(servers, problems[follower])
                elif follower in kind.followers_everywhere or (party is Party.SERVER and not servers):
                    group += problems[follower]
                    problems[follower] = []
                elif accounted:
                    group += _take_about(accounted, problems[follower], names)
            # What every server says alike is a fault of the zone or the parent, and of no server.
            if kind.advice or party is Party.PARENT or (party is Party.ZONE and _are_all(servers, result)):
                servers = []
            level = max((_level(problem, kind) for problem in group), key=RANK.__getitem__)
            positions = list(dict.fromkeys(problem.position for problem in group))
            cause = Cause(kind.id, level, party, operator, positions, servers)
            order = harm != "down", harm != "degraded", kind.advice, kind.id, operator
            ranked.append((order, cause))
    causes = merged([cause for _, cause in sorted(ranked, key=lambda pair: pair[0])], result)
    return sorted(causes, key=lambda cause: -RANK[cause.level])


def _takeover(problems: dict[Kind, list[_Problem]], result: Result) -> Cause:
    """Take the takeover risks from the problems, with what follows and every fault of their servers."""
    group = sorted(problems.pop(TAKEOVER), key=_evidence_order)
    domains = sorted({str(problem.finding.args["unregistered"]) for problem in group})
    at_risk = {str(problem.finding.args["name"]) for problem in group}

    def is_lost(name: str) -> bool:
        return name in at_risk or _under(name, domains)

    listed = {Party.SERVER: result.dns and result.dns.nameservers, Party.MAIL: result.mailservers}
    for kind, others in problems.items():
        labelled = any(child_of(result.domain, label) in at_risk for label in FOLLOW_BY_LABEL.get(kind, ()))
        for problem in list(others):
            if problem.party in listed and problem.servers:
                left = [server for server in problem.servers if not is_lost(split_server(server)[0])]
                follows, problem.servers = left != problem.servers, left
            elif servers := listed.get(problem.party):
                follows, left = all(is_lost(server.name) for server in servers), []
            else:
                named = kind in FOLLOW_BY_NAME and any(map(is_lost, names_in(problem.finding)))
                follows, left = labelled or named, []
            if follows:
                group.append(problem)
                if not left:
                    others.remove(problem)
    level = max((problem.finding.level for problem in group), key=RANK.__getitem__)
    positions = list(dict.fromkeys(problem.position for problem in group))
    operator = _operator(TAKEOVER.party, group[0].finding, result, [])
    return Cause(TAKEOVER.id, level, TAKEOVER.party, operator, positions, unregistered=domains)


def _under(name: str, domains: list[str]) -> bool:
    return any(is_within(name, domain) for domain in domains)


def _without_servers_under(domains: list[str], result: Result) -> Result:
    """So that no cause is addressed to one of these domains."""
    dns = result.dns and replace(
        result.dns, nameservers=[s for s in result.dns.nameservers if not _under(s.name, domains)]
    )
    mail = [server for server in result.mailservers or () if not _under(server.name, domains)]
    return replace(result, dns=dns, mailservers=mail)


@cache
def _tags() -> dict[tuple[str, str], Tag]:
    return {(case.id, tag.name): tag for case in all_cases() for tag in case.tags.all()}


@lru_cache(maxsize=10_000)
def _meaning(testcase: str, name: str) -> tuple[Tag, Kind]:
    """A tag that declares no kind, or that today's rules do not know, is a kind of its own."""
    tag = _tags().get((testcase, name)) or Tag(Level.NOTICE, "")
    return tag, tag.cause or Kind(f"{testcase}.{name}", tag.party or Party.ZONE, "", "", "")


def _problems_by_kind(result: Result, names: dict[str, str]) -> dict[Kind, list[_Problem]]:
    problems: dict[Kind, list[_Problem]] = {}
    least = RANK[Level.NOTICE]
    for position, finding in enumerate(result.findings()):
        if RANK[finding.level] >= least:
            tag, kind = _meaning(finding.testcase, finding.tag)
            party = tag.party or kind.party
            while kind.unless and kind.unless[0](result):
                kind = kind.unless[1]
                party = kind.party
            servers = servers_in(finding, names) if tag.blames else []
            problems.setdefault(kind, []).append(_Problem(position, finding, tag, party, servers))
    return problems


def _level(problem: _Problem, kind: Kind) -> Level:
    """Advice is a NOTICE, unless the settings gave the tag another level than its own."""
    level = problem.finding.level
    return Level.NOTICE if kind.advice and level == problem.tag.level else level


def _evidence_order(problem: _Problem) -> tuple[bool, bool, int, bool]:
    """The worst finding shows a fault best, but a server's fault needs one that names the server."""
    nameless = not problem.servers
    in_zone = problem.party in (Party.ZONE, Party.PARENT)
    return not problem.tag.blames, nameless and not in_zone, -RANK[problem.finding.level], nameless


def _servers_of(problems: list[_Problem]) -> list[str]:
    return sorted({server for problem in problems for server in problem.servers})


def _by_operator(problems: list[_Problem], result: Result) -> dict[tuple[Party, str], list[_Problem]]:
    """A finding about several operators' servers goes to each, as does one that sums up such findings."""
    groups: dict[tuple[Party, str], list[_Problem]] = {}
    summaries = []
    blamed = _servers_of(problems)
    for problem in problems:
        party = problem.party
        if not problem.servers:
            summaries.append(problem)
        elif party in (Party.SERVER, Party.MAIL):
            shares: dict[str, list[str]] = {}
            for server in problem.servers:
                shares.setdefault(operator_of(split_server(server)[0]), []).append(server)
            for operator, servers in shares.items():
                share = _Problem(problem.position, problem.finding, problem.tag, party, servers)
                groups.setdefault((party, operator), []).append(share)
        else:
            groups.setdefault((party, _operator(party, problem.finding, result, blamed)), []).append(problem)
    for problem in summaries:
        if not groups:
            party = problem.party
            groups[party, _operator(party, problem.finding, result, blamed)] = []
        for group in groups.values():
            group.append(problem)
    return groups


def _take_about(servers: list[str], problems: list[_Problem], names: dict[str, str]) -> list[_Problem]:
    """Take from the problems what concerns these servers, under whatever name they go."""
    faulty = {split_server(server)[1] or server for server in servers}
    taken = []
    for problem in list(problems):
        others = [s for s in problem.servers if (split_server(s)[1] or s) not in faulty]
        if len(others) < len(problem.servers):
            taken.append(problem)
            problem.servers = others
            if not others:
                problems.remove(problem)
    # What names no server sums up the rest, and follows once no other server is left to account for it.
    if (taken or faulty >= names.keys()) and not any(problem.servers for problem in problems):
        taken += problems
        problems.clear()
    return taken


def _unless_all_that_work(servers: list[str], result: Result) -> list[str]:
    """The servers, less those that work if no other does: nothing then shows that others would do better."""
    working = {server.address for server in _working(result)}
    if working <= {split_server(server)[1] for server in servers}:
        return [server for server in servers if split_server(server)[1] not in working]
    return servers


def _take_within(servers: list[str], problems: list[_Problem]) -> list[_Problem]:
    """Take the problems that concern no other hosts. One address may serve several, each in its own way."""
    taken = [p for p in problems if all(s in servers or split_server(s)[0] in servers for s in p.servers)]
    for problem in taken:
        problems.remove(problem)
    return taken


def _operator(party: Party, finding: Finding, result: Result, blamed: list[str]) -> str:
    if party is Party.PARENT:
        return (result.dns and result.dns.parent) or parent_of(result.domain)
    if party is Party.MAIL and result.mailservers:
        return operator_of(result.mailservers[0].name)
    if party is Party.WEB:
        return _web_operator(finding, result)
    # Whoever runs most of the name servers usually holds the zone, unless only others' copies are faulty.
    working = _working(result)
    faulty = [server for server in working if f"{server.name}/{server.address}" in blamed]
    listed = faulty or working or (result.dns.nameservers if result.dns else [])
    operators = sorted(operator_of(server.name) for server in listed)
    return max(operators, key=operators.count, default=result.domain)


def _web_operator(finding: Finding, result: Result) -> str:
    """The web server's network, or its address if no AS is known to announce that."""
    site = result.webinfo
    visit = site and (site.https or site.http)
    address = str(finding.args.get("ip") or (visit and visit.ip) or result.domain)
    placed = (place.asn[0] for place in result.geoip or () if place.address == address and place.asn)
    asn = (site and site.asn.get(address)) or next(placed, None)
    return operator_of(f"AS{asn}") if asn else address


def _working(result: Result) -> list[NameServer]:
    listed = result.dns.nameservers if result.dns else []
    return [server for server in listed if server.address and not server.lame and not server.silent]


def _are_all(servers: list[str], result: Result) -> bool:
    return {split_server(server)[0] for server in servers} >= {server.name for server in _working(result)}
