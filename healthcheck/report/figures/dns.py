from healthcheck.model.operators import operator_of
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED, Gap
from healthcheck.report.questions import Answer, Domain, Questions

QUESTIONS = Questions()
DNS = "DNS"
ALGORITHMS = {
    1: "RSAMD5", 3: "DSA", 5: "RSASHA1", 6: "DSA-NSEC3-SHA1", 7: "RSASHA1-NSEC3-SHA1", 8: "RSASHA256",
    10: "RSASHA512", 12: "ECC-GOST", 13: "ECDSAP256SHA256", 14: "ECDSAP384SHA384", 15: "ED25519",
    16: "ED448", 17: "SM2SM3", 23: "ECC-GOST12",
}  # fmt: skip


@QUESTIONS.add(
    DNS,
    "Delegation",
    {
        "served": ("Served", "good"),
        "unserved": ("No working name server", "critical"),
        "undelegated": ("Not delegated", "error"),
        "not-a-zone": ("A name inside another zone", "neutral"),
    },
)
def delegation(domain: Domain) -> Answer:
    return domain.coverage.status or UNMEASURED


@QUESTIONS.add(
    DNS,
    "DNSSEC",
    {
        "valid": ("Signed and valid", "good"),
        "island": ("Signed, without a DS", "warning"),
        "broken": ("Broken", "error"),
        "unsigned": ("Not signed", "neutral"),
    },
)
def dnssec(domain: Domain) -> Answer:
    dns = domain.result.dns
    return dns.dnssec.status if dns and dns.dnssec else domain.no_dns_data()


@QUESTIONS.add(DNS, "DNSSEC algorithms of signed zones", many=True)
def dnssec_algorithms(domain: Domain) -> Answer:
    dns = domain.result.dns
    if not (dns and dns.dnssec):
        return domain.no_dns_data()
    return {ALGORITHMS.get(n) or f"algorithm {n}" for n in dns.dnssec.algorithms} or INAPPLICABLE


@QUESTIONS.add(DNS, "IPv6", {"yes": ("A name server has IPv6", "good"), "no": ("IPv4 only", "notice")})
def ipv6(domain: Domain) -> Answer:
    addresses = "".join([server.address for server in domain.nameservers if server.address])
    if ":" in addresses:
        return "yes"
    return "no" if addresses and domain.result.partial is None else domain.no_dns_data()


def systems(domain: Domain) -> set[int] | Gap:
    """The autonomous systems of the name servers. An unknown one matters only if the rest are one."""
    origins = {server.asn for server in domain.nameservers if server.address}
    known = {asn for origin in origins for asn in origin or ()}
    return known if len(known) > 1 or (known and None not in origins) else domain.no_dns_data()


def operators(domain: Domain) -> set[str] | Gap:
    return {operator_of(server.name) for server in domain.nameservers} or domain.no_dns_data()


def _spread(found: set[int] | set[str] | Gap) -> Answer:
    return found if isinstance(found, Gap) else "several" if len(found) > 1 else "one"


@QUESTIONS.add(
    DNS, "AS diversity", {"several": ("Several ASes", "good"), "one": ("Wholly in one AS", "warning")}
)
def as_diversity(domain: Domain) -> Answer:
    return _spread(systems(domain))


@QUESTIONS.add(
    DNS,
    "Operator diversity",
    {"several": ("Several operators", "good"), "one": ("Wholly with one operator", "neutral")},
)
def operator_diversity(domain: Domain) -> Answer:
    return _spread(operators(domain))


@QUESTIONS.add(DNS, "Open recursion", {"no": ("Closed", "good"), "yes": ("A name server recurses", "error")})
def open_recursion(domain: Domain) -> Answer:
    return domain.has("nameserver01", "IS_A_RECURSOR")


@QUESTIONS.add(DNS, "Zone transfer (AXFR)", {"no": ("Closed", "good"), "yes": ("Open to anyone", "notice")})
def open_axfr(domain: Domain) -> Answer:
    return domain.has("nameserver03", "AXFR_AVAILABLE")
