"""Where a domain wants reports of failed TLS connections (RFC 8460 §3)."""

from healthcheck.collect.mail.lookups import texts
from healthcheck.collect.mail.taglist import announced, uris_in
from healthcheck.model.mail import Policy
from healthcheck.names import child_of
from healthcheck.zone.zone import Zone


async def tls_rpt(zone: Zone) -> Policy:
    found, tags = announced(await texts(zone, child_of(zone.name, "_smtp._tls")), "v=TLSRPTv1")
    uris = uris_in(tags.get("rua", ""))
    if found.status == "valid" and not all(u and u.lower().startswith(("mailto:", "https://")) for u in uris):
        return Policy("invalid", found.record, "rua= is not a list of mailto: and https: addresses")
    return found
