"""Causes that are one fault, because they concern the same hosts."""

import re

from healthcheck.engine.checks.causes import delegation, servers, web, zone
from healthcheck.model.cause import Cause
from healthcheck.model.finding import RANK, Finding
from healthcheck.model.reason import args_of
from healthcheck.model.result import Result

# Each kind, and the kinds that fixing it mends too if they concern no other hosts.
_COVERS = {
    delegation.SERVER_ALIAS: (delegation.GLUE_DIFFERS, servers.SERVER_NAME_UNKNOWN, zone.SOA_PRIMARY),
    delegation.DELEGATION_DIFFERS: (
        servers.LAME_SERVER,
        servers.SERVER_NAME_UNKNOWN,
        delegation.SERVER_WITHOUT_ADDRESS,
        delegation.GLUE_DIFFERS,
    ),
    web.NO_WEB_SERVER: (web.BROKEN_REDIRECT,),
}
COVERS = {kind.id: {other.id for other in others} for kind, others in _COVERS.items()}


def merged(causes: list[Cause], result: Result) -> list[Cause]:
    """The causes, less those that another covers. That one gains their findings and their level."""
    kept = list(causes)
    for cause in causes:
        if cause.id not in COVERS or cause not in kept:
            continue
        for other in [other for other in kept if other.id in COVERS[cause.id]]:
            if (hosts := _hosts_of(other, result)) and hosts <= _hosts_of(cause, result):
                kept.remove(other)
                cause.findings = list(dict.fromkeys(cause.findings + other.findings))
                cause.level = max(cause.level, other.level, key=RANK.__getitem__)
    return kept


def names_in(finding: Finding) -> list[str]:
    """The parts of a finding's arguments, which may be lists, servers, URLs or mail addresses."""
    values = [*finding.args.values(), *args_of(str(finding.args.get("reason", ""))).values()]
    return [part for value in values for part in re.split("[;/:@]", str(value))]


def _hosts_of(cause: Cause, result: Result) -> set[str]:
    """The hosts that a cause concerns: a redirect's target, its servers, or name servers that it names."""
    findings = cause.among(list(result.findings()))
    if cause.id == web.BROKEN_REDIRECT.id:
        return {str(finding.args["target"]).split("/")[2].partition(":")[0] for finding in findings}
    listed = {server.name for server in result.dns.nameservers} if result.dns else set()
    own = [finding for finding in findings if finding.testcase == findings[0].testcase]
    named = {name for finding in own for name in names_in(finding) if name in listed}
    return {host.partition(":")[0] for host in cause.hosts} or named
