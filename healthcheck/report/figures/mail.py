from healthcheck.model.mail import MailServer
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED, Gap
from healthcheck.report.questions import Answer, Choices, Domain, Questions, every

QUESTIONS = Questions()
MAIL = "Mail"
_POLICY: Choices = {
    "valid": ("Valid", "good"),
    "invalid": ("Invalid", "error"),
    "absent": ("None", "neutral"),
}


def _status(domain: Domain, policy: str) -> str:
    dkim = domain.result.dkim
    status: str = getattr(dkim, policy).status if dkim else "unmeasured"
    return UNMEASURED if status == "unmeasured" else status


def _reachable(domain: Domain) -> list[MailServer]:
    """One that takes no connections gets no mail, so it neither protects nor exposes any."""
    return [server for server in domain.result.mailservers or () if not server.unreachable]


def no_mail_servers(domain: Domain) -> Gap:
    return UNMEASURED if domain.result.mailservers is None else INAPPLICABLE


@QUESTIONS.add(MAIL, "SPF", _POLICY)
def spf(domain: Domain) -> Answer:
    return _status(domain, "spf")


@QUESTIONS.add(MAIL, "DMARC", _POLICY)
def dmarc(domain: Domain) -> Answer:
    return _status(domain, "dmarc")


@QUESTIONS.add(
    MAIL,
    "Policy of valid DMARC",
    {"reject": ("Reject", "good"), "quarantine": ("Quarantine", "notice"), "none": ("None", "neutral")},
)
def dmarc_policy(domain: Domain) -> Answer:
    dkim = domain.result.dkim
    if dkim is None or dkim.dmarc.status == "unmeasured":
        return UNMEASURED
    return (dkim.dmarc.policy or "none") if dkim.dmarc.status == "valid" else INAPPLICABLE


@QUESTIONS.add(MAIL, "MTA-STS", _POLICY)
def mta_sts(domain: Domain) -> Answer:
    return _status(domain, "mta_sts")


@QUESTIONS.add(
    MAIL, "STARTTLS", {"yes": ("On every mail server", "good"), "no": ("Missing on some or all", "warning")}
)
def starttls(domain: Domain) -> Answer:
    if not domain.result.mailservers:
        return no_mail_servers(domain)
    return every([server.starttls and not server.tls_failure for server in _reachable(domain)])


@QUESTIONS.add(
    MAIL,
    "DANE",
    {
        "match": ("Protects every mail server", "good"),
        "mismatch": ("A certificate or a TLSA lookup fails", "error"),
        "absent": ("Missing on some or all, or MX unsigned", "neutral"),
    },
)
def dane(domain: Domain) -> Answer:
    if not domain.result.mailservers:
        return no_mail_servers(domain)
    servers = _reachable(domain)
    if any(server.dane == "mismatch" or server.tlsa == "bogus" for server in servers):
        return "mismatch"
    # Whoever can forge the MX records leads senders past the TLSA records (RFC 7672 §2.2.1).
    if any(server.dane == "absent" or server.mx_signed is False for server in servers):
        return "absent"
    return "match" if servers and all(server.dane and server.mx_signed for server in servers) else UNMEASURED
