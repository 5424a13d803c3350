"""What a sender that obeys DANE and MTA-STS meets."""

from healthcheck.engine.checks.smtp.servers import is_private
from healthcheck.model.impact import State
from healthcheck.model.mail import NULL_MX, Exchanger, MailPolicy, MailServer
from healthcheck.model.result import Result
from healthcheck.model.web import OBSOLETE_VERSIONS


def mail_impact(result: Result) -> State | None:
    mail, servers = result.dkim, result.mailservers or []
    if (result.dns and result.dns.fails("MX")) or (mail and mail.mx_unresolvable):
        return "down"
    if mail and mail.receives_no_mail:
        return "none"
    lost = [_is_lost(host, mail) for host in mail.mx or ()] if mail else []
    if lost and all(lost):
        return "down"
    states = [_delivery(server, result.start) for server in servers]
    if states and set(states) == {"down"}:
        return "down"
    if mail and mail.mta_sts.record and mail.mta_sts.status == "unmeasured":
        return None
    if "working" not in states and "degraded" not in states:
        return None
    if any(lost) or "down" in states or "degraded" in states:
        return "degraded"
    unknown = [server for server, state in zip(servers, states, strict=True) if state is None]
    return None if any(server.seems_up for server in unknown) else "working"


def _is_lost(host: Exchanger, mail: MailPolicy) -> bool:
    """Whether senders give up on an MX record before they connect."""
    if host.name == NULL_MX or host.unresolvable or not (host.addresses or host.unmeasured):
        return True
    return mail.mta_sts.forbids(host.name)


def _delivery(server: MailServer, time: float) -> State | None:
    """Whether mail reaches a server. Without DANE or MTA-STS, senders do without TLS if they must."""
    if server.unreachable or is_private(server) or server.sts_unlisted or server.mx_bogus:
        return "down"
    satisfies_sts = _satisfies_sts(server, time) if server.sts_enforced else True
    fails_dane = server.tlsa == "bogus" or server.dane == "mismatch"
    if satisfies_sts is False or (fails_dane and server.mx_signed):
        return "down"
    if server.starttls is None or satisfies_sts is None:
        return None
    if fails_dane:  # behind unsigned MX records, Postfix holds the mail and Exim delivers it
        return "degraded" if server.mx_signed is False else None
    return "working" if server.dane else None


def _satisfies_sts(server: MailServer, time: float) -> bool | None:
    if server.starttls is False or server.tls_version in OBSOLETE_VERSIONS:
        return False
    return server.certificate.valid_at(time) if server.certificate else None
