"""What makes an entry of the fix list, and what it weighs."""

import functools
from collections.abc import Iterator

from msgspec import structs

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import LAME_SERVER, SERVER_OUTAGES, Cause, servers_in, split_server
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result

LEVELS = (Level.NOTICE, Level.WARNING, Level.ERROR, Level.CRITICAL)


def server_names(result: Result) -> dict[str, str]:
    """The name of each name server's address."""
    return {
        each.address: each.name for each in (result.dns.nameservers if result.dns else ()) if each.address
    }


def servers_named(finding: Finding, result: Result) -> list[str]:
    return servers_in(finding, server_names(result))


def out_of_service(cause: Cause) -> list[str]:
    """The names of the servers, if the cause is their outage."""
    return cause.hosts if cause.id in SERVER_OUTAGES else []


def by_server(result: Result, kind: str | None = None) -> Iterator[tuple[str, Cause]]:
    """The result's causes, or those of a kind.

    An outage of name servers comes once for each, with its name and its findings.
    """
    for cause in result.causes or ():
        if kind and cause.id != kind:
            continue
        if cause.id not in SERVER_OUTAGES or not cause.servers:
            yield "", cause
            continue
        findings, names = list(result.findings()), server_names(result)
        named = {position: servers_in(findings[position], names) for position in cause.findings}
        for host in cause.hosts:
            own = [server for server in cause.servers if split_server(server)[0] == host]
            others = set(cause.servers).difference(own)
            positions = [n for n, servers in named.items() if not servers or not others.issuperset(servers)]
            yield host, structs.replace(cause, servers=own, findings=positions)


def fix_id(cause: Cause, server: str = "") -> str:
    """The id of its entry in the fix list, which is the same in every run. `server` is out of service."""
    if not server:
        return f"{cause.id}@{cause.operator}"
    return f"{'lame' if cause.id == LAME_SERVER else cause.id}:{server}@{cause.operator}"


def current_id(id: str, catalogue: Catalogue) -> str:
    """The id of an entry that was named for a tag, which has a kind of cause by now."""
    cause_id, _, operator = id.rpartition("@")
    testcase, _, tag = cause_id.rpartition(".")
    info = catalogue.tag(testcase, tag)
    return f"{info.cause.id}@{operator}" if info and info.cause else id


@functools.cache
def weight(cause_id: str, advice: bool, level: Level) -> int:
    """Each level weighs ten times the one below. An outage counts one level up, and mere advice nothing."""
    weights = (10, 100, 1000, 1000) if cause_id in SERVER_OUTAGES else (0 if advice else 1, 10, 100, 1000)
    return weights[LEVELS.index(level)]
