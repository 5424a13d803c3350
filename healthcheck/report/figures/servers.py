"""What the domains depend on."""

from healthcheck.model.result import Place
from healthcheck.report.coverage import Gap
from healthcheck.report.figures.dns import operators, systems
from healthcheck.report.figures.mail import no_mail_servers
from healthcheck.report.figures.web import web_addresses
from healthcheck.report.questions import Answer, Domain, Questions

QUESTIONS = Questions()
SERVERS = "Servers"


@QUESTIONS.add(SERVERS, "Largest name servers")
def name_servers(domain: Domain) -> Answer:
    return {server.name for server in domain.nameservers} or domain.no_dns_data()


@QUESTIONS.add(SERVERS, "Largest name server addresses")
def name_server_addresses(domain: Domain) -> Answer:
    return {server.address for server in domain.nameservers if server.address} or domain.no_dns_data()


def _places(domain: Domain, kind: str) -> list[Place]:
    """The servers that `geoip` knows of, which it does even if nobody visited them."""
    return [place for place in domain.result.geoip or () if place.type == kind]


def _mail_servers(domain: Domain) -> list[tuple[str, str | None]]:
    if visited := domain.result.mailservers:
        return [(server.name, server.ip) for server in visited]
    return [(place.name, place.address) for place in _places(domain, "mailserver")]


@QUESTIONS.add(SERVERS, "Largest mail servers")
def mail_servers(domain: Domain) -> Answer:
    return {name for name, _ in _mail_servers(domain)} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest mail server addresses")
def mail_server_addresses(domain: Domain) -> Answer:
    return {address for _, address in _mail_servers(domain) if address} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest web servers")
def web_servers(domain: Domain) -> Answer:
    return {place.address for place in _places(domain, "webserver")} or web_addresses(domain)


@QUESTIONS.add(SERVERS, "Domains whose DNS depends wholly on one operator")
def sole_operator(domain: Domain) -> Answer:
    found = operators(domain)
    return found if isinstance(found, Gap) or len(found) == 1 else set()


@QUESTIONS.add(SERVERS, "Domains whose DNS depends wholly on one AS")
def sole_as(domain: Domain) -> Answer:
    found = systems(domain)
    if isinstance(found, Gap):
        return found
    return f"AS{found.pop()}" if len(found) == 1 else set()
