"""Causes in how a name server behaves."""

from healthcheck.engine.checks.causes.dnssec import UNSIGNED_SERVER
from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.engine.checks.causes.zone import SOA_PRIMARY
from healthcheck.model.cause import Party


def ask_each(rrtype: str) -> str:
    return f"for ns in {{addresses}}; do dig @$ns {{domain}} {rrtype} +norecurse +short +identify; done"


OPEN_RECURSION = Kind(
    "open-recursion",
    Party.SERVER,
    "A name server is an open resolver",
    "Anyone can use it to amplify attacks, and its cache can be poisoned.",
    "Switch recursion off on that server, or offer it only to known networks.",
)
OPEN_TRANSFER = Kind(
    "open-transfer",
    Party.SERVER,
    "A name server hands the whole zone to anyone (AXFR)",
    "Anyone can list every name in the domain.",
    "Allow zone transfers only to the secondary servers, unless the zone is meant to be public.",
)
VERSION_REVEALED = Kind(
    "version-revealed",
    Party.SERVER,
    "A name server reveals its software version",
    "Attackers can see which known flaws to try. Lookups are not affected.",
    "Hide the version in the server's settings, or refuse queries of class CHAOS.",
)
WRONG_CHAOS = Kind(
    "wrong-chaos",
    Party.SERVER,
    "A name server mishandles queries of class CHAOS",
    "Lookups are not affected, but it is a sign of faulty software or a firewall in the way.",
    "Make the server answer queries of class CHAOS with REFUSED.",
)
UPWARD_REFERRAL = Kind(
    "upward-referral",
    Party.SERVER,
    "A name server refers queries back to the root",
    "Attackers can use its large replies to amplify traffic.",
    "Make the server refuse questions about zones that it does not serve.",
)
WRONG_SOURCE = Kind(
    "wrong-source",
    Party.SERVER,
    "A name server replies from another address than was asked",
    "Resolvers discard its replies and wait before they try another server, so lookups are slow.",
    "Bind the server to each of its addresses, and check any address translation in front of it.",
    stops="dns",
)
LETTER_CASE = Kind(
    "letter-case",
    Party.SERVER,
    "A name server mishandles upper and lower case in names",
    "Resolvers that vary the case to detect forgery (0x20) distrust its replies, so lookups are slower or "
    "fail.",
    "Upgrade the name server software, or the load balancer in front of it.",
)
WRONG_COOKIES = Kind(
    "wrong-cookies",
    Party.SERVER,
    "A name server mishandles DNS cookies",
    "Resolvers that send cookies discard its replies or must ask again over TCP, so lookups are slower.",
    "Upgrade the name server software, and give all servers behind one address the same cookie secret.",
)
WRONG_EDNS = Kind(
    "wrong-edns",
    Party.SERVER,
    "A name server mishandles EDNS versions, options or flags",
    "Resolvers that use such extensions, DNS cookies for one, must retry or cannot use that server.",
    "Upgrade the name server software, and let all EDNS queries through any firewall in front of it.",
    explains=(WRONG_COOKIES,),
)
REPORTED_ERROR = Kind(
    "reported-error",
    Party.SERVER,
    "A name server reports an error in its own words",
    "Its answers for the domain may be refused, filtered or taken from a cache.",
    "Look up the Extended DNS Error (RFC 8914) in the server's log and settings, and remove its cause.",
)
LARGE_KEYS = Kind(
    "large-keys",
    Party.ZONE,
    "The zone's keys do not fit in a UDP answer",
    "Validating resolvers must ask again over TCP, which is slower, and fails where TCP is blocked.",
    "Remove keys and signatures that are no longer needed, or sign with algorithm 13, whose keys are small.",
    advice=True,
)
LOST_ANSWERS = Kind(
    "lost-answers",
    Party.SERVER,
    "A name server's large answers are lost over UDP",
    "Validating resolvers wait for a timeout before they try a smaller size or TCP, and some give up.",
    "Limit the server's UDP answers to 1232 bytes, and let those through any firewall in front of it.",
)
FAILED_QUERIES = Kind(
    "failed-queries",
    Party.SERVER,
    "A name server fails some kinds of query",
    "Resolvers that ask it for those records wait or get a wrong answer, and fail if no other server helps.",
    "Make the server, and any load balancer or firewall in front of it, answer for every name and record "
    "type.",
    stops="dns",
)
WRONG_AAAA = Kind(
    "wrong-aaaa",
    Party.SERVER,
    "A name server mishandles queries for IPv6 addresses (AAAA)",
    "Most clients ask for AAAA too, so they wait for a timeout or are told that the name does not exist.",
    "Upgrade the server or load balancer to one that answers AAAA queries, if only with an empty answer.",
    explains=(FAILED_QUERIES,),
    stops="dns",
)
NO_EDNS = Kind(
    "no-edns",
    Party.SERVER,
    "A name server does not support EDNS",
    "Today's resolvers ask with EDNS, so they retry or give up on that server, and it cannot serve DNSSEC.",
    "Upgrade the name server software, and let EDNS through any firewall in front of it.",
    explains=(WRONG_EDNS, FAILED_QUERIES, UNSIGNED_SERVER),
    stops="dns",
)
NO_TCP = Kind(
    "no-tcp",
    Party.SERVER,
    "A name server does not serve the zone over TCP",
    "Answers too large for UDP, such as DNSSEC keys or long TXT records, cannot be had from that server.",
    "Make the server listen on TCP port 53, and open that port in any firewall in front of it.",
    explains=(FAILED_QUERIES,),
    stops="dns",
)
SERVER_NAME_UNKNOWN = Kind(
    "server-name-unknown",
    Party.ZONE,
    "The zone does not tell the address of a name server inside it",
    "Resolvers that check the glue against the zone lose that server.",
    "Give each name server inside the domain an address record, on every server.",
    command="dig +trace +nodnssec +additional {domain} NS",
)
SEVERAL_SOAS = Kind(
    "several-soas",
    Party.SERVER,
    "A name server gives more than one SOA record",
    "Resolvers may reject its answers, and secondary servers the zone.",
    "Remove all but one SOA record from the zone on that server.",
)
ZONES_DIFFER = Kind(
    "zones-differ",
    Party.SERVER,
    "The name servers give different records",
    "What a resolver is told depends on which server it happens to ask.",
    "Raise the serial on the primary, and check that every server then loads the zone (NOTIFY and "
    "transfers).",
    command=ask_each("SOA"),
)
SERIALS_DIFFER = Kind(
    "serials-differ",
    Party.SERVER,
    "A name server has an old version of the zone",
    "Resolvers that ask it miss the latest changes, and it will stop answering when its copy expires.",
    "Repair NOTIFY and zone transfers from the primary to that server, so that all have the same serial.",
    command=ask_each("SOA"),
    explains=(ZONES_DIFFER, SOA_PRIMARY),
)
LAME_SERVER = Kind(
    "lame-server",
    Party.SERVER,
    "A name server does not serve the zone (it is lame)",
    "It is listed for the domain but gives no answers for it. Lookups that try it are slower, and it is no "
    "backup.",
    "Make that server answer for the zone, or take it out of the NS records and the delegation at the "
    "registrar.",
    command="dig @{address} {domain} SOA +norecurse",
    explains=(
        NO_EDNS,
        NO_TCP,
        WRONG_AAAA,
        WRONG_CHAOS,
        REPORTED_ERROR,
        UPWARD_REFERRAL,
        LETTER_CASE,
        SERIALS_DIFFER,
        SERVER_NAME_UNKNOWN,
    ),
    stops="dns",
)
NO_REVERSE = Kind(
    "no-reverse",
    Party.SERVER,
    "A name server's address has no reverse name (PTR)",
    "Lookups are not affected, but the server is harder to recognise in logs and abuse reports.",
    "Have the holder of the address publish a PTR record with the server's name.",
)
OTHER_REVERSE = Kind(
    "other-reverse",
    Party.SERVER,
    "A name server's address has another name in reverse (PTR)",
    "Lookups are not affected, but the server is harder to recognise in logs and abuse reports.",
    "Publish a PTR record with the server's name, or use the reverse name in the NS record.",
    advice=True,
)
