"""Fills in the `mailservers` section from the visits, the TLSA records and the MTA-STS policy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import Collector, SharedServices
from healthcheck.engine.collect.handshake import Chain
from healthcheck.engine.collect.mail.hosts import mail_hosts, mx_security
from healthcheck.engine.collect.mail.sts import StsPolicies
from healthcheck.engine.collect.smtp.dane import authenticates
from healthcheck.engine.collect.smtp.dialogue import Visit
from healthcheck.engine.collect.smtp.tlsa import NO_DANE, Published, published_tlsa
from healthcheck.engine.collect.smtp.visits import SmtpVisits
from healthcheck.engine.dns.facts.dnssec.anchor import trust_anchor
from healthcheck.engine.dns.facts.dnssec.trust import Security
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Exchanger, MailServer
from healthcheck.model.mail_reasons import SmtpReason
from healthcheck.model.result import Result

MOST_SERVERS = 40
DEMAND_TLS = ("secure", "unusable")
Names = tuple[str, ...]  # any of which a certificate under a DANE trust anchor may have


class SmtpCollector(Collector):
    findings = "mailcheck"
    visits_hosts = True

    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._visits, self._certificates = services.get(SmtpVisits), services.get(Certificates)
        self._sts = services.get(StsPolicies)
        trust_anchor(self.settings.dns.trust_anchor)

    async def collect(self, zone: Zone, result: Result) -> None:
        sts = zone.get(self._sts.policy)
        hosts = {host.name: host for host in await zone.get(mail_hosts)}
        servers = _servers_of(hosts.values())
        await asyncio.gather(
            *[self._examine(zone, result.testrun, hosts[s.name], s) for s in servers if not s.unmeasured]
        )
        policy, security = await sts, await zone.get(mx_security) if servers else None
        for server in servers:
            server.sts_enforced = policy.mode == "enforce"
            server.sts_unlisted = policy.forbids(server.name)
            server.mx_bogus = security is Security.BOGUS
            if server.tlsa not in (None, *NO_DANE) and security is not None:
                server.mx_signed = security is Security.SECURE
            if server.unmeasured:
                zone.skipped.add(server.unmeasured)
        result.mailservers = servers

    async def _examine(self, zone: Zone, testrun: int, host: Exchanger, server: MailServer) -> None:
        assert server.ip
        policy = self.network.policy
        if refusal := policy.name_refusal(server.name) or policy.refusal(server.ip):
            server.unmeasured = refusal
            return
        tlsa = await published_tlsa(zone, host)
        server.tlsa = tlsa.status
        if tlsa.status in (*NO_DANE, "unusable"):
            server.dane = "absent"
        visit = partial(self._visits.visit, testrun, server.ip)
        names = host.name, tlsa.base, zone.name
        with zone.budget:
            _note_greeting(server, await visit(0, host.name))
            if tlsa.base == host.name:
                shown = pinned = await self._shown_to(host.name, visit, tlsa, names)
            else:
                pinned = await self._shown_to(tlsa.base, visit, tlsa, names)
                shown = await self._shown_to(host.name, visit, Published("absent", host.name), names)
        self._note_tls(server, shown)
        if pinned is None:
            server.unmeasured = SmtpReason.VISITS_SPENT
        elif pinned.starttls is False and not server.unmeasured and tlsa.status in DEMAND_TLS:
            server.dane = "mismatch"
        elif pinned.handshake and (matched := self._matches(pinned.handshake.chain, tlsa, names)) is not None:
            server.dane = "match" if matched else "mismatch"

    async def _shown_to(
        self, name: str, visit: Callable[[int, str], Awaitable[Visit]], tlsa: Published, names: Names
    ) -> Visit | None:
        """The first visit that shows what a sender who asks for the name would get, if there is one.

        A server may choose its certificate by name. So one from a visit under another name counts only if
        it covers this name, and the TLSA records do not reject it.
        """
        for number in range(self.settings.smtp.visits_per_address):
            made = await visit(number, name)
            if made.name == name or not (made.handshake or made.tls_failure):
                return made
            chain = made.handshake.chain if made.handshake else ()
            if self._covers(chain, name) and self._matches(chain, tlsa, names) is not False:
                return made
        return None

    def _note_tls(self, server: MailServer, visit: Visit | None) -> None:
        if visit is None:
            server.unmeasured = SmtpReason.VISITS_SPENT
        elif visit.handshake:
            server.starttls = True
            server.tls_version, server.cipher, chain = visit.handshake
            try:
                server.certificate = self._certificates.describe(chain, server.name)
            except NotMeasured as reason:
                server.unmeasured = str(reason)
        elif visit.tls_failure or (visit.starttls is False and not server.starttls):
            server.starttls, server.tls_failure = False, visit.tls_failure
            server.tls_version = server.cipher = None
        elif not server.unreachable:
            server.unmeasured = visit.unmeasured or SmtpReason.INCONSISTENT

    def _covers(self, chain: Chain, name: str) -> bool:
        """Whether the certificate is for the name. Mail software still takes a lone common name."""
        try:
            certificate = self._certificates.describe(chain, name)
        except NotMeasured:
            return False
        common_name = not certificate.names and f"cn={name}" in certificate.subject.lower().split(",")
        return bool(certificate.name_matches or common_name)

    def _matches(self, chain: Chain, tlsa: Published, names: Names) -> bool | None:
        """Whether the TLSA records vouch for the chain. None if there are none, or we cannot tell."""
        if not tlsa.records or not chain:
            return None
        return authenticates(tlsa.records, chain, any(self._covers(chain, name) for name in names))


def _note_greeting(server: MailServer, visit: Visit) -> None:
    """Copy what a visit shows of the server, whatever name it was made under."""
    server.banner, server.unreachable = visit.banner, visit.unreachable
    server.interrupted = visit.interrupted
    if visit.handshake:
        server.starttls = True
        server.tls_version, server.cipher, _ = visit.handshake


def _servers_of(hosts: Iterable[Exchanger]) -> list[MailServer]:
    servers = []
    for host in hosts:
        if not host.unresolvable:
            servers += [MailServer(host.name, address) for address in host.addresses]
        if host.unmeasured:
            servers.append(MailServer(host.name, unmeasured=host.unmeasured))
    if len(servers) > MOST_SERVERS:
        servers[MOST_SERVERS:] = [
            MailServer(servers[MOST_SERVERS].name, unmeasured=SmtpReason.TOO_MANY_SERVERS)
        ]
    return servers
