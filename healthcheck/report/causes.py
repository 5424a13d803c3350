"""From a domain's findings to their causes, and to who can mend each."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from healthcheck.model.catalogue import Catalogue, Party
from healthcheck.model.finding import Finding
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Result
from healthcheck.names import parent_of
from healthcheck.report.families import FAMILIES

LAME, PRIVATE_NETWORK = "lame", "private-network"

# A server that a tag of the first kind names is lame, and its findings of the second kind follow from that.
_PROVES_LAME = re.compile(
    r"B02_(NS_.*|UNEXPECTED_RCODE)|CN01_(NO_RESPONSE|.*SOA_[A-Z_]+)_UDP|CAN_NOT_BE_RESOLVED"
)
_FOLLOWS_FROM_LAME = re.compile(
    r"^(B02|CN0[12])_(?!IPV)|NO_RESPONSE|NO_ANSWER|RCODE|NO[NT]_AUTH|NS_ERROR|MISSING_SOA|SOA_NOT_EXISTS"
    r"|NO_SOA|UPWARD_REFERRAL|ERROR_ON_VERSION_QUERY|CANNOT_CONTINUE|CAN_NOT_BE_RESOLVED"
)


class Server(NamedTuple):
    name: str
    address: str  # empty if it has none


class Cause(Struct, frozen=True, order=True, array_like=True, gc=False):
    kind: str  # LAME, PRIVATE_NETWORK, a family, or "testcase.TAG"
    operator: str
    party: Party
    server: str = ""  # the name of a lame server

    @property
    def id(self) -> str:
        """The same in every run."""
        return f"{self.kind}:{self.server}@{self.operator}" if self.server else f"{self.kind}@{self.operator}"


class _Rule(NamedTuple):
    kind: str
    party: Party
    proves_lame: bool
    follows_from_lame: bool


@functools.lru_cache(maxsize=10_000)
def _parse(text: str, by_address: bool) -> tuple[Server, ...]:
    entries = text.split(";")
    if by_address:
        return tuple(Server("", entry) for entry in entries)
    halves = (entry.rpartition("/") for entry in entries)
    return tuple(Server(name, address) if name else Server(address, "") for name, _, address in halves)


def servers_in(finding: Finding, result: Result) -> tuple[Server, ...]:
    """The name servers that a finding is about."""
    args = finding.args
    if text := args.get("ns_list") or args.get("ns"):
        return _parse(str(text), False)
    if text := args.get("ns_ip_list") or args.get("ns_ip"):
        names = {server.address: server.name for server in result.dns.nameservers} if result.dns else {}
        return tuple(
            Server(names.get(address) or args.get("nsname") or address, address)
            for _, address in _parse(str(text), True)
        )
    text = args.get("nsname_list") or args.get("nsname")
    return _parse(str(text), False) if text else ()


def _among(servers: Iterable[Server], others: Iterable[Server]) -> set[Server]:
    """Those of the servers that are one of the others, under whatever name."""
    known = {address or name for name, address in others}
    return {server for server in servers if (server.address or server.name) in known}


def _dns_operator(result: Result) -> str:
    """Whoever runs most of the name servers, who usually holds the zone too."""
    operators = sorted([operator_of(server.name) for server in result.dns.nameservers]) if result.dns else []
    if not operators:
        return result.domain
    return operators[0] if operators[0] == operators[-1] else max(operators, key=operators.count)


class Causes:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._rule = functools.lru_cache(maxsize=10_000)(self._make_rule)

    def _make_rule(self, testcase: str, tag: str) -> _Rule:
        info = self._catalogue.tag(testcase, tag)
        kind, party = f"{testcase}.{tag}", info.party if info else Party.ZONE
        for name, family in FAMILIES.items():
            if re.fullmatch(family.tags, tag):
                kind, party = name, family.party
        return _Rule(kind, party, bool(_PROVES_LAME.fullmatch(tag)), bool(_FOLLOWS_FROM_LAME.search(tag)))

    def lame_servers(self, result: Result, problems: list[Finding]) -> set[Server]:
        return {
            server
            for finding in problems
            if self._rule(finding.testcase, finding.tag).proves_lame
            for server in servers_in(finding, result)
        }

    def of(self, result: Result, problems: list[Finding], lame: set[Server]) -> dict[Cause, list[Finding]]:
        """A finding that names the servers of several operators has a cause at each."""
        causes = defaultdict(list)
        dns_operator = _dns_operator(result)
        for finding in problems:
            kind, party, _, follows_from_lame = self._rule(finding.testcase, finding.tag)
            servers = servers_in(finding, result) if party is Party.SERVER or follows_from_lame else ()
            if lame and follows_from_lame:
                blamed = lame if kind == "no-delegation" else _among(lame, servers)
                for name in {server.name for server in blamed}:
                    causes[Cause(LAME, operator_of(name), Party.SERVER, name)].append(finding)
                servers = tuple(set(servers) - _among(servers, blamed))
                if blamed and not servers:
                    continue
            if kind == "local-address" and _is_private_network(result, problems):
                kind = PRIVATE_NETWORK
            if party is Party.SERVER and servers:
                for operator in {operator_of(server.name) for server in servers}:
                    causes[Cause(kind, operator, party)].append(finding)
            else:
                causes[Cause(kind, _operator(party, finding, result) or dns_operator, party)].append(finding)
        return causes


def _operator(party: Party, finding: Finding, result: Result) -> str | None:
    if party is Party.PARENT:
        return (result.dns and result.dns.parent) or parent_of(result.domain)
    if party is Party.MAIL:
        host = finding.args.get("host") or (result.mailservers and result.mailservers[0].name)
        return operator_of(str(host)) if host else None
    if party is Party.WEB:
        visit = result.webinfo and (result.webinfo.https or result.webinfo.http)
        return str(finding.args.get("ip") or (visit and visit.ip) or result.domain)
    return None


def _is_private_network(result: Result, problems: list[Finding]) -> bool:
    """The zone answered at local addresses alone, so the crawler was let into that network on purpose."""
    served = result.dns is not None and result.dns.status == "served"
    return served and any(finding.tag == "A01_NO_GLOBALLY_REACHABLE_ADDR" for finding in problems)
