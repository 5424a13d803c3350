"""How the servers take upper and lower case in a question."""

from typing import NamedTuple

from msgspec.structs import replace

from healthcheck.engine.checks.causes.servers import LETTER_CASE
from healthcheck.engine.checks.evidence import require_reply
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import fully_probed, nameservers
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.labels import encode_name
from healthcheck.engine.dns.wire.records import SOA, Record, Soa
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.names import MAX_NAME, child_of

DIG = "dig @{address} wWw.{domain} SOA +norecurse +noedns"


class Spelling(NamedTuple):
    name: str
    replies: Replies


class Spellings(NamedTuple):
    first: Spelling
    second: Spelling
    passed: list[Server]  # all servers, if their replies to the probes spared them these questions


async def spellings(zone: Zone) -> Spellings:
    """The replies to one name in two opposite mixes of case."""
    servers, www = await zone.get(nameservers), child_of(zone.name, "www")
    first = (www if len(www) <= MAX_NAME else zone.name).title()
    second = first.swapcase()
    probed = await zone.get(fully_probed) if zone.name.title() != zone.name else set()
    passed = [server for server in servers if server.address in probed]
    if servers and len(passed) == len(servers):
        return Spellings(Spelling(first, {}), Spelling(second, {}), passed)
    asked = zone.ask(servers, SOA, first), zone.ask(servers, SOA, second)
    return Spellings(Spelling(first, await asked[0]), Spelling(second, await asked[1]), [])


class Echo(Tags):
    QNAME_CASE_SENSITIVE = info("{ns} keeps the case of the question {domain}.")
    QNAME_CASE_INSENSITIVE = warning(
        "{ns} changes the case of the question {domain}.",
        title="A name server changes the case of the question",
        cause=LETTER_CASE,
    )


@check(
    "nameserver08",
    Echo,
    area="nameserver",
    version=1,
    needs=[spellings],
    cites="RFC 4343 §4.1",
    reproduce=DIG,
)
def case_preserved(both: Spellings) -> Observations:
    """Every name server repeats the question in the case in which it was asked."""
    name, replies = both.first
    if both.passed:
        yield Echo.QNAME_CASE_SENSITIVE.among(both.passed, domain=name)
        return
    for reply, servers in by_reply(replies).items():
        if reply.question:
            kept = reply.question.startswith(encode_name(name))
            yield (Echo.QNAME_CASE_SENSITIVE if kept else Echo.QNAME_CASE_INSENSITIVE).among(
                servers, domain=name
            )
    require_reply(replies)


class Alike(Tags, cause=LETTER_CASE):
    CASE_QUERY_SAME_ANSWER = debug("{ns} gives the same records for {query1} and {query2}.")
    CASE_QUERY_SAME_RC = debug("{ns} gives {rcode} for both {query1} and {query2}.")
    CASE_QUERY_DIFFERENT_ANSWER = warning(
        "{ns} gives other records when the case differs ({query1} and {query2}).",
        title="A name server's records depend on the question's case",
    )
    CASE_QUERY_DIFFERENT_RC = warning(
        "{ns} gives another code when the case differs ({rcode1} for {query1}, {rcode2} for {query2}).",
        title="A name server's response code depends on the question's case",
    )
    CASE_QUERY_NO_ANSWER = warning(
        "{ns} answers a name in one case, but not in another ({domain}).",
        title="A name server answers a name in one case only",
    )
    CASE_QUERIES_RESULTS_OK = info("The case of {domain} makes no difference to any server.")
    CASE_QUERIES_RESULTS_DIFFER = error(
        "The reply depends on the case of the question {domain}.",
        title="Replies depend on the question's case",
    )


def _lasting_part(reply: Reply) -> set[Record]:
    """Order, TTLs and serials may change from one query to the next."""
    return {replace(r, ttl=0, serial=0) if isinstance(r, Soa) else replace(r, ttl=0) for r in reply.answer}


@check(
    "nameserver09", Alike, area="nameserver", version=1, needs=[spellings], cites="RFC 4343 §3", reproduce=DIG
)
def case_ignored(both: Spellings) -> Observations:
    """Every name server gives the same answer, whatever the case of the question."""
    first, second, passed = both
    pairs: dict[tuple[Reply, Reply], list[Server]] = {}
    for server, reply in first.replies.items():
        if server in second.replies:
            pairs.setdefault((reply, second.replies[server]), []).append(server)
    names, faults = {"query1": first.name, "query2": second.name}, []
    for (one, other), servers in pairs.items():
        if one.received != other.received:
            faults.append(
                Alike.CASE_QUERY_NO_ANSWER.among(servers, domain=(second if one.received else first).name)
            )
        elif one.rcode != other.rcode:
            rcodes = {"rcode1": one.rcode_name, "rcode2": other.rcode_name}
            faults.append(Alike.CASE_QUERY_DIFFERENT_RC.among(servers, **names, **rcodes))
        elif one.answer != other.answer and _lasting_part(one) != _lasting_part(other):
            faults.append(Alike.CASE_QUERY_DIFFERENT_ANSWER.among(servers, **names))
        elif one.answer:
            yield Alike.CASE_QUERY_SAME_ANSWER.among(servers, **names)
        elif one.received:
            yield Alike.CASE_QUERY_SAME_RC.among(servers, **names, rcode=one.rcode_name)
    if not (faults or passed):
        require_reply(first.replies)
    yield from faults
    yield (Alike.CASE_QUERIES_RESULTS_DIFFER if faults else Alike.CASE_QUERIES_RESULTS_OK)(
        domain=first.name.lower()
    )
