"""nameserver16 to nameserver18: the EDNS options in which a server tells of itself."""

from typing import NamedTuple

from healthcheck.engine.checks.causes.servers import REPORTED_ERROR, WRONG_COOKIES, WRONG_EDNS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, info, notice, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import nameservers
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.query import (
    CLIENT_COOKIE,
    COOKIE,
    EDNS0,
    NSID,
    WITH_COOKIE,
    WITH_NSID,
    Edns,
    with_option,
)
from healthcheck.engine.dns.wire.records import SOA
from healthcheck.engine.dns.wire.reply import NOERROR, Reply

EXTENDED_ERROR, BADCOOKIE = 15, 23
COOKIE_SIZES = range(16, 41)  # the client's 8 bytes and the server's
MOST_ERRORS, LONGEST_TEXT = 4, 255
DIG = "dig @{address} {domain} SOA +norecurse"

Groups = dict[Reply, list[Server]]


async def plain_replies(zone: Zone) -> Groups:
    """The replies with EDNS to a query without options. nameserver02 judges the servers that give none."""
    groups = by_reply(await zone.ask(await zone.get(nameservers), SOA, edns=EDNS0))
    return {reply: servers for reply, servers in groups.items() if reply.edns}


async def _ask_willing(zone: Zone, edns: Edns) -> Groups:
    plain = await zone.get(plain_replies)
    willing = [server for reply, servers in plain.items() if reply.authoritative for server in servers]
    return by_reply(await zone.ask(willing, SOA, edns=edns))


def _options(reply: Reply, code: int) -> list[bytes]:
    return reply.edns.option(code) if reply.edns else []


def _text(data: bytes) -> str:
    return data[:LONGEST_TEXT].decode(errors="backslashreplace").strip(" \0")


class N16(Tags, prefix="N16_", cause=WRONG_EDNS):
    HAS_NSID = info('These servers call themselves "{nsid}": {ns_list}.')
    NO_NSID_REVEALED = info("These servers give no identifier (NSID): {ns_list}.")
    NO_RESPONSE = warning(
        "These servers ignore a query that asks for their identifier (NSID): {ns_list}.",
        title="A name server ignores queries with NSID",
    )
    UNEXPECTED_RCODE = warning(
        "These servers answer {rcode} when asked for their identifier (NSID): {ns_list}.",
        title="A name server fails queries with NSID",
    )


async def nsid_replies(zone: Zone) -> Groups:
    return await _ask_willing(zone, WITH_NSID)


@check(
    "nameserver16",
    N16,
    area="nameserver",
    version=1,
    needs=[nsid_replies],
    cites="RFC 5001 §2",
    reproduce=f"{DIG} +nocookie +nsid",
)
def nsid(groups: Groups) -> Observations:
    """A name server answers a query that asks for its identifier, with or without one."""
    if not groups:
        raise Inapplicable
    for reply, servers in groups.items():
        if not reply.received:
            yield N16.NO_RESPONSE.among(servers)
        elif reply.rcode != NOERROR:
            yield N16.UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name)
        elif identifier := b"".join(_options(reply, NSID)):
            yield N16.HAS_NSID.among(servers, nsid=_text(identifier))
        else:
            yield N16.NO_NSID_REVEALED.among(servers)


class N17(Tags, prefix="N17_", cause=WRONG_COOKIES):
    COOKIE_SUPPORTED = info("These servers give a DNS cookie: {ns_list}.")
    COOKIE_ENFORCED = info("These servers demand their DNS cookie back, and accept it: {ns_list}.")
    NO_COOKIE = info("These servers give no DNS cookie: {ns_list}.")
    NO_RESPONSE = warning(
        "These servers ignore a query with a DNS cookie: {ns_list}.",
        title="A name server ignores queries with a cookie",
        cause=WRONG_EDNS,
    )
    UNEXPECTED_RCODE = warning(
        "These servers answer {rcode} to a query with a DNS cookie: {ns_list}.",
        title="A name server fails queries with a cookie",
        cause=WRONG_EDNS,
    )
    COOKIE_CLIENT_ONLY = warning(
        "These servers echo the client's cookie without adding their own: {ns_list}.",
        title="A name server only echoes the client's cookie",
    )
    COOKIE_MALFORMED = warning(
        "These servers give a cookie of the wrong size, or for another client: {ns_list}.",
        title="A name server's cookie is malformed",
    )
    COOKIE_SELF_REJECT = warning(
        "These servers twice reject the cookie that they have just given: {ns_list}.",
        title="A name server rejects its own cookie",
    )


class CookieReply(NamedTuple):
    servers: list[Server]
    reply: Reply  # the last
    demanded: bool


def _server_cookie(reply: Reply) -> bytes | None:
    cookie = next(iter(_options(reply, COOKIE)), b"")
    return cookie if len(cookie) in COOKIE_SIZES and cookie.startswith(CLIENT_COOKIE) else None


async def cookie_replies(zone: Zone) -> list[CookieReply]:
    """A server that demands its cookie gets it back, and once more if it has a new one (RFC 7873 §5.3)."""
    found, groups = [], list((await _ask_willing(zone, WITH_COOKIE)).items())
    for retries in range(3):
        asked = []
        for reply, servers in groups:
            if retries < 2 and reply.rcode == BADCOOKIE and (cookie := _server_cookie(reply)):
                asked.append(zone.ask(servers, SOA, edns=with_option(COOKIE, cookie)))
            else:
                found.append(CookieReply(servers, reply, demanded=retries > 0))
        groups = [group for replies in asked for group in by_reply(await replies).items()]
    return found


@check(
    "nameserver17",
    N17,
    area="nameserver",
    version=1,
    needs=[cookie_replies],
    cites="RFC 7873 §5.2, §5.3",
    reproduce=f"{DIG} +cookie",
)
def cookies(found: list[CookieReply]) -> Observations:
    """A name server passes over a DNS cookie, or adds a well-formed one and accepts it back."""
    if not found:
        raise Inapplicable
    for servers, reply, demanded in found:
        if reply.received and reply.rcode not in (NOERROR, BADCOOKIE):
            yield N17.UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name)
        else:
            yield _cookie_verdict(reply, demanded).among(servers)


def _cookie_verdict(reply: Reply, demanded: bool) -> Tag:
    if not reply.received:
        return N17.NO_RESPONSE
    if _server_cookie(reply):
        if reply.rcode == BADCOOKIE:
            return N17.COOKIE_SELF_REJECT
        return N17.COOKIE_ENFORCED if demanded else N17.COOKIE_SUPPORTED
    given = _options(reply, COOKIE)
    if given == [CLIENT_COOKIE]:
        return N17.COOKIE_CLIENT_ONLY
    return N17.COOKIE_MALFORMED if given or reply.rcode == BADCOOKIE else N17.NO_COOKIE


SAYS = 'Extended DNS Error {info_code} ({info_name}) with the text "{extra_text}": {ns_list}.'


class N18(Tags, prefix="N18_", cause=REPORTED_ERROR):
    NO_EXTENDED_ERROR = info("These servers report no Extended DNS Error: {ns_list}.")
    SERVER_ERROR_REPORTED = warning(
        f"These servers decline the zone, in {SAYS}", title="A name server says why it declines the zone"
    )
    FILTERED_RESPONSE = warning(
        f"These servers' answers are filtered, by {SAYS}", title="A name server's answers are filtered"
    )
    RESOLVER_BEHAVIOR_REPORTED = warning(
        f"These servers speak as resolvers do, in {SAYS}", title="A name server reports a resolver's error"
    )
    EXTENDED_ERROR_REPORTED = notice(
        f"These servers add {SAYS}", title="A name server adds an Extended DNS Error"
    )


ERROR_KINDS = {
    code: tag
    for tag, codes in [
        (N18.SERVER_ERROR_REPORTED, (18, 20, 21)),
        (N18.FILTERED_RESPONSE, (4, 15, 16, 17)),
        (N18.RESOLVER_BEHAVIOR_REPORTED, (1, 2, 3, *range(5, 14), 19, 22, 23, 25, 27, 29)),
    ]
    for code in codes
}


@check(
    "nameserver18",
    N18,
    area="nameserver",
    version=1,
    needs=[plain_replies],
    cites="RFC 8914 §4",
    reproduce=DIG,
)
def no_extended_errors(groups: Groups) -> Observations:
    """No name server reports an Extended DNS Error when it is asked for the zone's SOA."""
    if not groups:
        raise Inapplicable
    for reply, servers in groups.items():
        errors = [data for data in _options(reply, EXTENDED_ERROR) if len(data) >= 2]
        for data in errors[:MOST_ERRORS]:
            code = int.from_bytes(data[:2])
            tag = ERROR_KINDS.get(code, N18.EXTENDED_ERROR_REPORTED)
            yield tag.among(servers, info_code=code, info_name=_error_name(code), extra_text=_text(data[2:]))
        if not errors:
            yield N18.NO_EXTENDED_ERROR.among(servers)


def _error_name(code: int) -> str:
    from dns.edns import EDECode

    return next((known.name.replace("_", " ").lower() for known in EDECode if known == code), "unnamed")
