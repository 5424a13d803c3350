"""The `smtp` collector: how each of a domain's mail servers greets and encrypts."""

import asyncio
from contextlib import suppress

from healthcheck.collect.certificates import Certificates
from healthcheck.collect.collector import Collector, Kit
from healthcheck.collect.handshake import Chain
from healthcheck.collect.mail.hosts import mail_hosts
from healthcheck.collect.mail.sts import StsPolicies
from healthcheck.collect.smtp.dane import Tlsa, authenticates
from healthcheck.collect.smtp.dialogue import Visit
from healthcheck.collect.smtp.tlsa import published_tlsa
from healthcheck.collect.smtp.visitor import Visitor
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Exchanger, MailServer
from healthcheck.model.result import Result
from healthcheck.model.web import Certificate
from healthcheck.zone.dnssec.anchor import trust_anchor
from healthcheck.zone.zone import Zone

MOST_SERVERS = 40
TOO_MANY = f"only {MOST_SERVERS} mail server addresses are visited for one domain"
VISITS_SPENT = "the mail server may have a certificate for this name, but has had all its visits"


class Smtp(Collector):
    findings = "mailcheck"
    visits_hosts = True

    def __init__(self, kit: Kit) -> None:
        super().__init__(kit)
        self._visitor, self._certificates = kit.get(Visitor), kit.get(Certificates)
        self._sts = kit.get(StsPolicies)
        trust_anchor(self.settings.dns.trust_anchor)

    async def collect(self, zone: Zone, result: Result) -> None:
        sts = zone.get_in_task(self._sts.policy)
        servers = _servers_of(await zone.get(mail_hosts))
        await asyncio.gather(*[self._examine(zone, result.testrun, s) for s in servers if not s.unmeasured])
        for server in servers:
            server.sts_enforced = (await sts).mode == "enforce"
            if server.unmeasured:
                zone.skipped.add(server.unmeasured)
        result.mailservers = servers

    async def _examine(self, zone: Zone, testrun: int, server: MailServer) -> None:
        assert server.ip
        policy = self.world.policy
        if refusal := policy.name_refusal(server.name) or policy.refusal(server.ip):
            server.unmeasured = refusal
            return
        server.tlsa, records = await published_tlsa(zone, server.name)
        if server.tlsa in ("absent", "insecure", "unusable"):
            server.dane = "absent"
        with zone.budget:
            visit = await self._visitor.visit(testrun, server.ip, 0, server.name)
            server.banner, server.unreachable = visit.banner, visit.unreachable
            if visit.handshake:
                server.starttls = True
                server.tls_version, server.cipher, _ = visit.handshake
            number = 0
            while not self._adopt(visit, server, records, zone.name):
                number += 1
                if number == self.settings.smtp.visits_per_address:
                    server.unmeasured = VISITS_SPENT
                    break
                visit = await self._visitor.visit(testrun, server.ip, number, server.name)

    def _adopt(self, visit: Visit, server: MailServer, records: list[Tlsa], domain: str) -> bool:
        """Take what the visit says of TLS, unless one under the server's own name might say better."""
        own = visit.name == server.name
        if visit.handshake is None:
            if visit.tls_failure and not own:
                return False
            if visit.tls_failure or (visit.starttls is False and not server.starttls):
                server.starttls, server.tls_failure = False, visit.tls_failure
                server.tls_version = server.cipher = None
                server.dane = "mismatch" if records else server.dane
            elif not server.unreachable:
                server.unmeasured = visit.unmeasured or "the mail server treated our later visit differently"
            return True
        version, cipher, chain = visit.handshake
        certificate, matched = self._judge(chain, records, server.name, domain)
        if not own and not (matched if records else certificate and certificate.name_matches):
            return False
        server.starttls, server.tls_version, server.cipher = True, version, cipher
        server.certificate = certificate
        if certificate is None:
            server.unmeasured = "the certificate is in a form that we cannot read"
        if matched is not None:
            server.dane = "match" if matched else "mismatch"
        return True

    def _judge(
        self, chain: Chain, records: list[Tlsa], host: str, domain: str
    ) -> tuple[Certificate | None, bool | None]:
        """The certificate, and whether the TLSA records vouch for it."""
        certificate, named = None, True
        with suppress(NotMeasured):
            certificate = self._certificates.describe(chain, host)
            named = bool(
                certificate.name_matches
                or self._certificates.describe(chain, domain).name_matches
                or (not certificate.names and f"cn={host}" in certificate.subject.lower().split(","))
            )
        return certificate, authenticates(records, chain, named) if records and chain else None


def _servers_of(hosts: list[Exchanger]) -> list[MailServer]:
    servers = []
    for host in {host.name: host for host in hosts}.values():
        servers += [MailServer(host.name, address) for address in host.addresses]
        if host.unmeasured:
            servers.append(MailServer(host.name, unmeasured=host.unmeasured))
    if len(servers) > MOST_SERVERS:
        servers[MOST_SERVERS:] = [MailServer(servers[MOST_SERVERS].name, unmeasured=TOO_MANY)]
    return servers


COLLECTOR = Smtp
