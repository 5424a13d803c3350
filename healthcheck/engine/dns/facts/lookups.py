"""Ordinary lookups on a domain's behalf. Its own names go to its delegation; all others are shared."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from healthcheck import doubt
from healthcheck.engine.dns.facts.dnssec.replies import keys
from healthcheck.engine.dns.facts.own_resolver import own_resolver, referred_with_ds
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.resolve.resolver import Answer, Link, Lookup
from healthcheck.engine.dns.wire.proof import Bogus, Denier, Proven, validate_denial
from healthcheck.engine.dns.wire.records import AAAA, CAA, SPF, TXT, A, Address, R, RType
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT, child_of, is_within

NEVER_THERE = "_adsp._domainkey"  # obsolete, but the mail collector asks for it anyway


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
    if zone.combines and name == child_of(zone.name, "www"):  # often an alias, which need be found only once
        v4 = await _find(zone, both[0])
        if v4.failed or not v4.aliases or v4.links[-1].name != v4.aliases[-1].target:
            return v4, await _find(zone, both[1])
        v6 = await _find(zone, Lookup(v4.aliases[-1].target, AAAA))
        return v4, replace(v6, aliases=v4.aliases + v6.aliases, links=(*v4.links[:-1], *v6.links))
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
        resolver = await zone.get(own_resolver)
        if zone.combines and _is_seldom_there(zone, asked) and (denial := await zone.get(_denial)):
            denies, link = denial
            below = asked.name != zone.name
            with suppress(Bogus, NotMeasured):
                if denies(asked.name, asked.type, below) is Proven.ABSENCE:
                    return Answer(NXDOMAIN if below else NOERROR, [], [], [_link_for(asked, link)])
        return await resolver.lookup(asked)
    if answer := zone.network.resolver.cached(asked):
        return answer
    zone.budget.spend(1)
    with zone.budget:
        return await zone.network.resolver.lookup(asked)


def _is_seldom_there(zone: Zone, asked: Lookup) -> bool:
    if asked.name == zone.name:
        return asked.type in (CAA, SPF)
    return asked.type == TXT and "_" in asked.name and not asked.name.startswith("_dmarc.")


def _link_for(asked: Lookup, denied: Link) -> Link:
    """The link that a denial of another name gives. The apex exists, whatever it lacks."""
    reply = (
        replace(denied.reply, rcode=NOERROR, authoritative=True)
        if asked.name == denied.zone
        else denied.reply
    )
    return Link(asked.name, denied.zone, reply, denied.addresses)


async def _denial(zone: Zone) -> tuple[Denier, Link] | None:
    """A signed zone's denial of one name, which often denies other names and types too (RFC 8198)."""
    if not await zone.get(referred_with_ds):
        return None
    with doubt.within(None), suppress(Bogus, NotMeasured):
        resolver = await zone.get(own_resolver)
        link = (await resolver.lookup(Lookup(child_of(zone.name, NEVER_THERE), TXT))).links[0]
        if link.reply.rcode == NXDOMAIN and not link.reply.answer and link.zone == zone.name:
            for holder in (await zone.get(keys)).holders:
                return validate_denial(holder.ring, link.reply), link
    return None


def _is_own(zone: Zone, name: str) -> bool:
    return zone.name != ROOT and is_within(name, zone.name)
