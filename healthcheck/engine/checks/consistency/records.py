from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from healthcheck.engine.checks.causes.servers import SERIALS_DIFFER, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.consistency.minority import minority
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, info, notice, warning
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex, ns_replies, soa_replies
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.records import NS, SOA, Soa

SERIAL_SPACE = 1 << 32

K = TypeVar("K", bound=Hashable)


class SoaVersions(NamedTuple):
    servers: dict[Soa, list[Server]]
    silent: list[Server]
    without: list[Server]

    def by(self, part: Callable[[Soa], K]) -> dict[K, list[Server]]:
        groups: dict[K, list[Server]] = {}
        for soa, servers in self.servers.items():
            groups.setdefault(part(soa), []).extend(servers)
        return groups


async def soa_versions(zone: Zone) -> SoaVersions:
    versions = SoaVersions({}, [], [])
    for reply, servers in by_reply(await zone.get(soa_replies)).items():
        if records := reply.answer.of(SOA, zone.name):
            versions.servers.setdefault(records[0], []).extend(servers)
        else:
            (versions.without if reply.received else versions.silent).extend(servers)
    return versions


class SoaAsked(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_RESPONSE_SOA_QUERY = debug("{ns} gives no SOA record.")


def _absentees(tags: type[SoaAsked], versions: SoaVersions) -> Observations:
    if versions.silent:
        yield tags.NO_RESPONSE.among(versions.silent)
    if versions.without:
        yield tags.NO_RESPONSE_SOA_QUERY.among(versions.without)
    if not versions.servers:
        raise Inapplicable


class Serials(SoaAsked, cause=SERIALS_DIFFER):
    ONE_SOA_SERIAL = info("All servers have the serial {serial}.")
    MULTIPLE_SOA_SERIALS = warning(
        "The servers have {count} different serials.", title="The name servers have different SOA serials"
    )
    SOA_SERIAL_VARIATION = notice(
        "The serials run from {serial_min} to {serial_max}.", title="A name server's SOA serial lags behind"
    )
    SOA_SERIAL = info("Serial {serial} is on {ns_list}.")


@check(
    "consistency01",
    Serials,
    area="consistency",
    version=1,
    needs=[soa_versions],
    cites="RFC 1034 §4.3.5, RFC 1982",
)
def serials(versions: SoaVersions) -> Observations:
    """All servers have the same SOA serial."""
    yield from _absentees(Serials, versions)
    found = versions.by(lambda soa: soa.serial)
    if len(found) == 1:
        yield Serials.ONE_SOA_SERIAL(serial=next(iter(found)))
    else:
        # Serials wrap around, so the oldest is the one from which all others are the fewest steps ahead.
        span, oldest = min((max((other - one) % SERIAL_SPACE for other in found), one) for one in found)
        newest = (oldest + span) % SERIAL_SPACE
        behind = [server for serial, servers in found.items() if serial != newest for server in servers]
        yield Serials.MULTIPLE_SOA_SERIALS.among(behind, count=len(found))
        yield Serials.SOA_SERIAL_VARIATION(serial_min=oldest, serial_max=newest, max_variation=0)
    for serial, servers in found.items():
        yield Serials.SOA_SERIAL.among(servers, serial=serial)


class Rnames(SoaAsked):
    ONE_SOA_RNAME = info("All servers name the contact {rname}.")
    MULTIPLE_SOA_RNAMES = notice(
        "The servers name {count} different contacts in the SOA record.",
        title="The name servers have different SOA contacts",
        cause=ZONES_DIFFER,
    )
    SOA_RNAME = info("The contact is {rname} on {ns_list}.")


@check(
    "consistency02",
    Rnames,
    area="consistency",
    version=1,
    needs=[soa_versions],
    cites="RFC 1034 §4.2.1, RFC 1035 §3.3.13",
)
def rnames(versions: SoaVersions) -> Observations:
    """All servers name the same contact in the SOA record."""
    yield from _absentees(Rnames, versions)
    found = versions.by(lambda soa: soa.rname)
    if len(found) == 1:
        yield Rnames.ONE_SOA_RNAME(rname=next(iter(found)))
    else:
        yield Rnames.MULTIPLE_SOA_RNAMES.among(minority(found.values()), count=len(found))
        yield from (Rnames.SOA_RNAME.among(servers, rname=rname) for rname, servers in found.items())


_TIMERS = "refresh {refresh}, retry {retry}, expire {expire} and minimum {minimum}"


class Timers(SoaAsked):
    ONE_SOA_TIME_PARAMETER_SET = info(f"All servers have {_TIMERS}.")
    MULTIPLE_SOA_TIME_PARAMETER_SET = notice(
        "The servers have {count} different sets of SOA timers.",
        title="The name servers have different SOA timers",
        cause=ZONES_DIFFER,
    )
    SOA_TIME_PARAMETER_SET = info(f"The timers are {_TIMERS} on {{ns_list}}.")


@check("consistency03", Timers, area="consistency", version=1, needs=[soa_versions], cites="RFC 1035 §3.3.13")
def timers(versions: SoaVersions) -> Observations:
    """All servers have the same SOA timers."""
    yield from _absentees(Timers, versions)
    found = versions.by(lambda soa: (soa.refresh, soa.retry, soa.expire, soa.minimum))
    if len(found) > 1:
        yield Timers.MULTIPLE_SOA_TIME_PARAMETER_SET.among(minority(found.values()), count=len(found))
    tag = Timers.SOA_TIME_PARAMETER_SET if len(found) > 1 else Timers.ONE_SOA_TIME_PARAMETER_SET
    for (refresh, retry, expire, minimum), servers in found.items():
        yield tag.among(servers, refresh=refresh, retry=retry, expire=expire, minimum=minimum)


class NsSets(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_RESPONSE_NS_QUERY = debug("{ns} gives no NS records with authority.")
    ONE_NS_SET = info("All servers list the name servers {nsname_list}.")
    MULTIPLE_NS_SET = notice(
        "The servers have {count} different sets of NS records.",
        title="The name servers have different NS records",
        cause=ZONES_DIFFER,
        command=ask_each("NS"),
    )
    NS_SET = info("The name servers are {nsname_list} on {ns_list}.")


@check(
    "consistency04",
    NsSets,
    area="consistency",
    version=1,
    needs=[apex, ns_replies],
    cites="RFC 1034 §4.2.2",
    reproduce="dig @{address} {domain} NS +norecurse",
)
def ns_sets(name: str, replies: Replies) -> Observations:
    """All servers have the same NS records, with the same TTL."""
    found: dict[frozenset[tuple[str, int]], list[Server]] = {}
    for reply, servers in by_reply(replies).items():
        if reply.aa and (records := reply.answer.of(NS, name)):
            found.setdefault(frozenset([(ns.target, ns.ttl) for ns in records]), []).extend(servers)
        else:
            yield (NsSets.NO_RESPONSE_NS_QUERY if reply.received else NsSets.NO_RESPONSE).among(servers)
    if not found:
        raise Inapplicable
    if len(found) > 1:
        yield NsSets.MULTIPLE_NS_SET.among(minority(found.values()), count=len(found))
    for listed, servers in found.items():
        tag = NsSets.NS_SET if len(found) > 1 else NsSets.ONE_NS_SET
        yield tag.among(servers, nsname_list=[target for target, _ in listed])


class Mnames(SoaAsked):
    ONE_SOA_MNAME = info("All servers name the primary {mname}.")
    MULTIPLE_SOA_MNAMES = notice(
        "The servers name {count} different primaries in the SOA record.",
        title="The name servers name different primaries",
        cause=ZONES_DIFFER,
    )


@check(
    "consistency06",
    Mnames,
    area="consistency",
    version=1,
    needs=[soa_versions],
    cites="RFC 1034 §4.2.1, RFC 1035 §3.3.13",
)
def mnames(versions: SoaVersions) -> Observations:
    """All servers name the same primary in the SOA record."""
    yield from _absentees(Mnames, versions)
    found = versions.by(lambda soa: soa.mname)
    if len(found) == 1:
        yield Mnames.ONE_SOA_MNAME(mname=next(iter(found)))
    else:
        yield Mnames.MULTIPLE_SOA_MNAMES.among(minority(found.values()), count=len(found))
