from typing import TypeVar

from healthcheck.engine.checks.spf import parse_spf
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import MailPolicy, Policy
from healthcheck.model.result import Result

P = TypeVar("P", bound=Policy)


def mail_of(result: Result) -> MailPolicy:
    assert result.dkim is not None
    return result.dkim


def measured(policy: P) -> P:
    if policy.status == "unmeasured":
        raise NotMeasured(policy.reason)
    return policy


def require(mail: MailPolicy, *fields: str) -> None:
    for field in fields:
        if field in mail.unmeasured:
            raise NotMeasured(mail.unmeasured[field])


def has_no_mail(mail: MailPolicy) -> bool:
    """Whether the domain names neither a server that takes its mail nor one that may send it."""
    return mail.receives_no_mail and (mail.spf.status == "absent" or sends_no_mail(mail))


def sends_no_mail(mail: MailPolicy) -> bool:
    return mail.spf.status == "valid" and parse_spf(mail.spf.record or "").is_null
