"""The cause of all that depends on a domain that its registry does not publish."""

from healthcheck.engine.checks.causes import delegation, mail, records, web, zone
from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import TAKEOVER_RISK, Party

# Its party is the parent, because only the registrar knows the holder.
TAKEOVER = Kind(
    TAKEOVER_RISK,
    Party.PARENT,
    "Takeover risk: the domain relies on one that does not exist in DNS",
    "What points to that domain does not work. Unless it is reserved or on hold, anyone can register it and "
    "take over all of the DNS through a name server, or else mail, the web site or reports.",
    "The holder must at once remove every record that points to that domain, in the zone and in the "
    "delegation at the registrar. Or, to keep using it, have it registered, renewed or released from hold.",
    command="dig +trace +nodnssec {unregistered} NS",
    stops="dns",
)
# The kinds whose findings follow from it if they name what is at risk.
FOLLOW_BY_NAME = (
    delegation.DELEGATION_DIFFERS,
    delegation.GLUE_DIFFERS,
    delegation.SERVER_ALIAS,
    mail.MX_WITHOUT_ADDRESS,
    mail.UNAUTHORISED_DMARC_REPORTS,
    records.INVALID_SPF,
    records.MX_ALIAS,
    web.BROKEN_REDIRECT,
    zone.SOA_CONTACT,
    zone.SOA_PRIMARY,
)
# The kinds that follow if one of these labels below the domain is at risk.
FOLLOW_BY_LABEL = {
    mail.NO_DMARC: ("_dmarc",),
    mail.INVALID_MTA_STS: ("mta-sts",),
    mail.NO_TLS_RPT: ("_smtp._tls",),
}
