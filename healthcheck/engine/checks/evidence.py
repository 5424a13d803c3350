"""A test case that had nothing to judge has not passed, nor one that a working server left unanswered."""

from asyncio import Future
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from healthcheck import doubt
from healthcheck.engine.checks.registry import Case, Inapplicable
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.dnssec.replies import apex_denials, ds_set
from healthcheck.engine.dns.facts.own_resolver import own_resolver
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.servers import all_servers, fallen_silent, fully_probed, soa_replies
from healthcheck.engine.dns.facts.status import status
from healthcheck.engine.dns.facts.zone import Fact, PendingReplies, Replies, Server, Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.finding import Finding, Level
from healthcheck.model.reason import DnsReason
from healthcheck.model.result import Result

FINDING_SERVERS = parent, ds_set, delegation, own_resolver, status, all_servers  # any one reply will do
SPARING_QUERIES = fully_probed, apex_denials  # if they fail, the question itself is asked


def require_reply(replies: Replies) -> None:
    for reply in replies.values():
        if reply.received:
            return
    raise Inapplicable


async def withhold_passes(
    zone: Zone, cases: Sequence[Case], findings: list[Finding], result: Result
) -> list[Finding]:
    """Mark as not measured the cases that pass only for want of a reply, and give the findings that stand.

    A server is blamed for ignoring one kind of query only if it still answers a plain one afterwards.
    """
    work, plain = doubt.running.get(), zone.facts.get(soa_replies)
    if (work and doubt.Doubt.SILENCE not in work.doubts()) or not _succeeded(plain):
        return findings
    up = {server for server, reply in (await zone.get(soa_replies)).items() if reply.received}
    with doubt.within(None):
        known: dict[Fact[Any], set[Server]] = {}
        ignored = {
            case.id: up & await _silent_behind(zone, [*case.needs, *filter(None, [case.when])], known)
            for case in cases
        }
        gone = await fallen_silent(zone, set().union(*ignored.values()))
    faulted = {finding.testcase for finding in findings if finding.level.rank >= Level.NOTICE.rank}
    unmeasured = {case for listed in result.unmeasured.values() for case in listed}
    for case, servers in ignored.items():
        if case not in unmeasured and (servers & gone or (servers and case not in faulted)):
            result.unmeasured.setdefault(
                DnsReason.FELL_SILENT if servers & gone else DnsReason.IGNORED, []
            ).append(case)
            result.inapplicable = [other for other in result.inapplicable if other != case]
    return [finding for finding in findings if not ignored[finding.testcase] & gone]


def _succeeded(future: Future[Any] | None) -> bool:
    return future is not None and future.done() and not future.exception()


async def _silent_behind(
    zone: Zone, facts: list[Fact[Any]], known: dict[Fact[Any], set[Server]]
) -> set[Server]:
    """The servers that ignored a query of these facts, or of those that they build on."""
    for fact in facts:
        if fact not in known:
            known[fact] = set()
            if fact not in FINDING_SERVERS + SPARING_QUERIES and _succeeded(zone.facts.get(fact)):
                trace = _Trace(zone)
                with suppress(NotMeasured):
                    await fact(cast(Zone, trace))
                    for asked in trace.asked:
                        known[fact] |= {s for s, reply in (await asked).items() if not reply.received}
                known[fact] |= await _silent_behind(zone, trace.facts, known)
    return set().union(*(known[fact] for fact in facts))


class _Trace:
    """Stands in for the zone while a finished fact runs again, and notes what it uses.

    Nothing is sent twice, and domains whose servers all answer pay nothing for the bookkeeping.
    """

    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self.facts: list[Fact[Any]] = []
        self.asked: list[PendingReplies] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._zone, name)

    def get(self, fact: Fact[Any]) -> Future[Any]:
        self.facts.append(fact)
        return self._zone.get(fact)

    def ask(self, *arguments: Any, tcp: bool = False, **options: Any) -> PendingReplies:
        asked = self._zone.ask(*arguments, tcp=tcp, **options)
        if not tcp:  # a server may be down on TCP alone, and hanging up declines a transfer
            self.asked.append(asked)
        return asked
