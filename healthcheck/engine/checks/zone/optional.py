"""zone12, zone14 and zone15: CSYNC, ZONEMD and CAA, which a zone may have at its apex."""

import re
from collections import Counter
from typing import TypeVar

from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.causes.zone import UNTIDY_CAA, WRONG_CSYNC, WRONG_ZONEMD
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, info, notice, warning
from healthcheck.engine.dns.facts.optional import ask_optional
from healthcheck.engine.dns.facts.servers import apex, soa_records
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.caa import CRITICAL, KNOWN_TAGS, Property, read_property
from healthcheck.engine.dns.wire.dnssec import seconds_between
from healthcheck.engine.dns.wire.records import CAA, CSYNC, ZONEMD, Opaque, RType, Soa
from healthcheck.engine.dns.wire.reply import NOERROR

SOA_MINIMUM = 0x0002  # the flag by which a CSYNC record's serial counts
ZONEMD_HASHES = 1, 2  # SHA-384 and SHA-512
LONGEST_VALUE = 80
REPORT_URL = re.compile(r"mailto:[^@\s]+@[^@\s]+|https?://\S+")

R = TypeVar("R", bound=Opaque)


def dig(rtype: str) -> str:
    return f"dig @{{address}} {{domain}} {rtype} +norecurse"


def _held(replies: Replies, rtype: RType[R], name: str) -> dict[Server, list[R]]:
    """The records of each server that answers with authority."""
    return {server: reply.answer.of(rtype, name) for server, reply in replies.items() if reply.authoritative}


class Agreement(Tags):
    MIXED_PRESENCE = warning(
        "Other servers have $term records, but these have none: {ns_list}.",
        title="Only some name servers have $term records",
        cause=ZONES_DIFFER,
        command=ask_each("$term"),
    )

    @classmethod
    def compare(cls, held: dict[Server, list[R]], absent: Tag, inconsistent: Tag) -> Observations:
        """Raises Inapplicable if no server has any records."""
        without = [server for server, records in held.items() if not records]
        if len(without) == len(held):
            yield from [absent()] if held else []
            raise Inapplicable
        if without:
            yield cls.MIXED_PRESENCE.among(without)
        if len({frozenset(record.rdata for record in records) for records in held.values() if records}) > 1:
            yield inconsistent()


def _inconsistent(rtype: str) -> Tag:
    title = f"The name servers have different {rtype} records"
    return warning(f"{title}.", title=title, cause=ZONES_DIFFER, command=ask_each(rtype))


class Z12(Agreement, prefix="Z12_", term="CSYNC", cause=WRONG_CSYNC):
    NO_CSYNC = info("The zone has no CSYNC record.")
    CSYNC_FOUND = info("There is a CSYNC record at {ns_list}.")
    INCONSISTENT_CSYNC = _inconsistent("CSYNC")
    MULTIPLE_CSYNC = warning(
        "There are {count} CSYNC records at {ns_list}.", title="There are several CSYNC records"
    )
    SERIAL_MISMATCH = warning(
        "The CSYNC record waits for serial {csync_serial}, but the SOA has {soa_serial} at {ns_list}.",
        title="The CSYNC record's serial is ahead of the SOA's",
    )


async def csync_replies(zone: Zone) -> Replies:
    return await ask_optional(zone, CSYNC)


@check(
    "zone12",
    Z12,
    area="zone",
    version=1,
    needs=[apex, csync_replies, soa_records],
    cites="RFC 7477 §2",
    reproduce=dig("CSYNC"),
)
def csync(name: str, replies: Replies, soas: dict[Server, Soa]) -> Observations:
    """A zone that has a CSYNC record has just one, the same at every server, that a parent can act on."""
    held = _held(replies, CSYNC, name)
    yield from Z12.compare(held, Z12.NO_CSYNC, Z12.INCONSISTENT_CSYNC)
    for server, records in held.items():
        if len(records) > 1:
            yield Z12.MULTIPLE_CSYNC.at(server, count=len(records))
        elif records:
            yield Z12.CSYNC_FOUND.at(server)
            wanted, serial = records[0].serial, soas[server].serial
            if records[0].flags & SOA_MINIMUM and seconds_between(wanted, serial) < 0:
                yield Z12.SERIAL_MISMATCH.at(server, csync_serial=wanted, soa_serial=serial)


class Z14(Agreement, prefix="Z14_", term="ZONEMD", cause=WRONG_ZONEMD):
    NO_ZONEMD = info("The zone has no ZONEMD record.")
    ZONEMD_FOUND = info("There is a ZONEMD record at {ns_list}.")
    INCONSISTENT_ZONEMD = _inconsistent("ZONEMD")
    DUPLICATE_SCHEME_HASH = warning(
        "Several ZONEMD records have scheme {scheme} and hash algorithm {hash} at {ns_list}.",
        title="Several ZONEMD records have the same scheme and hash algorithm",
    )
    SERIAL_MISMATCH = warning(
        "The ZONEMD record is for serial {zonemd_serial}, but the SOA has {soa_serial} at {ns_list}.",
        title="The ZONEMD record is for another serial",
    )
    UNSUPPORTED_HASH = notice(
        "A ZONEMD record has hash algorithm {hash}, which is neither SHA-384 nor SHA-512, at {ns_list}.",
        title="A ZONEMD record has an unknown hash algorithm",
    )


async def zonemd_replies(zone: Zone) -> Replies:
    return await ask_optional(zone, ZONEMD)


@check(
    "zone14",
    Z14,
    area="zone",
    version=1,
    needs=[apex, zonemd_replies, soa_records],
    cites="RFC 8976 §2, §4",
    reproduce=dig("ZONEMD"),
)
def zonemd(name: str, replies: Replies, soas: dict[Server, Soa]) -> Observations:
    """A zone's ZONEMD records, if it has any, are for its serial, and the same at every server."""
    held = _held(replies, ZONEMD, name)
    yield from Z14.compare(held, Z14.NO_ZONEMD, Z14.INCONSISTENT_ZONEMD)
    for server, records in held.items():
        for record in records:
            yield Z14.ZONEMD_FOUND.at(server)
            if record.serial != soas[server].serial:
                yield Z14.SERIAL_MISMATCH.at(
                    server, zonemd_serial=record.serial, soa_serial=soas[server].serial
                )
            if record.algorithm not in ZONEMD_HASHES:
                yield Z14.UNSUPPORTED_HASH.at(server, hash=record.algorithm)
        for (scheme, algorithm), count in Counter((r.scheme, r.algorithm) for r in records).items():
            if count > 1:
                yield Z14.DUPLICATE_SCHEME_HASH.at(server, scheme=scheme, hash=algorithm)


class Z15(Agreement, prefix="Z15_", term="CAA", cause=UNTIDY_CAA):
    NO_CAA = info("The zone has no CAA record at its apex.")
    INCONSISTENT_CAA = _inconsistent("CAA")
    NO_RESPONSE_CAA_QUERY = warning(
        "These servers ignore a CAA query, which can stop certificates from being issued: {ns_list}.",
        title="A name server ignores CAA queries",
        cause=FAILED_QUERIES,
    )
    UNEXPECTED_RCODE_CAA = warning(
        "These servers answer {rcode} to a CAA query, which can stop certificates being issued: {ns_list}.",
        title="A name server fails CAA queries",
        cause=FAILED_QUERIES,
    )
    RESERVED_FLAGS = notice(
        "The CAA record for {caa_property} has the flags {caa_flags}, where only 0 and 128 mean anything.",
        title="A CAA record sets reserved flags",
    )
    UNKNOWN_PROPERTY = notice(
        "A CAA record has the unknown property {caa_property}.", title="A CAA record has an unknown property"
    )
    INVALID_IODEF_VALUE = warning(
        'The CAA report address "{caa_value}" is no mailto:, http: or https: URL.',
        title="A CAA report address is not a URL",
    )
    ISSUE_CONTRADICTION = notice(
        "One CAA record for {caa_property} forbids all authorities, but another allows one, and wins.",
        title="CAA records both forbid and allow certificates",
    )


async def caa_replies(zone: Zone) -> Replies:
    """A server that fails the query gets it again without EDNS, which may be all that it cannot take."""
    replies = await ask_optional(zone, CAA, everywhere=False)
    failing = [server for server, reply in replies.items() if not reply.received or reply.rcode != NOERROR]
    return replies | await zone.ask(failing, CAA) if failing else replies


@check(
    "zone15",
    Z15,
    area="zone",
    version=1,
    needs=[apex, caa_replies],
    cites="RFC 8659 §4, §6",
    reproduce=dig("CAA"),
)
def caa_served(name: str, replies: Replies) -> Observations:
    """The servers answer CAA queries alike, and each record has an effect. `caa` judges the policy itself."""
    for server, reply in replies.items():
        if not reply.received:
            yield Z15.NO_RESPONSE_CAA_QUERY.at(server)
        elif reply.rcode != NOERROR:
            yield Z15.UNEXPECTED_RCODE_CAA.at(server, rcode=reply.rcode_name)
    held = _held(replies, CAA, name)
    yield from Z15.compare(held, Z15.NO_CAA, Z15.INCONSISTENT_CAA)
    for rdatas in sorted({tuple(sorted(record.rdata for record in records)) for records in held.values()}):
        yield from _idle_properties([each for each in map(read_property, rdatas) if each])


def _idle_properties(properties: list[Property]) -> Observations:
    for flags, tag, value in properties:
        if flags & ~CRITICAL:
            yield Z15.RESERVED_FLAGS(caa_property=tag, caa_flags=flags)
        if tag not in KNOWN_TAGS and not flags & CRITICAL:
            yield Z15.UNKNOWN_PROPERTY(caa_property=tag)
        if tag == "iodef" and not REPORT_URL.fullmatch(value):
            yield Z15.INVALID_IODEF_VALUE(caa_value=value[:LONGEST_VALUE])
    for tag in "issue", "issuewild", "issuemail":
        if len({bool(each.value.partition(";")[0].strip()) for each in properties if each.tag == tag}) > 1:
            yield Z15.ISSUE_CONTRADICTION(caa_property=tag)
