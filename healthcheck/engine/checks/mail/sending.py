"""How receivers can tell the domain's mail from forgeries."""

from healthcheck.engine.checks.causes import mail as kinds
from healthcheck.engine.checks.causes import records
from healthcheck.engine.checks.mail.section import has_no_mail, mail_of, measured, require, sends_no_mail
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.errors import NotMeasured
from healthcheck.model.mail_reasons import RecordReason
from healthcheck.model.result import Result

FEWEST_BITS, ADVISED_BITS = 1024, 2048


class Spf(Tags, prefix="SPF_"):
    ABSENT = warning(
        "There is no SPF policy, so receivers cannot tell who may send the domain's mail.",
        "List the domain's senders in one TXT record that starts with `v=spf1` and ends in ~all or -all.",
        cause=records.NO_SPF,
    )
    ABSENT_NO_MAIL = notice(
        "The domain seems to have no mail, but no SPF policy says so.",
        "If it sends none, publish the TXT record `v=spf1 -all`.",
        title="No SPF policy for a domain without mail",
        cause=records.NO_SPF,
    )
    INVALID = error(
        "Receivers cannot use the SPF policy: {reason}.",
        "Publish one well-formed SPF record, whose includes exist and need at most 10 lookups in all.",
        cause=records.INVALID_SPF,
    )
    ALLOWS_ALL = error(
        "The SPF policy lets anyone send as the domain.",
        title="The SPF policy allows any sender",
        cause=kinds.OPEN_SPF,
    )
    NEUTRAL = warning(
        "The SPF policy says nothing against the senders that it does not list.",
        title="The SPF policy is neutral about unlisted senders",
        cause=kinds.OPEN_SPF,
    )
    VALID = info("The SPF policy is valid, and needs {lookups} of the 10 lookups allowed.")


@check("spf", Spf, area="mail", version=1, needs=[collected], cites="RFC 7208", reproduce="dig {domain} TXT")
def spf(result: Result) -> Observations:
    """There is one SPF policy, valid with all that it includes, and it disowns unlisted senders."""
    mail = mail_of(result)
    policy = measured(mail.spf)
    if policy.status == "absent":
        yield Spf.ABSENT_NO_MAIL() if has_no_mail(mail) else Spf.ABSENT()
    elif policy.status == "invalid":
        yield Spf.INVALID(reason=policy.reason)
    elif policy.others == "pass":
        yield Spf.ALLOWS_ALL()
    elif policy.others == "neutral":
        yield Spf.NEUTRAL()
    else:
        yield Spf.VALID(lookups=policy.lookups)


class Dmarc(Tags, prefix="DMARC_"):
    ABSENT = warning(
        "There is no DMARC policy, so mail that forges the domain's From address gets through.",
        "Publish `v=DMARC1; p=none; rua=mailto:...` at _dmarc, and tighten p= as the reports allow.",
        title="No DMARC policy",
        cause=kinds.NO_DMARC,
    )
    OPEN_NO_MAIL = notice(
        "The domain seems to have no mail, but no DMARC policy rejects mail in its name.",
        "If it sends none, publish `v=DMARC1; p=reject` at _dmarc.",
        title="No rejecting DMARC policy for a domain without mail",
        cause=kinds.NO_DMARC,
    )
    INVALID = error(
        "The DMARC policy at _dmarc.{name} is broken: {reason}.",
        title="The DMARC policy is invalid",
        cause=kinds.INVALID_DMARC,
        command="dig _dmarc.{name} TXT",
    )
    POLICY_NONE = notice(
        "The DMARC policy that applies is none, which stops no forgery.",
        "Once reports show that all real mail passes, set p= and sp= to quarantine or reject, without t=y.",
        title="The DMARC policy is none",
        cause=kinds.NO_DMARC,
    )
    MALFORMED = warning(
        "Receivers ignore `{text}` in the DMARC records.",
        "Start the record with `v=DMARC1;`, and correct or remove what is malformed or repeated.",
        title="Receivers ignore part of the DMARC record",
        cause=kinds.INVALID_DMARC,
    )
    OBSOLETE_TAG = notice(
        "The DMARC record has obsolete tags, which newer receivers ignore: {tag_list}.",
        cause=kinds.OBSOLETE_DMARC_TAGS,
    )
    REPORTS_UNAUTHORISED = notice(
        "Receivers send no DMARC reports to {destination}, which has not agreed to take them.",
        cause=kinds.UNAUTHORISED_DMARC_REPORTS,
    )
    ENFORCED = info("The DMARC policy at _dmarc.{name} says {policy}.")


@check(
    "dmarc",
    Dmarc,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 9989",
    reproduce="dig _dmarc.{domain} TXT",
)
def dmarc(result: Result) -> Observations:
    """A valid DMARC policy, the domain's own or inherited, has forged mail quarantined or rejected."""
    mail = mail_of(result)
    policy = measured(mail.dmarc)
    name = policy.inherited_from or result.domain
    yield from (Dmarc.MALFORMED(text=text) for text in policy.ignored)
    yield from (Dmarc.REPORTS_UNAUTHORISED(destination=host) for host in policy.unauthorised)
    if policy.obsolete and not policy.inherited_from:
        yield Dmarc.OBSOLETE_TAG(tag_list=policy.obsolete)
    if policy.status == "invalid":
        yield Dmarc.INVALID(name=name, reason=policy.reason)
    elif has_no_mail(mail) and policy.policy != "reject":
        yield Dmarc.OPEN_NO_MAIL()
    elif policy.status == "absent":
        yield Dmarc.ABSENT()
    elif policy.policy == "none":
        yield Dmarc.POLICY_NONE()
    else:
        yield Dmarc.ENFORCED(name=name, policy=policy.policy)
    if policy.unverified:
        raise NotMeasured(policy.unverified)


class Dkim(Tags, prefix="DKIM_"):
    KEY = info("There is a DKIM key of {bits} bits at selector {selector}.")
    REVOKED = info("The DKIM key at selector {selector} is revoked.")
    INVALID = warning(
        "The DKIM key at selector {selector} is unusable: {reason}.",
        title="A DKIM record is invalid",
        cause=kinds.INVALID_DKIM_KEY,
    )
    KEY_TOO_SHORT = error(
        "Receivers reject the {bits}-bit RSA key at DKIM selector {selector}.",
        "Publish and sign with an RSA key of 2048 bits.",
        title="A DKIM key is too short for receivers",
        cause=kinds.INVALID_DKIM_KEY,
    )
    KEY_SHORT = notice(
        "The RSA key at DKIM selector {selector} has only {bits} bits.", cause=kinds.SHORT_DKIM_KEY
    )


@check(
    "dkim",
    Dkim,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 6376 §3.6.1, RFC 8301",
    reproduce="dig default._domainkey.{domain} TXT",
)
def dkim(result: Result) -> Observations:
    """The DKIM keys at the configured selectors are well formed and long enough."""
    mail = mail_of(result)
    for selector, key in mail.keys.items():
        if key.status == "invalid":
            yield Dkim.INVALID(selector=selector, reason=key.reason)
        elif key.status == "absent":
            yield Dkim.REVOKED(selector=selector)
        elif key.bits and key.algorithm == "rsa" and key.bits < ADVISED_BITS:
            tag = Dkim.KEY_TOO_SHORT if key.bits < FEWEST_BITS else Dkim.KEY_SHORT
            yield tag(selector=selector, bits=key.bits)
        elif key.bits:
            yield Dkim.KEY(selector=selector, bits=key.bits)
    for key in mail.keys.values():
        measured(key)
    if not mail.keys:
        if has_no_mail(mail) or sends_no_mail(mail):
            raise Inapplicable
        raise NotMeasured(RecordReason.DKIM_NOT_FOUND)


class Obsolete(Tags, prefix="OBSOLETE_"):
    ADSP = notice(
        "There is an ADSP record, which DMARC has replaced.",
        "Remove the record at _adsp._domainkey.",
        title="An obsolete ADSP record",
        cause=kinds.OBSOLETE_MAIL_RECORDS,
    )
    SPF_TYPE = notice(
        "There is a record of type SPF, which receivers do not read.",
        "Keep the policy in a TXT record only.",
        title="A record of the obsolete type SPF",
        cause=kinds.OBSOLETE_MAIL_RECORDS,
    )


@check(
    "obsolete-records",
    Obsolete,
    area="mail",
    version=1,
    needs=[collected],
    cites="RFC 7208 §3.1, RFC 5617 (historic)",
    reproduce="dig {domain} TYPE99 _adsp._domainkey.{domain} TXT",
)
def obsolete_records(result: Result) -> Observations:
    """There is no ADSP record, and none of type SPF."""
    mail = mail_of(result)
    if mail.adsp:
        yield Obsolete.ADSP()
    if mail.spf_real:
        yield Obsolete.SPF_TYPE()
    require(mail, "adsp", "spf_real")
