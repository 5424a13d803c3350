from collections.abc import Iterable
from typing import NamedTuple

from healthcheck.engine.checks.causes.delegation import DELEGATION_DIFFERS, LARGE_REFERRAL, SERVER_ALIAS
from healthcheck.engine.checks.causes.servers import SERVER_NAME_UNKNOWN
from healthcheck.engine.checks.evidence import require_reply
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.hosts import MOST_NAMES, NsSet
from healthcheck.engine.dns.facts.lookups import lookup_each
from healthcheck.engine.dns.facts.parent import Parent, parent
from healthcheck.engine.dns.facts.servers import all_servers, apex, ask_addresses, own_servers
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.wire.labels import HEADER_SIZE, label_bytes
from healthcheck.engine.dns.wire.records import CNAME, A
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.names import ROOT, is_within, parent_of

TRACE_NS = "dig +trace {domain} NS"
PLAIN_UDP_SIZE = 512
LONGEST_QUESTION = 255 + 4
POINTER_SIZE = 2
RECORD_HEAD = POINTER_SIZE + 10


class D03(Tags):
    REFERRAL_SIZE_OK = info("The largest referral that is needed takes {size} bytes.")
    REFERRAL_SIZE_TOO_LARGE = warning(
        "A referral can need {size} bytes, more than the 512 of plain UDP.",
        title="A referral can exceed 512 bytes",
        cause=LARGE_REFERRAL,
    )


@check(
    "delegation03",
    D03,
    area="delegation",
    version=1,
    needs=[apex, parent, delegation],
    cites="RFC 1035 §4.2.1",
    reproduce=TRACE_NS,
)
def referral_size(name: str, above: Parent, delegated: NsSet) -> Observations:
    """A referral for the longest name in the domain fits in 512 bytes."""
    size = (
        HEADER_SIZE
        + LONGEST_QUESTION
        + RECORD_HEAD * len(delegated.hosts)
        + _compressed(delegated.hosts, name)
    )
    bailiwick = above.zone or parent_of(name)
    for ipv6, address_size in (False, 4), (True, 16):
        hosts = [host for host, address in delegated.whole().servers if is_ipv6(address) == ipv6]
        if hosts and all(is_within(host, bailiwick) for host in hosts):
            size += RECORD_HEAD + address_size
    yield (D03.REFERRAL_SIZE_TOO_LARGE if size > PLAIN_UDP_SIZE else D03.REFERRAL_SIZE_OK)(size=size)
    if not delegated.hosts:
        raise Inapplicable


def _compressed(names: Iterable[str], question: str) -> int:
    """The bytes that the names take in a packet which already holds the question's name."""
    size, written = 0, set[str]()
    for name in names:
        while name != ROOT and name not in written and not is_within(question, name):
            written.add(name)
            size += 1 + len(label_bytes(name.partition(".")[0]))
            name = parent_of(name)
        size += 1 if name == ROOT else POINTER_SIZE
    return size


class D05(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    UNEXPECTED_RCODE = warning(
        "{ns} answers {rcode} when asked for a name server's address.",
        title="A query for a name server's address gets an error",
        cause=SERVER_NAME_UNKNOWN,
    )
    NS_IS_CNAME = error(
        "The name server {nsname} is an alias.", title="A name server's name is an alias", cause=SERVER_ALIAS
    )
    NO_NS_CNAME = info("No name server is an alias.")


class NameLookups(NamedTuple):
    replies: list[Replies]  # about the names inside the domain
    aliases: set[str]


async def name_lookups(zone: Zone) -> NameLookups:
    known = (await zone.get(all_servers)).whole()
    if not known.hosts:
        raise Inapplicable
    inside = [name for name in known.hosts if is_within(name, zone.name)]
    found, elsewhere = NameLookups([], set()), set(list(known.hosts)[:MOST_NAMES]).difference(inside)
    for (name, rtype), replies in (await ask_addresses(zone, known.servers, inside)).items():
        if rtype is A:
            found.replies.append(replies)
            for reply in set(replies.values()):
                if reply.answer.of(CNAME, name):
                    found.aliases.add(name)
                elif reply.referral(name, zone.name):
                    elsewhere.add(name)
    found.aliases.update(
        [name for name, answer in (await lookup_each(zone, elsewhere, A)).items() if answer.aliases]
    )
    return found


@check(
    "delegation05",
    D05,
    area="delegation",
    version=1,
    needs=[name_lookups],
    hosting=True,
    cites="RFC 2181 §10.3",
    reproduce=TRACE_NS,
)
def no_aliases(found: NameLookups) -> Observations:
    """No NS record points to an alias."""
    for replies in found.replies:
        for server, reply in replies.items():
            if not reply.received:
                yield D05.NO_RESPONSE.at(server)
            elif reply.rcode != NOERROR:
                yield D05.UNEXPECTED_RCODE.at(server, rcode=reply.rcode_name)
    yield from (D05.NS_IS_CNAME(nsname=name) for name in sorted(found.aliases))
    if not found.aliases:
        for replies in found.replies:
            require_reply(replies)
        yield D05.NO_NS_CNAME()


class D07(Tags, cause=DELEGATION_DIFFERS):
    NAMES_MATCH = info("The parent and the zone list the same name servers: {names}.")
    EXTRA_NAME_PARENT = error(
        "The parent lists name servers that the zone does not: {extra}.",
        title="The parent lists name servers that the zone does not",
    )
    EXTRA_NAME_CHILD = notice(
        "The zone lists name servers that the parent does not: {extra}.",
        title="The zone lists name servers that the parent does not",
    )
    TOTAL_NAME_MISMATCH = error(
        "The parent lists {glue} and the zone {child}, with none in common.",
        title="The parent and the zone have no name server in common",
    )


@check(
    "delegation07",
    D07,
    area="delegation",
    version=1,
    needs=[delegation, own_servers],
    hosting=True,
    cites="RFC 1034 §4.2.2",
    reproduce=TRACE_NS,
)
def same_names(delegated: NsSet, own: NsSet) -> Observations:
    """The parent and the zone list the same name servers."""
    above, below = delegated.hosts.keys(), own.hosts.keys()
    if not above:
        raise Inapplicable
    if above - below:
        yield D07.EXTRA_NAME_PARENT(extra=above - below)
    if below - above:
        yield D07.EXTRA_NAME_CHILD(extra=below - above)
    if not above & below:
        yield D07.TOTAL_NAME_MISMATCH(glue=above, child=below or "none")
    elif above == below:
        yield D07.NAMES_MATCH(names=above)
