"""What the domains depend on."""

from healthcheck.model.mail import NULL_MX
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Place
from healthcheck.report.coverage import INAPPLICABLE, Gap
from healthcheck.report.figures.dns import operators, systems
from healthcheck.report.figures.mail import no_mail_servers
from healthcheck.report.figures.web import web_addresses
from healthcheck.report.questions import Answer, Choices, Domain, Questions

QUESTIONS = Questions()
SERVERS, RPKI = "Servers", "Routing"
SERVER_FIGURES = {
    "name-servers": "name server",
    "name-server-addresses": "name server",
    "mail-servers": "mail server",
    "mail-server-addresses": "mail server",
    "web-servers": "web server",
}


@QUESTIONS.add(SERVERS, "DNS operators, by who runs most of the name servers")
def dns_operator(domain: Domain) -> Answer:
    found = list(map(operator_of, sorted({server.name for server in domain.nameservers})))
    return max(found, key=found.count) if found else domain.no_dns_data()


@QUESTIONS.add(SERVERS, "Mail operators, by who runs the first mail server")
def mail_operator(domain: Domain) -> Answer:
    policy = domain.result.dkim
    if policy and policy.receives_no_mail and not domain.result.mailservers:
        return INAPPLICABLE
    hosts = [host.name for host in (policy and policy.mx) or domain.result.mailservers or ()]
    return next((operator_of(host) for host in hosts if host != NULL_MX), None) or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Web operators, by the web server's network")
def web_operator(domain: Domain) -> Answer:
    placed = {place.address: place.asn for place in _places(domain, "webserver")}
    found = web_addresses(domain)
    if isinstance(found, Gap) and not placed:
        return found
    address, site = min(placed if isinstance(found, Gap) else found), domain.result.webinfo
    asn = (site and site.asn.get(address)) or next(iter(placed.get(address) or ()), None)
    return operator_of(f"AS{asn}") if asn else address


_ROUTES: Choices = {
    "valid": ("Every route is valid", "good"),
    "unknown": ("A route has no ROA", "notice"),
    "invalid": ("A route is invalid", "error"),
}


def _routes(domain: Domain, testcase: str, invalid: str, unknown: str) -> Answer:
    if invalid in domain.tags:
        return "invalid"
    found = domain.has(testcase, unknown)
    return {"yes": "unknown", "no": "valid"}.get(found, found)


@QUESTIONS.add(RPKI, "Routes to name servers (RPKI)", _ROUTES)
def rpki_dns(domain: Domain) -> Answer:
    return _routes(domain, "rpki-ns", "RPKI_NS_INVALID", "RPKI_NS_UNKNOWN")


@QUESTIONS.add(RPKI, "Routes to mail servers (RPKI)", _ROUTES)
def rpki_mail(domain: Domain) -> Answer:
    return _routes(domain, "rpki-mail", "RPKI_MX_INVALID", "RPKI_MX_UNKNOWN")


@QUESTIONS.add(RPKI, "Routes to web servers (RPKI)", _ROUTES)
def rpki_web(domain: Domain) -> Answer:
    return _routes(domain, "rpki-web", "RPKI_WEB_INVALID", "RPKI_WEB_UNKNOWN")


@QUESTIONS.add(SERVERS, "Largest name servers", many=True)
def name_servers(domain: Domain) -> Answer:
    return {server.name for server in domain.nameservers} or domain.no_dns_data()


@QUESTIONS.add(SERVERS, "Largest name server addresses", many=True)
def name_server_addresses(domain: Domain) -> Answer:
    return {server.address for server in domain.nameservers if server.address} or domain.no_dns_data()


def _places(domain: Domain, kind: str) -> list[Place]:
    """The servers that `geoip` knows of, which it does even if nobody visited them."""
    return [place for place in domain.result.geoip or () if place.type == kind]


def _mail_servers(domain: Domain) -> list[tuple[str, str | None]]:
    if visited := domain.result.mailservers:
        return [(server.name, server.ip) for server in visited]
    return [(place.name, place.address) for place in _places(domain, "mailserver")]


@QUESTIONS.add(SERVERS, "Largest mail servers", many=True)
def mail_servers(domain: Domain) -> Answer:
    return {name for name, _ in _mail_servers(domain)} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest mail server addresses", many=True)
def mail_server_addresses(domain: Domain) -> Answer:
    return {address for _, address in _mail_servers(domain) if address} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest web servers", many=True)
def web_servers(domain: Domain) -> Answer:
    return {place.address for place in _places(domain, "webserver")} or web_addresses(domain)


@QUESTIONS.add(SERVERS, "Domains whose DNS depends wholly on one operator", many=True)
def sole_operator(domain: Domain) -> Answer:
    found = operators(domain)
    return found if isinstance(found, Gap) or len(found) == 1 else set()


@QUESTIONS.add(SERVERS, "Domains whose DNS depends wholly on one AS", many=True)
def sole_as(domain: Domain) -> Answer:
    found = systems(domain)
    if isinstance(found, Gap):
        return found
    return f"AS{found.pop()}" if len(found) == 1 else set()
