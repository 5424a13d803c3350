"""A mail server's TLSA records, as a sender finds them (RFC 7672 §2.2)."""

from typing import NamedTuple

from healthcheck import doubt
from healthcheck.engine.collect.smtp.dane import Tlsa, usable
from healthcheck.engine.dns.facts.dnssec.trust import Security, validate
from healthcheck.engine.dns.facts.lookups import lookup
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Failure
from healthcheck.engine.dns.wire.records import AAAA, CNAME, SOA, TLSA, A
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Exchanger, TlsaStatus

NO_DANE = ("absent", "insecure")


class Published(NamedTuple):
    status: TlsaStatus | None  # None if we could not find out
    base: str  # the name that the records are for, which senders ask for in the handshake
    records: frozenset[Tlsa] = frozenset()  # those that senders use


async def published_tlsa(zone: Zone, host: Exchanger) -> Published:
    """The host's TLSA records: at the end of a signed chain of aliases, or else at the MX name."""
    rtype = AAAA if ":" in host.addresses[0] else A
    try:
        signed = await validate(zone, host.name, rtype) is Security.SECURE
        if host.alias and signed:
            aliases = (await lookup(zone, host.name, rtype)).aliases
            if aliases and (found := await _tlsa_at(zone, aliases[-1].target)).status not in NO_DANE:
                return found
        elif host.alias:
            signed = await validate(zone, host.name, CNAME) is Security.SECURE
        return await (_tlsa_at if signed else _tlsa_below_unsigned)(zone, host.name)
    except NotMeasured:
        return Published(None, host.name)


async def _tlsa_at(zone: Zone, base: str) -> Published:
    name = f"_25._tcp.{base}"
    answer = await lookup(zone, name, TLSA, dnssec=True)
    if answer.failure is Failure.BAD_NAME:
        return Published("absent", base)
    if answer.failure is Failure.SILENT:
        # Only a server that still answers others can be said to drop this one kind of query.
        return Published("bogus" if await _still_answers(zone, base) else None, base)
    security = await validate(zone, name, TLSA)
    if security is Security.BOGUS or answer.failed:
        return Published("bogus", base)
    if not answer.records:
        return Published("absent", base)
    if security is Security.INSECURE:
        return Published("insecure", base)
    records = usable([record.rdata for record in answer.records])
    return Published("secure" if records else "unusable", base, records)


async def _tlsa_below_unsigned(zone: Zone, base: str) -> Published:
    """The TLSA records of an unsigned host. Senders do not ask, so a failed lookup means nothing."""
    with doubt.within(None):
        answer = await lookup(zone, f"_25._tcp.{base}", TLSA)
    return Published("insecure" if answer.records else "absent", base)


async def _still_answers(zone: Zone, base: str) -> bool:
    """Whether the host's name servers still answer. We ask for the SOA, as the address is cached."""
    return not (await lookup(zone, base, SOA)).failed
