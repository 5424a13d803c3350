"""Causes in the delegation: which name servers the domain has, and where they are."""

from dataclasses import replace

from healthcheck.engine.checks.causes.dnssec import NO_DS
from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.engine.checks.causes.servers import LAME_SERVER, SERVER_NAME_UNKNOWN
from healthcheck.model.cause import Party
from healthcheck.model.reason import HostReason, code_of
from healthcheck.model.result import Result
from healthcheck.names import is_within

PARENT_AND_ZONE = "dig +trace +nodnssec {domain} NS"
GLUE_AND_ZONE = "dig +trace +nodnssec +additional {domain} NS"


def _out_of_reach(result: Result) -> bool:
    """Whether the crawler too was kept from the name servers' local addresses."""
    status = result.dns and result.dns.status
    refused = HostReason.NOT_ALLOWED in map(code_of, [*result.skipped, *result.unmeasured])
    return status != "served" and (status != "unserved" or refused)


def _all_inside(result: Result) -> bool:
    """Whether all name servers are inside the domain, so that resolvers know them only by their glue."""
    listed = result.dns.nameservers if result.dns else []
    return bool(listed) and all(is_within(server.name, result.domain) for server in listed)


def _has_no_glue(result: Result) -> bool:
    """Whether all name servers are inside the domain and without addresses, which only glue could give."""
    listed = result.dns.nameservers if result.dns else []
    return _all_inside(result) and not any(server.address for server in listed)


LOCAL_ADDRESS = Kind(
    "local-address",
    Party.SERVER,
    "A name server has an address that the Internet cannot reach",
    "Resolvers that try that address get no answer, so lookups are slow, and fail if no server has a public"
    " one.",
    "Give the name servers public addresses, in the zone and in the glue at the registrar.",
    stops="dns",
)
PRIVATE_NETWORK = Kind(
    "private-network",
    Party.ZONE,
    "The name servers are in a private network",
    "The domain works only inside the network that this check was let into.",
    "Nothing, if the domain is meant for that network alone. If not, give the name servers public addresses.",
    explains=(LOCAL_ADDRESS,),
    advice=True,
    unless=(_out_of_reach, LOCAL_ADDRESS),
)
UNROUTED_ADDRESS = Kind(
    "unrouted-address",
    Party.SERVER,
    "A name server's address is not announced on the Internet",
    "Resolvers outside its own network may have no route to that server.",
    "Give the server an address in a prefix that is announced in BGP.",
    command="dig @{address} {domain} SOA +norecurse",
)
NO_IPV6 = Kind(
    "no-ipv6",
    Party.SERVER,
    "No name server has IPv6",
    "Resolvers that have only IPv6 cannot reach the domain.",
    "Give two name servers IPv6 addresses, in the zone and in any glue.",
    advice=True,
)
NO_IPV4 = Kind(
    "no-ipv4",
    Party.SERVER,
    "No name server has IPv4",
    "The many resolvers that have only IPv4 cannot reach the domain.",
    "Give two name servers IPv4 addresses, in the zone and in any glue.",
)
ONE_NETWORK = Kind(
    "one-network",
    Party.SERVER,
    "The name servers share one network",
    "One routing fault or attack can take all of them, and so the domain, off the Internet.",
    "Add a name server in another operator's network.",
)
TOO_FEW_ADDRESSES = Kind(
    "too-few-addresses",
    Party.PARENT,
    "Only one delegated name server has IPv4, or only one IPv6",
    "Resolvers that have only that kind of address have no backup.",
    "Give a second name server such an address, and register any glue for it through the registrar.",
    command=GLUE_AND_ZONE,
)
MISSING_GLUE = Kind(
    "missing-glue",
    Party.PARENT,
    "The parent lacks addresses (glue) for name servers",
    "Resolvers can find a server inside the domain only by its glue. Without any, the domain is unreachable.",
    "Register all addresses of the name servers inside the domain (glue), through the registrar.",
    command=GLUE_AND_ZONE,
    explains=(TOO_FEW_ADDRESSES,),
    stops="dns",
)
TOO_FEW_SERVERS = Kind(
    "too-few-servers",
    Party.ZONE,
    "Too few name servers",
    "There is no backup: when one server is down, the domain is unreachable.",
    "Add a second name server in another network, both to the NS records and to the delegation at the "
    "registrar.",
    command=PARENT_AND_ZONE,
    explains=(ONE_NETWORK, TOO_FEW_ADDRESSES),
)
SAME_ADDRESS = Kind(
    "same-address",
    Party.ZONE,
    "Name servers share an address",
    "They are one machine under several names, and no backup for each other.",
    "Give each name server a machine and an address of its own, in the zone and in any glue.",
    command="dig +short {domain} NS | xargs -n 1 dig +noall +answer",
    explains=(ONE_NETWORK,),
)
SERVER_ALIAS = Kind(
    "server-alias",
    Party.ZONE,
    "A name server's name is an alias (CNAME)",
    "Some resolvers, BIND among them, do not follow the alias and cannot use that server.",
    "Put the name that the alias points to in the NS records and in the delegation at the registrar.",
    command="dig {host} A +noall +answer",
    explains=(SAME_ADDRESS,),
    stops="dns",
)
ODD_SERVER_NAME = Kind(
    "odd-server-name",
    Party.ZONE,
    "A name server's name is not a valid host name",
    "Some resolvers and registries refuse it. An IP address in an NS record never works.",
    "Use a host name of letters, digits and single hyphens in the NS records and in the delegation.",
)
SERVER_WITHOUT_ADDRESS = Kind(
    "server-without-address",
    Party.SERVER,
    "A name server's name has no address",
    "Resolvers cannot find that server, so lookups are slower and it is no backup.",
    "Give the name an A or AAAA record, or take it out of the NS records and the delegation at the "
    "registrar.",
    command="dig {host} A {host} AAAA",
    stops="dns",
    unless=(_has_no_glue, MISSING_GLUE),
)
LARGE_REFERRAL = Kind(
    "large-referral",
    Party.PARENT,
    "The delegation is too large for plain UDP",
    "Resolvers without EDNS must ask the parent again over TCP.",
    "Delegate to fewer name servers, or to shorter names under one domain.",
)
GLUE_DIFFERS = Kind(
    "glue-differs",
    Party.PARENT,
    "The glue at the parent differs from the name servers' addresses",
    "Resolvers start at the parent's addresses, so they may ask a machine that no longer serves the domain.",
    "Update the name servers' addresses (glue) through the registrar, to match their A and AAAA records.",
    command=GLUE_AND_ZONE,
    explains=(MISSING_GLUE, SERVER_NAME_UNKNOWN),
    explains_there=(LAME_SERVER,),
    stops="dns",
)
DELEGATION_DIFFERS = Kind(
    "delegation-differs",
    Party.PARENT,
    "The parent and the zone list different name servers",
    "Resolvers use either list, so some may go on asking a server that is no longer kept up to date.",
    "Make the delegation at the registrar and the zone's NS records list the same name servers.",
    command=PARENT_AND_ZONE,
    explains=(MISSING_GLUE,),
)
BROKEN_PARENT = Kind(
    "broken-parent",
    Party.PARENT,
    "The parent zone's servers fail or disagree about the domain",
    "Whether resolvers find the domain depends on which of them they ask. Its own zone is not at fault.",
    "The operator of the parent zone, usually the registry, must fix its servers or bring them into step.",
    explains=(NO_DS,),
    stops="dns",
)
# The operator of servers inside a dead domain cannot be reached, and their glue may be all that is wrong.
NO_WORKING_GLUE = Kind(
    "no-working-server",
    Party.PARENT,
    "No name server serves the zone (all are lame)",
    "The servers listed for the domain give no answers for it, so nobody can reach its web site or send it "
    "mail.",
    "Make these servers answer for the zone, or delegate it to working ones through the registrar.",
    command="dig @{address} {domain} SOA +norecurse",
    explains=(LAME_SERVER, SERVER_WITHOUT_ADDRESS),
    stops="dns",
    unless=(_has_no_glue, MISSING_GLUE),
)
NO_WORKING_SERVER = replace(NO_WORKING_GLUE, party=Party.SERVER, unless=(_all_inside, NO_WORKING_GLUE))
NO_DELEGATION = Kind(
    "no-delegation",
    Party.PARENT,
    "The domain is not delegated",
    "The parent zone lists no name servers for it: it may be unregistered, expired or on hold, or not a "
    "zone.",
    "Register or renew the domain or have any hold lifted, and delegate it to its name servers through the "
    "registrar.",
    command=PARENT_AND_ZONE,
    explains=(NO_WORKING_SERVER, LAME_SERVER, SERVER_WITHOUT_ADDRESS),
    stops="dns",
)
