from healthcheck.engine.checks.causes.takeover import TAKEOVER
from healthcheck.engine.checks.mail.section import mail_of
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, warning
from healthcheck.engine.checks.takeover import UNREGISTERED, risks
from healthcheck.model.result import Result
from healthcheck.model.takeover import Use


class Mail(Tags, suffix="_UNREGISTERED", cause=TAKEOVER):
    MX = error(
        f"The MX host {UNREGISTERED} Whoever gets it can receive the domain's mail.",
        title="A mail server is under a nonexistent domain",
    )
    SPF = error(
        f"In the SPF policy, {UNREGISTERED} Whoever gets it can send mail as the domain.",
        title="The SPF policy trusts a nonexistent domain",
    )
    MTA_STS = error(
        f"The alias {UNREGISTERED} Whoever gets it controls the MTA-STS policy.",
        title="The MTA-STS policy is left to a nonexistent domain",
    )
    DMARC = error(
        f"The alias {UNREGISTERED} Whoever gets it sets the DMARC policy.",
        title="The DMARC policy is left to a nonexistent domain",
    )
    DKIM = error(
        f"The alias {UNREGISTERED} Whoever gets it can sign mail as the domain.",
        title="A DKIM key is left to a nonexistent domain",
    )
    DMARC_REPORTS = warning(
        f"For DMARC reports, {UNREGISTERED} Whoever gets it can read them.",
        title="DMARC reports go to a nonexistent domain",
    )
    TLS_RPT = warning(
        f"For TLS reports, {UNREGISTERED} Whoever gets it can read them.",
        title="TLS reports go to a nonexistent domain",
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
    """No MX host, SPF term, alias or report address is under a domain that does not exist in DNS."""
    return risks(mail_of(result).takeover, TAGS)
