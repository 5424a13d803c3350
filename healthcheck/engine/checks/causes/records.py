"""Causes in the zone's mail records, which both the DNS checks and the mail checks see."""

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import Party

NO_MX = Kind(
    "no-mx",
    Party.ZONE,
    "No MX record",
    "Senders try the domain's own address instead, and mail may wait for days before it bounces.",
    "Add an MX record, or `MX 0 .` if the domain takes no mail.",
)
NULL_MX_AMONG_OTHERS = Kind(
    "null-mx-among-others",
    Party.ZONE,
    "A null MX beside other MX records",
    "The zone says both that the domain takes no mail and where to deliver it, so some senders bounce it.",
    "Remove either the null MX or the others.",
    stops="mail",
)
MX_ALIAS = Kind(
    "mx-alias",
    Party.ZONE,
    "An MX record points to an alias (CNAME)",
    "Most senders follow the alias, but strict ones do not deliver.",
    "Point the MX record at the host's own name, which has its A or AAAA records.",
)
INVALID_MX = Kind(
    "invalid-mx",
    Party.ZONE,
    "An MX record does not hold a valid host name",
    "Senders may be unable to find that mail server, and mail for it bounces or is delayed.",
    "Put the mail server's host name in the MX record, never its IP address.",
    stops="mail",
)
NO_SPF = Kind(
    "no-spf",
    Party.ZONE,
    "No SPF policy",
    "Receivers cannot tell the domain's mail from forgeries, and some refuse it or take it for spam.",
    "Publish an SPF policy as a TXT record: `v=spf1 -all` if the domain sends no mail.",
    advice=True,
)
INVALID_SPF = Kind(
    "invalid-spf",
    Party.ZONE,
    "The SPF policy is invalid",
    "Receivers get a permerror, so the policy protects nothing and the domain's own mail may be refused.",
    "Publish exactly one TXT record that starts with `v=spf1`, and fix its syntax.",
)
