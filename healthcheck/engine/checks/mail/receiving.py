"""Where mail to the domain goes, and how it is protected on the way."""

from healthcheck.engine.checks.causes import mail as kinds
from healthcheck.engine.checks.causes import records
from healthcheck.engine.checks.causes.zone import UNUSUAL_MAIL_RECORDS
from healthcheck.engine.checks.mail.section import mail_of, measured, require
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import NULL_MX
from healthcheck.model.result import Result

DAY = 86400


class Mx(Tags, prefix="MX_"):
    NONE = notice(
        "There is no MX record, so senders try the domain's own address, if it has one.", cause=records.NO_MX
    )
    NULL = info("A null MX says that the domain takes no mail.")
    NULL_WITH_OTHERS = error(
        "A null MX says that the domain takes no mail, but there are other MX records.",
        cause=records.NULL_MX_AMONG_OTHERS,
    )
    NULL_PREFERENCE = notice(
        "The null MX has preference {preference}.",
        "Write it as `MX 0 .`.",
        title="The null MX has a preference other than 0",
        cause=UNUSUAL_MAIL_RECORDS,
    )
    IS_ADDRESS = error(
        "The MX host {host} is an address, where only a name works.",
        "Give the server a name with an address record, and put that name in the MX record.",
        title="An MX record holds an IP address",
        cause=records.INVALID_MX,
    )
    IS_ALIAS = warning(
        "The MX host {host} is an alias.",
        cause=records.MX_ALIAS,
        command="dig {host} CNAME",
    )
    NO_ADDRESS = error("The MX host {host} has no address.", cause=kinds.MX_WITHOUT_ADDRESS)
    UNRESOLVABLE = error(
        "Senders cannot look up the MX host {host}, since {fault}.", cause=kinds.UNRESOLVABLE_MX
    )


@check(
    "mx",
    Mx,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 5321 §5.1, RFC 7505",
    reproduce="dig {domain} MX",
)
def exchangers(result: Result) -> Observations:
    """The MX records name hosts that have addresses, or a null MX alone declines all mail."""
    mail = mail_of(result)
    require(mail, "mx")
    if not mail.mx:
        yield Mx.NONE()
        return
    for host in mail.mx:
        if host.name == NULL_MX:
            yield Mx.NULL() if mail.receives_no_mail else Mx.NULL_WITH_OTHERS()
            if host.preference:
                yield Mx.NULL_PREFERENCE(preference=host.preference)
        elif host.is_address:
            yield Mx.IS_ADDRESS(host=host.name)
        elif host.unresolvable:
            yield Mx.UNRESOLVABLE(host=host.name, fault=host.unresolvable)
        elif not host.addresses and not host.unmeasured:
            yield Mx.NO_ADDRESS(host=host.name)
        elif host.alias:
            yield Mx.IS_ALIAS(host=host.name)
    for host in mail.mx:
        if host.unmeasured and not host.addresses:
            raise NotMeasured(host.unmeasured)


class Sts(Tags, prefix="MTA_STS_"):
    ABSENT = info("There is no MTA-STS policy.")
    INVALID = warning("Senders ignore the MTA-STS policy: {reason}.", cause=kinds.INVALID_MTA_STS)
    NOT_ENFORCED = notice(
        "The MTA-STS policy is in mode {mode}, so it protects no mail.",
        "Change the mode to enforce once reports show no failures.",
        title="The MTA-STS policy is not enforced",
        cause=kinds.WEAK_MTA_STS,
    )
    SHORT_LIVED = notice(
        "Senders keep the MTA-STS policy for only {seconds} seconds.",
        "Raise max_age to a week or more.",
        title="The MTA-STS policy lasts less than a day",
        cause=kinds.WEAK_MTA_STS,
    )
    MX_REFUSED = error(
        "The MTA-STS policy forbids senders to deliver to the MX host {host}.",
        title="The MTA-STS policy forbids delivery to an MX host",
        cause=kinds.MX_NOT_IN_MTA_STS,
    )
    MX_UNLISTED = warning(
        "The MTA-STS policy under test does not list the MX host {host}.",
        title="The MTA-STS policy under test leaves out an MX host",
        cause=kinds.MX_NOT_IN_MTA_STS,
    )


@check(
    "mta-sts",
    Sts,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 8461",
    reproduce="dig _mta-sts.{domain} TXT; curl -i https://mta-sts.{domain}/.well-known/mta-sts.txt",
)
def mta_sts(result: Result) -> Observations:
    """An MTA-STS policy, if there is one, can be fetched, is enforced and lists every MX host."""
    mail = mail_of(result)
    policy = measured(mail.mta_sts)
    if policy.status == "absent":
        yield Sts.ABSENT()
        raise Inapplicable
    if policy.status == "invalid":
        yield Sts.INVALID(reason=policy.reason)
        return
    if policy.mode != "enforce":
        yield Sts.NOT_ENFORCED(mode=policy.mode)
    elif (policy.max_age or 0) < DAY:
        yield Sts.SHORT_LIVED(seconds=policy.max_age)
    if policy.mode != "none":
        require(mail, "mx")
        for host in mail.mx or ():
            if host.name != NULL_MX and not policy.allows(host.name):
                yield (Sts.MX_REFUSED if policy.forbids(host.name) else Sts.MX_UNLISTED)(host=host.name)


class Rpt(Tags, prefix="TLS_RPT_"):
    ABSENT = info("There is no TLS-RPT record.")
    NEEDED = notice(
        "There is an MTA-STS policy, but nowhere for senders to report that it stops their mail.",
        cause=kinds.NO_TLS_RPT,
    )
    INVALID = warning("Senders ignore the TLS-RPT record: {reason}.", cause=kinds.INVALID_TLS_RPT)


@check(
    "tls-rpt",
    Rpt,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 8460 §3",
    reproduce="dig _smtp._tls.{domain} TXT",
)
def tls_rpt(result: Result) -> Observations:
    """A TLS-RPT record is valid if there is one, and a domain with MTA-STS has one."""
    mail = mail_of(result)
    policy = measured(mail.tls_rpt)
    if policy.status == "invalid":
        yield Rpt.INVALID(reason=policy.reason)
    elif policy.status == "absent" and mail.mta_sts.mode in ("enforce", "testing"):
        yield Rpt.NEEDED()
    elif policy.status == "absent":
        yield Rpt.ABSENT()
        raise Inapplicable
