"""Reasons: why something was not measured, is invalid or failed.

A reason is stored as a stable code, followed by its arguments as a URL's query if it has any, such as
`out-of-time?seconds=60`. Logic compares codes, and `in_words` makes the sentence for display.
"""

from enum import StrEnum
from itertools import product
from string import Formatter
from typing import Self
from urllib.parse import parse_qsl, urlencode

_DECLARED: dict[str, "Reason"] = {}
_FORMAT_1: dict[str, str] = {}


class Reason(StrEnum):
    """A table of reasons. Each has its code and its words, and general words if those have {arguments}.

    An argument called `reason` is itself a reason.
    """

    words: str
    general: str
    fields: set[str]

    def __new__(cls, code: str, words: str = "", general: str = "") -> Self:
        if code in _DECLARED:
            raise ValueError(f"the reason {code} is declared twice")
        member = str.__new__(cls, code)
        member._value_, member.words = code, words
        member.fields = {field for _, field, _, _ in Formatter().parse(words) if field}
        member.general = general or (code.replace("-", " ") if member.fields else words)
        _DECLARED[code] = member
        return member

    def __call__(self, **args: object) -> str:
        """The reason with its arguments."""
        if args.keys() != self.fields:
            raise TypeError(f"the reason {self} takes {sorted(self.fields)}, not {sorted(args)}")
        return with_args(self.value, {name: str(value) for name, value in args.items()})


def with_args(code: str, args: dict[str, str]) -> str:
    return f"{code}?{urlencode(args, errors='replace')}" if args else code


def _coded(reason: str) -> str:
    """The reason for words of format 1 that logic must recognise. An opt-out's private text is dropped."""
    return HostReason.OPTED_OUT.value if reason.startswith("opted out: ") else _FORMAT_1.get(reason, reason)


def code_of(reason: str) -> str:
    """The reason without its arguments. An older result's words are left whole, unless they are known."""
    code = _coded(reason).partition("?")[0]
    return code if code in _DECLARED else reason


def args_of(reason: str) -> dict[str, str]:
    reason = _coded(reason)
    return dict(parse_qsl(reason[len(code_of(reason)) + 1 :], keep_blank_values=True))


def in_words(reason: str) -> str:
    """The reason as plain text, which may hold anything that a server sent."""
    if (declared := _DECLARED.get(code_of(reason))) is None:
        return reason
    args = args_of(reason)
    if not args.keys() >= declared.fields:
        return declared.general
    if "reason" in args:
        args["reason"] = in_words(args["reason"])
    return declared.words.format_map(args)


def family_of(reason: str) -> str | None:
    """The address family, IPv4 or IPv6, if the reason is that this host cannot use one."""
    of_code: dict[str, str] = {HostReason.NO_IPV4: "IPv4", HostReason.NO_IPV6: "IPv6"}
    return of_code.get(code_of(reason)) or args_of(reason).get("family")


class HostReason(Reason):
    """What this host, its network or its settings kept us from measuring."""

    NOT_ALLOWED = "address-not-allowed", "the address is outside the allowed networks"
    OPTED_OUT = "opted-out", "opted out: {level}", "opted out"
    SWITCHED_OFF = "switched-off", "switched off in the settings"
    INTERNAL_ERROR = "internal-error", "internal error: {error}"
    TOO_BUSY = "too-busy", "this process was too busy to wait for the server"
    FROZEN = (
        "process-frozen",
        "this process was frozen, or its clock stepped, for {seconds} seconds",
        "this process was frozen, or its clock stepped",
    )
    CLOCK_AHEAD = (
        "clock-ahead",
        "this host's clock says {date}, by which even the root's signatures have expired",
        "this host's clock is ahead",
    )
    CLOCK_BEHIND = (
        "clock-behind",
        "this host's clock says {date}, by which even the root's signatures are not yet valid",
        "this host's clock is behind",
    )

    NO_IPV4 = "no-ipv4", "this host cannot reach the internet over IPv4"
    NO_IPV6 = "no-ipv6", "this host cannot reach the internet over IPv6"
    DNS_UNREACHABLE = (
        "dns-unreachable",
        "this host cannot reach name servers over {family} {transport}",
        "this host cannot reach name servers over some protocol",
    )
    DNS_OBSTRUCTED = (
        "dns-obstructed",
        "this host cannot reach name servers over {family} {transport}: {reason}",
        "something on the path interferes with this host's DNS queries",
    )
    ROOTS_SILENT = "roots-silent", "no root server answers"
    ROOTS_NOT_ALLOWED = "roots-not-allowed", "no root server has an allowed address"
    DNS_INTERCEPTED = (
        "dns-intercepted",
        "something on the path answers DNS queries in place of the root servers",
    )
    EDNS_DROPPED = "edns-dropped", "something on the path drops DNS queries that use EDNS"
    BUFFER_FULL = "socket-buffer-full", "this host's socket buffer is full"
    NO_SOCKET = (
        "no-socket",
        "this host cannot open a socket for {family} UDP: {error}",
        "this host cannot open a socket",
    )
    CANNOT_SEND = "cannot-send", "this host cannot send there: {error}", "this host cannot send there"
    CANNOT_CONNECT = (
        "cannot-connect",
        "this host cannot connect over {family}: {error}",
        "this host cannot connect there",
    )
    LOSING_CONNECTIONS = "losing-connections", "this host's own network was losing connections"
    PORT_UNPROVEN = (
        "port-unproven",
        "this host has not got through on port {port} over {family}, so it may be blocked here",
        "this host has not got through on a port, so it may be blocked here",
    )
    PORT_BLOCKED = (
        "port-blocked",
        "this host no longer gets through on port {port} over {family}",
        "this host no longer gets through on a port",
    )
    PORT_INTERCEPTED = (
        "port-intercepted",
        "a portal or proxy answers in place of servers on port {port} over {family}",
        "a portal or proxy answers in place of servers",
    )
    PORT_CUT = (
        "port-cut",
        "servers accept on port {port} over {family} but none replies, so connections may be cut here",
        "servers accept on a port but none replies, so connections may be cut here",
    )
    TLS_DECRYPTED = "tls-decrypted", "something in this host's network replaces servers' certificates"
    STARTTLS_STRIPPED = "starttls-stripped", "something in this host's network strips or breaks STARTTLS"
    LARGE_REPLIES_LOST = "large-replies-lost", "something in this host's network drops large DNS replies"
    FRAGMENTS_UNPROVEN = (
        "fragments-unproven",
        "no server's answer of over 1232 bytes arrives, and this host's network may be dropping fragments",
    )

    OUT_OF_TIME = "out-of-time", "the budget of {seconds} seconds ran out", "the time budget ran out"
    OUT_OF_QUERIES = "out-of-queries", "the budget of {queries} queries ran out", "the query budget ran out"
    COLLECTOR_TIMEOUT = (
        "collector-out-of-time",
        "the collector's {seconds} seconds ran out",
        "a collector's time ran out",
    )


class ServerReason(Reason):
    """What became of a connection, or of repeated looks at a server."""

    REFUSES = "connection-refused", "the server refuses the connection"
    SILENT = "connection-unanswered", "the server does not answer"
    LIMITING = "connections-limited", "the server stopped taking our connections, and may be limiting them"
    UNSTEADY = "servers-unsteady", "the servers behaved differently each time that we looked"


class DnsReason(Reason):
    """What in a domain's DNS kept a test case from its verdict."""

    UNSERVED = "unserved", "the domain has no working name server"
    UNDELEGATED = "undelegated", "the domain is not delegated"
    NOT_A_ZONE = "not-a-zone", "the name is not a zone"
    IGNORED = "queries-ignored", "a name server that is up ignored some queries"
    FELL_SILENT = "server-fell-silent", "a name server stopped answering while it was examined"
    MX_UNANSWERED = "mx-query-unanswered", "no server answers a query for MX records"
    LOOKUP_FAILED = "signed-lookup-failed", "a lookup of {type} records failed", "a lookup failed"
    ORIGINS_FAILED = "as-source-failed", "the source of AS and prefix data failed"

    MANY_NAMES = "too-many-name-servers", "only {most} name servers are looked up"
    MANY_ADDRESSES = "too-many-server-addresses", "only {most} addresses of a name server are examined"
    MANY_TO_ASK = "too-many-servers-to-ask", "the addresses of name servers were asked of only {most} servers"
    MANY_GLUELESS = (
        "too-many-glueless-servers",
        "a zone on the way has more than {most} name servers without glue",
    )
    NESTED = "lookups-nest-too-deeply", "lookups nest more than {most} deep"

    UNANCHORED = "root-unanchored", "the root's keys do not validate with the trust anchor (dns.trust_anchor)"
    BOGUS_ROOT = (
        "root-bogus",
        "the root's signatures do not validate: check this host's clock and the trust anchor",
    )
    NO_CHAIN = "chain-lookup-failed", "a lookup in the DNSSEC chain of trust failed"
    TOO_COSTLY = "dnssec-too-costly", "some DNSSEC keys or signatures are too many or too large to verify"
    UNSUPPORTED = "dnssec-algorithm-unsupported", "a DNSSEC algorithm is not supported"
    UNKNOWN_HASH = "nsec3-hash-unknown", "an NSEC3 record has an unknown hash algorithm"
    MANY_ITERATIONS = (
        "too-many-nsec3-iterations",
        "NSEC3 hashes of more than {most} iterations are not computed",
        "NSEC3 hashes of very many iterations are not computed",
    )


def _of_format_1() -> dict[str, str]:
    """Format 1 stored words. These are the ones that logic must recognise, each with its reason."""
    reasons: list[str] = [HostReason.NOT_ALLOWED, HostReason.NO_IPV4, HostReason.NO_IPV6]
    for family, transport in product(("IPv4", "IPv6"), ("UDP", "TCP")):
        reasons.append(HostReason.DNS_UNREACHABLE(family=family, transport=transport))
    return {in_words(reason): str(reason) for reason in reasons}


_FORMAT_1 |= _of_format_1()
