from healthcheck.engine.checks.causes.takeover import TAKEOVER
from healthcheck.engine.checks.mail.section import mail_of
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, warning
from healthcheck.engine.checks.takeover import UNREGISTERED, risks
from healthcheck.model.result import Result
from healthcheck.model.takeover import Use


class Mail(Tags, suffix="_UNREGISTERED", cause=TAKEOVER):
    MX = error(
        f"The MX host {UNREGISTERED} Whoever does can receive the domain's mail.",
        title="A mail server is under an unregistered domain",
    )
    SPF = error(
        f"In the SPF policy, {UNREGISTERED} Whoever does can send mail as the domain.",
        title="The SPF policy trusts an unregistered domain",
    )
    MTA_STS = error(
        f"The alias {UNREGISTERED} Whoever does controls the MTA-STS policy.",
        title="The MTA-STS policy is left to an unregistered domain",
    )
    DMARC = error(
        f"The alias {UNREGISTERED} Whoever does sets the DMARC policy.",
        title="The DMARC policy is left to an unregistered domain",
    )
    DKIM = error(
        f"The alias {UNREGISTERED} Whoever does can sign mail as the domain.",
        title="A DKIM key is left to an unregistered domain",
    )
    DMARC_REPORTS = warning(
        f"For DMARC reports, {UNREGISTERED} Whoever does can read them.",
        title="DMARC reports go to an unregistered domain",
    )
    TLS_RPT = warning(
        f"For TLS reports, {UNREGISTERED} Whoever does can read them.",
        title="TLS reports go to an unregistered domain",
    )


TAGS: dict[Use, Tag] = {
    "mx": Mail.MX,
    "spf": Mail.SPF,
    "mta-sts": Mail.MTA_STS,
    "dmarc": Mail.DMARC,
    "dkim": Mail.DKIM,
    "dmarc-reports": Mail.DMARC_REPORTS,
    "tls-reports": Mail.TLS_RPT,
}


@check(
    "takeover-mail",
    Mail,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 5321 §5.1, RFC 7208 §11.3",
    reproduce="dig {domain} MX {domain} TXT",
)
def registered_mail_names(result: Result) -> Observations:
    """No MX host, SPF term, alias or report address is under a domain that anyone could register."""
    return risks(mail_of(result).takeover, TAGS)
