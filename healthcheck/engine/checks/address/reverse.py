from healthcheck.engine.checks.causes.servers import NO_REVERSE, OTHER_REVERSE
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observation, Observations, Tags, info, notice, warning
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.lookups import lookup_each
from healthcheck.engine.dns.facts.servers import nameservers, own_servers
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.resolve.resolver import Answer
from healthcheck.engine.dns.wire.records import PTR, Target
from healthcheck.engine.net.addresses import reverse_name

DIG_PTR = "dig -x {address}"

Pointers = dict[Server, Answer[Target]]


async def pointers(zone: Zone) -> Pointers:
    names = {server: reverse_name(server.address) for server in await zone.get(nameservers)}
    answers = await lookup_each(zone, names.values(), PTR)
    return {server: answers[name] for server, name in names.items() if name in answers}


async def all_have_pointers(zone: Zone) -> bool:
    return all(answer.records for answer in (await zone.get(pointers)).values())


class Missing(Tags, cause=NO_REVERSE):
    NAMESERVER_IP_WITHOUT_REVERSE = warning(
        "The address {ns_ip} of {nsname} has no reverse name.",
        title="A name server's address has no reverse name",
    )
    NO_RESPONSE_PTR_QUERY = warning(
        "The reverse lookup of {ns_ip} fails ({domain}).",
        "Ask the holder of the address to repair its reverse zone.",
        title="The reverse lookup of a name server's address fails",
    )


def _missing(tags: type[Missing], server: Server, answer: Answer[Target]) -> Observation:
    if answer.failed:
        return tags.NO_RESPONSE_PTR_QUERY.at(server, domain=reverse_name(server.address))
    return tags.NAMESERVER_IP_WITHOUT_REVERSE.at(server, nsname=server.name)


class Exists(Missing):
    NAMESERVERS_IP_WITH_REVERSE = info("Every name server address has a reverse name.")


@check(
    "address02",
    Exists,
    area="address",
    version=1,
    needs=[pointers],
    hosting=True,
    cites="RFC 1912 §2.1",
    reproduce=DIG_PTR,
)
def reverse_names_exist(found: Pointers) -> Observations:
    """Every name server address has a PTR record."""
    if not found:
        raise Inapplicable
    missing = [_missing(Exists, server, answer) for server, answer in found.items() if not answer.records]
    return missing or [Exists.NAMESERVERS_IP_WITH_REVERSE()]


class Matches(Missing):
    NAMESERVER_IP_PTR_MISMATCH = notice(
        "The address {ns_ip} of {nsname} has another name in reverse: {names}.",
        title="A name server's address has another name in reverse",
        cause=OTHER_REVERSE,
    )
    NAMESERVER_IP_PTR_MATCH = info("The reverse name of every address is its name server's.")


@check(
    "address03",
    Matches,
    area="address",
    version=1,
    needs=[own_servers, pointers],
    when=all_have_pointers,
    hosting=True,
    cites="RFC 1912 §2.1",
    reproduce=DIG_PTR,
)
def reverse_names_match(own: NsSet, found: Pointers) -> Observations:
    """The PTR record of every name server address names that server."""
    measured = {server: found[server] for server in own.servers if server in found}
    if not measured:
        raise Inapplicable
    # Of several names on one address, it is enough that one matches.
    matched = {
        server[1] for server, answer in measured.items() for ptr in answer.records if ptr.target == server[0]
    }
    faults = [
        Matches.NAMESERVER_IP_PTR_MISMATCH.at(
            server, nsname=server.name, names=[ptr.target for ptr in answer.records]
        )
        if answer.records
        else _missing(Matches, server, answer)
        for server, answer in measured.items()
        if server.address not in matched
    ]
    return faults or [Matches.NAMESERVER_IP_PTR_MATCH()]
