"""A domain's MX hosts and their addresses, for the `mail`, `smtp` and `geoip` collectors."""

from healthcheck.engine.collect.mail.lookups import Unanswered, records, records_in, security
from healthcheck.engine.dns.facts.dnssec.trust import Security
from healthcheck.engine.dns.facts.lookups import lookup_addresses
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import AAAA, MX, A
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import NULL_MX, Exchanger
from healthcheck.model.mail_reasons import LookupReason

MOST_HOSTS = 20
MOST_ADDRESSES = 16  # of each family, for one host


async def mail_hosts(zone: Zone) -> list[Exchanger]:
    """The MX hosts with their addresses (a fact). Of those beyond the limit, the first stands for all."""
    listed = sorted({(mx.preference, mx.exchange) for mx in await records(zone, zone.name, MX)})
    hosts = [Exchanger(name, preference) for preference, name in listed[: MOST_HOSTS + 1]]
    for host in hosts[MOST_HOSTS:]:
        host.unmeasured = LookupReason.TOO_MANY_HOSTS
    named = [host for host in hosts[:MOST_HOSTS] if host.name != NULL_MX and not host.is_address]
    for finding in [zone.start(_find_addresses(zone, host)) for host in named]:
        await finding
    return hosts


async def mx_security(zone: Zone) -> Security | None:
    """What a validating resolver makes of the MX records (a fact)."""
    return await security(zone, zone.name, MX)


async def _find_addresses(zone: Zone, host: Exchanger) -> None:
    try:
        answers = await lookup_addresses(zone, host.name)
    except NotMeasured as error:
        host.unmeasured = str(error)
        return
    failures = []
    for rtype, answer in zip((A, AAAA), answers, strict=True):
        host.alias |= bool(answer.aliases)
        try:
            addresses = sorted({record.address for record in records_in(answer, rtype)})
        except Unanswered as failure:
            failures.append(failure)
            continue
        host.addresses += addresses[:MOST_ADDRESSES]
        if len(addresses) > MOST_ADDRESSES:
            host.unmeasured = LookupReason.TOO_MANY_ADDRESSES
    if silences := [failure for failure in failures if not failure.fault]:
        host.unmeasured = str(silences[0])
    elif failures and not host.addresses:
        host.unresolvable = failures[0].fault
    elif host.addresses and await _is_bogus(zone, host) and await zone.get(mx_security) is not Security.BOGUS:
        host.unresolvable = LookupReason.BOGUS  # behind bogus MX records, senders never get this far


async def _is_bogus(zone: Zone, host: Exchanger) -> bool:
    """Whether none of the host's addresses gets past a validating resolver."""
    for rtype in dict.fromkeys(AAAA if ":" in address else A for address in host.addresses):
        if await security(zone, host.name, rtype) is not Security.BOGUS:
            return False
    return True
