"""A mail server's TLSA records, which count only if DNSSEC vouches for them (RFC 7672 §2.2)."""

from healthcheck.collect.smtp.dane import Tlsa, usable
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import TlsaStatus
from healthcheck.wire.records import TLSA
from healthcheck.zone.dnssec.trust import is_secure
from healthcheck.zone.lookups import lookup
from healthcheck.zone.zone import Zone


async def published_tlsa(zone: Zone, host: str) -> tuple[TlsaStatus | None, list[Tlsa]]:
    """The records that senders would use. The status is None if we could not find out."""
    name = f"_25._tcp.{host}"
    try:
        answer = await lookup(zone, name, TLSA, dnssec=True)
        if not answer.records:
            return None if answer.failed else "absent", []
        if not await is_secure(zone, name, TLSA):
            return "insecure", []
    except NotMeasured:
        return None, []
    records = usable([record.rdata for record in answer.records])
    return "secure" if records else "unusable", records
