"""How mail servers take connections and encrypt."""

from collections.abc import Callable

from healthcheck.engine.checks.causes import mail as kinds
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.engine.net.policy import Policy
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import MailServer
from healthcheck.model.mail_reasons import SmtpReason
from healthcheck.model.reason import HostReason
from healthcheck.model.result import Result
from healthcheck.model.web import OBSOLETE_VERSIONS

PUBLIC = Policy(["global"])


def _servers(result: Result) -> list[MailServer]:
    if not result.mailservers:
        raise Inapplicable
    return result.mailservers


def _require(servers: list[MailServer], known: Callable[[MailServer], object]) -> None:
    """A pass needs a verdict on every server that is up. The result's `skipped` tells of the others."""
    missing = [server for server in servers if not known(server)]
    if up := [server for server in missing if server.seems_up]:
        raise NotMeasured(up[0].unmeasured or SmtpReason.TLSA_UNKNOWN)
    if len(missing) == len(servers):
        reasons = [server.unmeasured for server in servers if server.unmeasured]
        raise NotMeasured(reasons[0] if reasons else SmtpReason.NONE_REACHABLE)


def is_private(server: MailServer) -> bool:
    """Whether we left its address alone as one that senders cannot reach."""
    return bool(server.unmeasured == HostReason.NOT_ALLOWED and server.ip and PUBLIC.refusal(server.ip))


class Connect(Tags, prefix="SMTP_"):
    UNREACHABLE = warning(
        "The mail server {host} at {ip} takes no connections: {failure}.", cause=kinds.NO_SMTP
    )
    NONE_REACHABLE = error(
        "No mail server takes connections, so the domain gets no mail.",
        title="No mail server takes connections",
        cause=kinds.NO_SMTP,
        command="dig +short {domain} MX | while read _ mx; do curl -sS -m 20 -X NOOP smtp://$mx; done",
    )
    ADDRESS_NOT_PUBLIC = error(
        "The mail server {host} has the address {ip}, which senders cannot reach.", cause=kinds.PRIVATE_MX
    )


@check(
    "smtp-connect",
    Connect,
    area="smtp",
    version=1,
    needs=[collected],
    cites="RFC 5321 §3.1",
    reproduce=kinds.NO_SMTP.command,
)
def connections(result: Result) -> Observations:
    """Every address of every MX host is public, and takes connections."""
    servers = _servers(result)
    for server in servers:
        if server.unreachable:
            yield Connect.UNREACHABLE(host=server.name, ip=server.ip, failure=server.unreachable)
        elif is_private(server):
            yield Connect.ADDRESS_NOT_PUBLIC(host=server.name, ip=server.ip)
    if all(server.unreachable for server in servers):
        yield Connect.NONE_REACHABLE()
    _require(servers, lambda server: server.unreachable or server.banner is not None)


class Starttls(Tags, prefix="STARTTLS_"):
    WORKS = info("{host} at {ip} offers STARTTLS, with {version}.")
    ABSENT = warning(
        "{host} at {ip} does not offer STARTTLS, so mail to it travels in the clear.",
        title="A mail server does not offer STARTTLS",
        cause=kinds.NO_STARTTLS,
    )
    BROKEN = error(
        "{host} at {ip} offers STARTTLS, which does not work: {failure}.",
        title="A mail server's STARTTLS fails",
        cause=kinds.BROKEN_STARTTLS,
    )
    REQUIRED = error(
        "{host} at {ip} does not offer STARTTLS, which the MTA-STS policy demands.",
        title="A mail server lacks the STARTTLS that MTA-STS demands",
        cause=kinds.NO_STARTTLS,
    )
    OBSOLETE_VERSION = warning(
        "{host} at {ip} speaks nothing newer than {version}.", cause=kinds.OBSOLETE_MAIL_TLS
    )


@check(
    "starttls",
    Starttls,
    area="smtp",
    version=1,
    needs=[collected],
    cites="RFC 3207, RFC 8996",
    reproduce=kinds.SHOW_HANDSHAKE,
)
def starttls(result: Result) -> Observations:
    """Every mail server encrypts with TLS 1.2 or later."""
    servers = _servers(result)
    for server in servers:
        where = {"host": server.name, "ip": server.ip}
        if server.tls_failure:
            yield Starttls.BROKEN(**where, failure=server.tls_failure)
        elif server.starttls is False:
            yield (Starttls.REQUIRED if server.sts_enforced else Starttls.ABSENT)(**where)
        elif server.starttls:
            tag = Starttls.OBSOLETE_VERSION if server.tls_version in OBSOLETE_VERSIONS else Starttls.WORKS
            yield tag(**where, version=server.tls_version)
    _require(servers, lambda server: server.starttls is not None)


class Cert(Tags, prefix="SMTP_CERTIFICATE_"):
    INVALID = notice(
        "The certificate of {host} at {ip} is not valid: {fault}.", cause=kinds.INVALID_MAIL_CERTIFICATE
    )
    REFUSED = error(
        "The certificate of {host} at {ip} is not valid, which the MTA-STS policy demands: {fault}.",
        cause=kinds.REFUSED_MAIL_CERTIFICATE,
    )


@check(
    "smtp-certificate",
    Cert,
    area="smtp",
    version=1,
    needs=[collected],
    cites="RFC 7817, RFC 8461 §4.2",
    reproduce=kinds.SHOW_HANDSHAKE,
)
def certificates(result: Result) -> Observations:
    """Every mail server's certificate is trusted, current and for its name, unless DANE vouches for it."""
    servers = [server for server in _servers(result) if server.starttls is not False]
    if not servers:
        raise Inapplicable
    for server in servers:
        for fault in server.certificate.faults_at(result.start) if server.certificate else ():
            if server.sts_enforced:
                yield Cert.REFUSED(host=server.name, ip=server.ip, fault=fault)
            elif server.dane != "match" or server.mx_signed is False:
                yield Cert.INVALID(host=server.name, ip=server.ip, fault=fault)
    _require(servers, lambda server: server.certificate)


class Dane(Tags, prefix="DANE_"):
    MATCH = info("The certificate of {host} at {ip} matches its TLSA records.")
    MISMATCH = error(
        "{host} at {ip} shows no certificate that matches its TLSA records, so DANE senders deliver nothing.",
        title="A mail server does not match its TLSA records",
        cause=kinds.DANE_MISMATCH,
    )
    BOGUS = error(
        "The lookup of the TLSA records of {host} fails or is bogus, so DANE senders deliver nothing to it.",
        title="The lookup of TLSA records fails or is bogus",
        cause=kinds.BOGUS_TLSA,
    )
    MX_UNSIGNED = notice(
        "{host} has TLSA records, but they do not protect a domain whose MX records are not validly signed.",
        title="TLSA records behind MX records that are not validly signed",
        cause=kinds.DANE_BEHIND_UNSIGNED_MX,
    )
    INSECURE = warning(
        "The TLSA records of {host} are not signed, so senders cannot use them.",
        title="The TLSA records are not signed",
        cause=kinds.UNSIGNED_TLSA,
    )
    UNUSABLE = warning(
        "None of the TLSA records of {host} is of a kind that works for mail.",
        title="No TLSA record is usable for mail",
        cause=kinds.UNUSABLE_TLSA,
    )


@check(
    "dane",
    Dane,
    area="smtp",
    version=1,
    needs=[collected],
    cites="RFC 7672",
    reproduce="dig +dnssec _25._tcp.{host} TLSA",
)
def dane(result: Result) -> Observations:
    """TLSA records, or their denial, validate, and the certificate matches one, behind signed MX records."""
    servers = [server for server in _servers(result) if server.tlsa != "absent"]
    if not servers:
        raise Inapplicable
    faults = {"insecure": Dane.INSECURE, "unusable": Dane.UNUSABLE, "bogus": Dane.BOGUS}
    for server in servers:
        if server.tlsa in faults:
            yield faults[server.tlsa](host=server.name)
        if server.dane == "mismatch":
            yield Dane.MISMATCH(host=server.name, ip=server.ip)
        elif server.dane == "match" and server.mx_signed is False:
            yield Dane.MX_UNSIGNED(host=server.name)
        elif server.dane == "match" and server.mx_signed:
            yield Dane.MATCH(host=server.name, ip=server.ip)
    _require(servers, _dane_is_known)


def _dane_is_known(server: MailServer) -> bool:
    if server.dane == "match":
        return server.mx_signed is not None
    return bool(server.dane) or server.tlsa == "bogus"
