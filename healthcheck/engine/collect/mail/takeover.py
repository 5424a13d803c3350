"""The names that a domain's mail relies on. All but TLS-RPT's addresses have been looked up already."""

from contextlib import suppress

from healthcheck.engine.checks.spf import is_spf, parse_spf
from healthcheck.engine.collect.mail.dmarc import consent_name, destinations
from healthcheck.engine.collect.mail.lookups import texts
from healthcheck.engine.collect.mail.spf import MOST_LOOKUPS
from healthcheck.engine.collect.mail.taglist import report_hosts
from healthcheck.engine.dns.facts.registration import Reference, takeover_of
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import MX, NS, TXT, A
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import NULL_MX, MailPolicy
from healthcheck.model.mail_reasons import LookupReason
from healthcheck.model.operators import registrable_domain
from healthcheck.model.takeover import Takeover, Use
from healthcheck.names import child_of, is_within

MOST_REPORT_HOSTS = 5
SPF_LOOKUPS = {"include": TXT, "a": A, "exists": A, "mx": MX}


async def mail_takeover(zone: Zone, mail: MailPolicy) -> Takeover | None:
    references: list[Reference] = [
        ("mx", host.name, host.name, A)
        for host in mail.mx or ()
        if host.name != NULL_MX and not host.is_address and host.unmeasured != LookupReason.TOO_MANY_HOSTS
    ]
    if mail.spf.record:
        references += await _spf_references(zone)
    labels: list[tuple[Use, str]] = [
        ("dmarc", "_dmarc"),
        ("mta-sts", "_mta-sts"),
        ("tls-reports", "_smtp._tls"),
    ]
    labels += [("dkim", f"{each.lower()}._domainkey") for each in zone.network.settings.mail.dkim_selectors]
    for use, label in labels:
        references.append((use, name := child_of(zone.name, label), name, TXT))
    if mail.mta_sts.record:
        references.append(("mta-sts", name := child_of(zone.name, "mta-sts"), name, A))
    if not mail.dmarc.inherited_from:
        for host in destinations(zone.name, mail.dmarc):
            if not is_within(zone.name, host):
                references.append(("dmarc-reports", host, consent_name(zone.name, host), TXT))
    for host in report_hosts(mail.tls_rpt.record, ("rua",), ("mailto:", "https:"))[:MOST_REPORT_HOSTS]:
        if (domain := registrable_domain(host)) and not is_within(zone.name, domain):
            references.append(("tls-reports", host, domain, NS))
    gap = mail.unmeasured.get("mx") or (None if mail.spf.record else mail.spf.reason)
    return await takeover_of(zone, references, gap)


async def _spf_references(zone: Zone) -> list[Reference]:
    """The names in the SPF policy and in those that it includes, even beyond one that is an error."""
    references: list[Reference] = []
    policies = [zone.name]
    for name in policies:
        with suppress(NotMeasured):  # the reference to the policy tells of that
            for policy in map(parse_spf, filter(is_spf, await texts(zone, name))):
                terms = [(mechanism.name, mechanism.target) for mechanism in policy.mechanisms]
                for term, written in [*terms, ("include", policy.redirect)]:
                    if term == "all" or len(references) >= 2 * MOST_LOOKUPS:
                        break
                    target = (written or "").replace("\\", "\\092").removesuffix(".")
                    if target and term in SPF_LOOKUPS and "%" not in target:
                        references.append(("spf", target, target, SPF_LOOKUPS[term]))
                        if term == "include" and target not in policies:
                            policies.append(target)
    return references
