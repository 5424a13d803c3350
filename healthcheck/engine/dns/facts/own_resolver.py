"""The resolver for a domain's own names. It asks as the test cases do, so that both use the same replies."""

from functools import partial

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.parent import parent
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Cut, Dialects, Lookup, Resolver
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import AAAA, DS, MX, TXT, A
from healthcheck.names import ROOT

ASKED_OF_ALL = A, AAAA, MX, TXT  # at the apex


async def own_resolver(zone: Zone) -> Resolver:
    delegated = await zone.get(delegation)
    if zone.name == ROOT or not delegated.hosts:
        return zone.network.resolver
    if not delegated.servers:
        delegated.whole()
    plain_at = None if await zone.get(referred_with_ds) else zone.name
    return zone.network.resolver.below(
        Cut(zone.name, delegated.hosts), zone.session, partial(_dialects, plain_at)
    )


async def referred_with_ds(zone: Zone) -> bool:
    return any(each.reply.authority.of(DS) for each in (await zone.get(parent)).replies_above)


def _dialects(plain_at: str | None, lookup: Lookup) -> Dialects:
    if lookup.dnssec:
        return (DNSSEC,)
    return (None, DNSSEC) if lookup.name == plain_at and lookup.type in ASKED_OF_ALL else (DNSSEC, None)
