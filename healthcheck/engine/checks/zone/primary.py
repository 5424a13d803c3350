"""The primary name server, as the SOA record's MNAME gives it."""

from typing import NamedTuple

from healthcheck.engine.checks.causes.zone import SOA_PRIMARY
from healthcheck.engine.checks.consistency.records import SERIAL_SPACE
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, info, notice, warning
from healthcheck.engine.checks.zone.apex import OfSoa, Soas, first_soa
from healthcheck.engine.dns.facts.hosts import NsSet
from healthcheck.engine.dns.facts.lookups import lookup_addresses
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import own_servers, soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.records import SOA
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.errors import NotMeasured
from healthcheck.names import ROOT

LOCALHOST_ADDRESSES = ("127.0.0.1", "::1")


class Primary(NamedTuple):
    servers: list[Server]
    is_alias: bool


async def primaries(zone: Zone) -> dict[str, Primary]:
    """Each MNAME but ".", which says that there is none."""
    found = {}
    for name in {soa.mname for soa in (await zone.get(soa_records)).values()} - {ROOT}:
        v4, v6 = await lookup_addresses(zone, name)
        servers = [Server(name, record.address) for record in v4.records + v6.records]
        found[name] = Primary(servers, is_alias=bool(v4.aliases or v6.aliases))
    return found


async def primary_replies(zone: Zone) -> Replies | NotMeasured:
    """A hidden primary is often at an address that we may not ask, which leaves the rest to be judged."""
    servers = [
        server
        for name, primary in (await zone.get(primaries)).items()
        for server in primary.servers
        if name != "localhost" and server.address not in LOCALHOST_ADDRESSES
    ]
    try:
        return await zone.ask(servers, SOA)
    except NotMeasured as doubt:
        return doubt


class Z01(Tags, prefix="Z01_MNAME_", cause=SOA_PRIMARY):
    IS_DOT = notice(
        'The SOA names no primary server, only ".", on {ns_ip_list}.',
        title="The SOA names no primary server",
        blames=False,
    )
    IS_LOCALHOST = notice(
        "The SOA names localhost as the primary server, on {ns_ip_list}.",
        title="The SOA names localhost as the primary server",
        blames=False,
    )
    NOT_IN_NS_LIST = info("The primary server {nsname} is not among the NS records.")
    NOT_RESOLVE = notice(
        "The primary server {nsname} has no address.",
        title="The primary server's name does not resolve",
        command="dig {host} A {host} AAAA",
    )
    HAS_LOCALHOST_ADDR = notice(
        "The primary server {nsname} has a localhost address ({ns_ip}).",
        title="The primary server has a localhost address",
        command="dig {host} A {host} AAAA",
    )
    NO_RESPONSE = notice(
        "The primary server {ns} does not answer.", title="The primary server does not answer"
    )
    UNEXPECTED_RCODE = notice(
        "The primary server {ns} answers a query for the SOA record with {rcode}.",
        title="The primary server answers with an error",
    )
    MISSING_SOA_RECORD = notice(
        "The primary server {ns} gives no SOA record.", title="The primary server gives no SOA record"
    )
    NOT_AUTHORITATIVE = notice(
        "The primary server {ns} answers without authority.",
        title="The primary server answers without authority",
    )
    NOT_MASTER = notice(
        "The primary server {ns_list} lags behind (serial {soaserial}; others have {soaserial_list}).",
        title="The primary server has an older serial than others",
    )
    IS_MASTER = debug("The primary server {ns_list} has the newest serial.")


def _is_newer(serial: int, other: int) -> bool:
    return 0 < (serial - other) % SERIAL_SPACE < SERIAL_SPACE // 2


@check(
    "zone01",
    Z01,
    area="zone",
    version=1,
    needs=[soa_records, own_servers, primaries, primary_replies],
    cites="RFC 1035 §3.3.13, RFC 2181 §7.3, RFC 1982",
)
def primary_is_primary(
    soas: Soas, own: NsSet, named: dict[str, Primary], replies: Replies | NotMeasured
) -> Observations:
    """The SOA names a primary server that has the newest copy of the zone."""
    if not soas:
        raise Inapplicable
    for server, soa in soas.items():
        if soa.mname in (ROOT, "localhost"):
            yield (Z01.IS_DOT if soa.mname == ROOT else Z01.IS_LOCALHOST).at(server)
    for name in sorted(named.keys() - {"localhost"}):
        if name not in own.hosts:
            yield Z01.NOT_IN_NS_LIST(nsname=name)
        if not named[name].servers:
            yield Z01.NOT_RESOLVE(nsname=name)
        for server in named[name].servers:
            if server.address in LOCALHOST_ADDRESSES:
                yield Z01.HAS_LOCALHOST_ADDR.at(server, nsname=name)
    if isinstance(replies, NotMeasured):
        raise replies
    serials = {soa.serial for soa in soas.values()}
    for reply, servers in by_reply(replies).items():
        if not reply.received:
            yield Z01.NO_RESPONSE.among(servers)
        elif reply.rcode != NOERROR:
            yield Z01.UNEXPECTED_RCODE.among(servers, rcode=reply.rcode_name)
        elif not (records := reply.answer.of(SOA)):
            yield Z01.MISSING_SOA_RECORD.among(servers)
        elif not reply.aa:
            yield Z01.NOT_AUTHORITATIVE.among(servers)
        elif any(_is_newer(serial, records[0].serial) for serial in serials):
            yield Z01.NOT_MASTER.among(servers, soaserial=records[0].serial, soaserial_list=serials)
        else:
            yield Z01.IS_MASTER.among(servers)


class Alias(OfSoa, cause=SOA_PRIMARY):
    MNAME_IS_NOT_CNAME = info("The primary server {mname} is not an alias.")
    MNAME_IS_CNAME = notice(
        "The primary server {mname} is an alias.",
        title="The primary server's name is an alias",
        command="dig {mname} A +noall +answer",
    )
    MNAME_HAS_NO_ADDRESS = warning(
        "The primary server {mname} that the SOA names has no address.",
        title="The primary server has no address",
        command="dig {mname} A {mname} AAAA",
    )


@check("zone07", Alias, area="zone", version=1, needs=[soa_records, primaries], cites="RFC 1912 §2.4")
def primary_is_no_alias(soas: Soas, named: dict[str, Primary]) -> Observations:
    """The primary server that the SOA names is a host, and not an alias."""
    mname = (yield from first_soa(Alias, soas)).mname
    if mname == ROOT:
        raise Inapplicable
    yield (Alias.MNAME_IS_CNAME if named[mname].is_alias else Alias.MNAME_IS_NOT_CNAME)(mname=mname)
    if not named[mname].servers:
        yield Alias.MNAME_HAS_NO_ADDRESS(mname=mname)
