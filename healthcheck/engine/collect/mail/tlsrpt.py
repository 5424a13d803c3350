"""Where a domain wants reports of failed TLS connections (RFC 8460 §3)."""

from healthcheck.engine.collect.mail.lookups import texts
from healthcheck.engine.collect.mail.taglist import announced, uris_in
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.model.mail import Policy
from healthcheck.model.mail_reasons import RecordReason
from healthcheck.names import child_of


async def tls_rpt(zone: Zone) -> Policy:
    found, tags = announced(await texts(zone, child_of(zone.name, "_smtp._tls")), "v=TLSRPTv1")
    uris = uris_in(tags.get("rua", ""))
    if found.status == "valid" and not all(u and u.lower().startswith(("mailto:", "https://")) for u in uris):
        return Policy("invalid", found.record, RecordReason.TLS_RPT_BAD_RUA)
    return found
