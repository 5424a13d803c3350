"""What a server does whichever domain it is asked about. Each address is asked once for all its domains."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from healthcheck.engine.checks.causes.servers import (
    OPEN_RECURSION,
    UPWARD_REFERRAL,
    VERSION_REVEALED,
    WRONG_CHAOS,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.servers import apex, soa_replies
from healthcheck.engine.dns.facts.zone import Load, Replies, Server, Zone
from healthcheck.engine.dns.resolve.resolver import FAILURE_TTL, LONGEST_TTL
from healthcheck.engine.dns.wire.records import CHAOS, IN, NS, TXT, A
from healthcheck.engine.dns.wire.reply import NXDOMAIN, REFUSED, SERVFAIL, Reply
from healthcheck.names import ROOT

# They break the rules for international names, so nobody is expected to create them.
NONEXISTENT_NAMES = [f"xn--nameservertest.{domain}" for domain in ("iis.se", "icann.org", "ripe.net")]
VERSION_NAMES = ["version.bind", "version.server"]
MOST_VERSIONS, LONGEST_VERSION = 8, 255

T = TypeVar("T")


async def _probe(
    root: Zone, address: str, names: Iterable[str], rtype: int, rclass: int = IN, recurse: bool = False
) -> tuple[list[Reply], float]:
    """A reply for each name, and the seconds for which they can be relied on."""
    server = Server("", address)
    asked = [root.ask([server], rtype, name, rclass=rclass, recurse=recurse) for name in names]
    replies = [(await question)[server] for question in asked]
    return replies, LONGEST_TTL if all(reply.received for reply in replies) else FAILURE_TTL


async def _by_habit(zone: Zone, load: Load[str, T]) -> dict[T, list[Server]]:
    """The servers that are alive, grouped by what `load` finds out about their addresses."""
    alive = [server for server, reply in (await zone.get(soa_replies)).items() if reply.received]
    habits = await zone.share_each(load, [server.address for server in alive])
    groups: dict[T, list[Server]] = {}
    for server in alive:
        if server.address in habits:
            groups.setdefault(habits[server.address], []).append(server)
    return groups


class Recursion(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_RECURSOR = info("These servers do not offer recursion: {ns_list}.")
    IS_A_RECURSOR = error(
        "These servers offer recursion to anyone: {ns_list}.",
        title="A name server offers recursion to anyone",
        cause=OPEN_RECURSION,
    )


async def _recursion(root: Zone, address: str) -> tuple[Tag, float]:
    replies, seconds = await _probe(root, address, NONEXISTENT_NAMES, A, recurse=True)
    # A server that refuses has not recursed, nor one that claims the name for its own.
    passed_on = [reply for reply in replies if not reply.aa and reply.rcode != REFUSED]
    if any(reply.ra for reply in passed_on) or sum(r.rcode == NXDOMAIN for r in passed_on) == len(replies):
        return Recursion.IS_A_RECURSOR, seconds
    return Recursion.NO_RECURSOR if all(
        reply.received for reply in replies
    ) else Recursion.NO_RESPONSE, seconds


async def recursion(zone: Zone) -> dict[Tag, list[Server]]:
    return await _by_habit(zone, _recursion)


@check(
    "nameserver01",
    Recursion,
    area="nameserver",
    version=1,
    needs=[recursion, soa_replies],
    hosting=True,
    cites="RFC 5358 §4",
    reproduce=f"dig @{{address}} {NONEXISTENT_NAMES[0]} A +noidnin +noidnout",
)
def no_recursion(verdicts: dict[Tag, list[Server]], soas: Replies) -> Observations:
    """No name server is an open resolver."""
    for verdict, servers in verdicts.items():
        yield verdict.among(servers)
    for server, reply in soas.items():
        if not reply.received:
            yield Recursion.NO_RESPONSE.at(server)
    if not verdicts:
        raise Inapplicable


class Upward(Tags):
    UPWARD_REFERRAL_IRRELEVANT = info("The root has nothing above it to refer to.")
    NO_UPWARD_REFERRAL = info("No server refers upward to the root.")
    UPWARD_REFERRAL = warning(
        "These servers refer to the root, which attackers can use to amplify traffic: {ns_list}.",
        title="A name server refers upward to the root",
        cause=UPWARD_REFERRAL,
    )


async def _refers_upward(root: Zone, address: str) -> tuple[bool, float]:
    """The specification counts any authority record, but a lone SOA refers to nobody."""
    [reply], seconds = await _probe(root, address, [ROOT], NS)
    return bool(reply.authority.of(NS)), seconds


async def upward_referrers(zone: Zone) -> list[Server]:
    if zone.name == ROOT:
        return []
    if not (groups := await _by_habit(zone, _refers_upward)):
        raise Inapplicable
    return groups.get(True, [])


@check(
    "nameserver07",
    Upward,
    area="nameserver",
    version=1,
    needs=[apex, upward_referrers],
    hosting=True,
    cites="RFC 9499 §4, RFC 5358 §3",
    reproduce="dig @{address} . NS +norecurse +noedns",
)
def no_upward_referral(name: str, referrers: list[Server]) -> Observations:
    """No name server refers to the root when it is asked about a zone that it does not serve."""
    if name == ROOT:
        yield Upward.UPWARD_REFERRAL_IRRELEVANT()
        raise Inapplicable
    yield Upward.UPWARD_REFERRAL.among(referrers) if referrers else Upward.NO_UPWARD_REFERRAL()


class N15(Tags, prefix="N15_", cause=WRONG_CHAOS):
    NO_VERSION_REVEALED = info("These servers do not reveal their software version: {ns_list}.")
    SOFTWARE_VERSION = notice(
        'These servers reveal their software ({query_name} is "{string}"): {ns_list}.',
        title="A name server reveals its software version",
        cause=VERSION_REVEALED,
        command="dig @{address} {query_name} CH TXT +norecurse +noedns",
    )
    ERROR_ON_VERSION_QUERY = notice(
        "These servers fail or stay silent when asked for their version ({query_name}): {ns_list}.",
        title="A name server fails when asked for its version",
    )
    WRONG_CLASS = warning(
        "These servers answer a query of class CHAOS with another class: {ns_list}.",
        title="A query of class CHAOS is answered in another class",
    )


class Version(NamedTuple):
    texts: tuple[tuple[str, str], ...]  # the name asked for, and what it gave
    failed: tuple[str, ...]
    wrong_class: bool


async def _version(root: Zone, address: str) -> tuple[Version, float]:
    replies, seconds = await _probe(root, address, VERSION_NAMES, TXT, rclass=CHAOS)
    named = zip(VERSION_NAMES, replies, strict=True)
    answers = {name: reply.answer for name, reply in named if reply.received and reply.rcode != SERVFAIL}
    records = [record for name, answer in answers.items() for record in answer.of(TXT, name)[:MOST_VERSIONS]]
    texts = [
        (record.name, text[:LONGEST_VERSION]) for record in records if (text := record.text.strip(" \t"))
    ]
    failed = [name for name in VERSION_NAMES if name not in answers]
    return Version(tuple(texts), tuple(failed), any(record.rclass != CHAOS for record in records)), seconds


async def versions(zone: Zone) -> dict[Version, list[Server]]:
    return await _by_habit(zone, _version)


@check(
    "nameserver15",
    N15,
    area="nameserver",
    version=1,
    needs=[versions],
    hosting=True,
    cites="RFC 4892 §2",
    reproduce="dig @{address} version.bind CH TXT +norecurse +noedns",
)
def version_hidden(found: dict[Version, list[Server]]) -> Observations:
    """No name server reveals its software version."""
    if not found:
        raise Inapplicable
    for version, servers in found.items():
        for name, text in version.texts:
            yield N15.SOFTWARE_VERSION.among(servers, query_name=name, string=text)
        for name in version.failed:
            yield N15.ERROR_ON_VERSION_QUERY.among(servers, query_name=name)
        if not version.texts:
            yield N15.NO_VERSION_REVEALED.among(servers)
        if version.wrong_class:
            yield N15.WRONG_CLASS.among(servers)
