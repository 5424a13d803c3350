"""A domain's MX hosts and their addresses, for the `mail`, `smtp` and `geoip` collectors."""

import asyncio

from healthcheck.collect.mail.lookups import no_answer, records
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import NULL_MX, Exchanger
from healthcheck.wire.records import AAAA, MX, A
from healthcheck.zone.lookups import lookup_addresses
from healthcheck.zone.zone import Zone

MOST_HOSTS = 20
MOST_ADDRESSES = 16  # of each family, for one host


async def mail_hosts(zone: Zone) -> list[Exchanger]:
    listed = sorted({(mx.preference, mx.exchange) for mx in await records(zone, zone.name, MX)})
    hosts = [Exchanger(name, preference) for preference, name in listed]
    named = [host for host in hosts if host.name != NULL_MX and not host.is_address]
    for host in named[MOST_HOSTS:]:
        host.unmeasured = f"only {MOST_HOSTS} MX hosts are looked up"
    await asyncio.gather(*[_find_addresses(zone, host) for host in named[:MOST_HOSTS]])
    return hosts


async def _find_addresses(zone: Zone, host: Exchanger) -> None:
    try:
        answers = await lookup_addresses(zone, host.name)
    except NotMeasured as error:
        host.unmeasured = str(error)
        return
    for rtype, answer in zip((A, AAAA), answers, strict=True):
        addresses = sorted({record.address for record in answer.records})
        host.addresses += addresses[:MOST_ADDRESSES]
        host.alias |= bool(answer.aliases)
        if answer.failed:
            host.unmeasured = no_answer(rtype)
        elif len(addresses) > MOST_ADDRESSES:
            host.unmeasured = f"only {MOST_ADDRESSES} addresses of an MX host are kept"
