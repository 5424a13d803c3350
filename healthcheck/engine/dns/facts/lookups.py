"""Ordinary lookups on a domain's behalf. Its own names go to its delegation; all others are shared."""

from collections.abc import Iterable
from typing import Any

from healthcheck.engine.dns.facts.delegation import delegation
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Answer, Cut, Lookup, Resolver
from healthcheck.engine.dns.wire.records import AAAA, A, Address, R, RType
from healthcheck.names import ROOT, is_within


async def own_resolver(zone: Zone) -> Resolver:
    delegated = await zone.get(delegation)
    if zone.name == ROOT or not delegated.hosts:
        return zone.network.resolver
    if not delegated.servers:
        delegated.whole()
    return zone.network.resolver.below(Cut(zone.name, delegated.hosts), zone.session)


async def lookup(zone: Zone, name: str, rtype: RType[R], *, dnssec: bool = False) -> Answer[R]:
    """Aliases are followed. With `dnssec`, the answer's reply holds signatures. May raise NotMeasured."""
    return await _find(zone, Lookup(name, rtype, dnssec))


async def lookup_each(zone: Zone, names: Iterable[str], rtype: RType[R]) -> dict[str, Answer[R]]:
    """Names that were not measured are left out. If that is all of them, it raises NotMeasured."""
    answers = await _find_each(zone, [Lookup(name, rtype) for name in names])
    return {asked.name: answer for asked, answer in answers.items()}


async def lookup_addresses(zone: Zone, name: str) -> tuple[Answer[Address], Answer[Address]]:
    """The A and the AAAA answer. Raises NotMeasured unless both were measured."""
    both = Lookup(name, A), Lookup(name, AAAA)
    answers = await _find_each(zone, both)
    return answers.get(both[0]) or await _find(zone, both[0]), answers.get(both[1]) or await _find(
        zone, both[1]
    )


async def _find_each(zone: Zone, lookups: Iterable[Lookup]) -> dict[Lookup, Answer[Any]]:
    def known(asked: Lookup) -> Answer[Any] | None:
        return None if _is_own(zone, asked.name) else zone.network.resolver.cached(asked)

    return await zone.each(lookups, known, lambda asked: _find(zone, asked))


async def _find(zone: Zone, asked: Lookup) -> Answer[Any]:
    if _is_own(zone, asked.name):
        return await (await zone.get(own_resolver)).lookup(asked)
    if answer := zone.network.resolver.cached(asked):
        return answer
    zone.budget.spend(1)
    with zone.budget:
        return await zone.network.resolver.lookup(asked)


def _is_own(zone: Zone, name: str) -> bool:
    return zone.name != ROOT and is_within(name, zone.name)
