"""What the domains depend on."""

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


@QUESTIONS.add(SERVERS, "Largest mail servers")
def mail_servers(domain: Domain) -> Answer:
    return {server.name for server in domain.result.mailservers or ()} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest mail server addresses")
def mail_server_addresses(domain: Domain) -> Answer:
    return {server.ip for server in domain.result.mailservers or () if server.ip} or no_mail_servers(domain)


@QUESTIONS.add(SERVERS, "Largest web servers")
def web_servers(domain: Domain) -> Answer:
    return web_addresses(domain)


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
