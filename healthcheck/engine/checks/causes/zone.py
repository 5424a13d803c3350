"""Causes in what the zone holds: its name, its SOA record and its aliases."""

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import Party

ODD_NAME = Kind(
    "odd-name",
    Party.PARENT,
    "The domain's name breaks the rules for host names",
    "Some browsers, mail servers and certificate authorities refuse such a name.",
    "Register a name of letters, digits and single inner hyphens, and move the domain's services to it.",
    command="dig @{address} {domain} SOA +norecurse +noall +answer",
)
SOA_TIMERS = Kind(
    "soa-timers",
    Party.ZONE,
    "The SOA timers are outside the advised range",
    "Secondary servers may poll too often or drop the zone in a short outage, or new names be slow to "
    "appear.",
    "Set the SOA refresh to 14400, retry to 3600, expire to 1209600 and minimum to 3600 seconds, or near "
    "that.",
)
SOA_CONTACT = Kind(
    "soa-contact",
    Party.ZONE,
    "The contact address in the SOA record does not work",
    "Those who notice a fault in the domain cannot write to whoever runs it. Lookups are not affected.",
    "Put a working mail address in the SOA RNAME, with a dot for its @, as in hostmaster.example.com.",
)
SOA_PRIMARY = Kind(
    "soa-primary",
    Party.ZONE,
    "The SOA record names no working primary server",
    "Dynamic updates and NOTIFY messages may go astray. Lookups are not affected.",
    "Put the primary name server's own host name, with its A or AAAA record, in the SOA MNAME.",
)
BROKEN_ALIAS = Kind(
    "broken-alias",
    Party.ZONE,
    "An alias (CNAME) leads nowhere",
    "Lookups of that name fail with SERVFAIL, so whatever uses it is unreachable.",
    "Point the alias at a name that works, or remove it.",
    command="dig {query_name} +cd",
    stops="dns",
)
UNUSUAL_MAIL_RECORDS = Kind(
    "unusual-mail-records",
    Party.ZONE,
    "The MX or SPF records do not suit this zone",
    "Senders and receivers may disagree on whether the domain takes part in mail.",
    "Publish exactly `MX 0 .` and `v=spf1 -all` if the domain takes no part in mail.",
)
WRONG_CSYNC = Kind(
    "wrong-csync",
    Party.ZONE,
    "The CSYNC record cannot be acted on",
    "The parent will not copy the zone's NS and address records to the delegation. Lookups are not affected.",
    "Publish one CSYNC record, whose serial is not ahead of the SOA's, or remove it.",
)
WRONG_ZONEMD = Kind(
    "wrong-zonemd",
    Party.ZONE,
    "The zone's digest (ZONEMD) cannot be verified",
    "Servers that verify the digest may refuse to load the zone.",
    "Have the signer make one SHA-384 digest anew for each serial, or remove the ZONEMD records.",
)
UNTIDY_CAA = Kind(
    "untidy-caa",
    Party.ZONE,
    "A CAA record has no effect",
    "Certificate authorities pass over it, so it does not restrict or report what it was meant to.",
    "Correct that CAA record, or remove it.",
)
