"""dnssec03: the parameters of NSEC3."""

from functools import cache
from typing import Any

from healthcheck.engine.checks.causes.dnssec import BROKEN_DENIAL, NSEC3_PARAMETERS, UNSIGNED, UNSIGNED_SERVER
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES, ZONES_DIFFER, ask_each
from healthcheck.engine.checks.dnssec.common import (
    dig,
    require_keys,
)
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import Keys, Pair, is_signed, keys, nsec_and_nsec3param
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.denial import OPT_OUT, SHA1
from healthcheck.engine.dns.wire.records import NSEC3, Nsec3
from healthcheck.names import labels_of


class DS03(Tags, prefix="DS03_", cause=NSEC3_PARAMETERS):
    NO_DNSSEC_SUPPORT = notice(
        "The zone has no keys at {ns_list}.", title="The zone has no keys", cause=UNSIGNED
    )
    SERVER_NO_DNSSEC_SUPPORT = error(
        "Unlike the other servers, {ns_list} have no keys.",
        title="A name server lacks the keys that others have",
        cause=UNSIGNED_SERVER,
    )
    NO_RESPONSE_NSEC_QUERY = error(
        "The NSEC query gets no reply from {ns_list}.",
        title="The NSEC query gets no reply",
        cause=FAILED_QUERIES,
    )
    ERROR_RESPONSE_NSEC_QUERY = error(
        "The NSEC query gets an error from {ns_list}.",
        title="The NSEC query gets an error",
        cause=FAILED_QUERIES,
    )
    NO_NSEC3 = info("The zone does not use NSEC3 at {ns_list}.")
    SERVER_NO_NSEC3 = error(
        "Unlike the other servers, {ns_list} do not use NSEC3.",
        title="A name server lacks the NSEC3 that others have",
        cause=BROKEN_DENIAL,
    )
    ERR_MULT_NSEC3 = error(
        "Several NSEC3 records come from {ns_list}, where one is due.",
        title="The apex has several NSEC3 records",
        cause=BROKEN_DENIAL,
    )
    LEGAL_HASH_ALGO = info("NSEC3 uses SHA-1 at {ns_list}.")
    ILLEGAL_HASH_ALGO = error(
        "NSEC3 uses the unknown hash algorithm {algo_num} at {ns_list}.",
        title="NSEC3 uses an unknown hash algorithm",
    )
    INCONSISTENT_HASH_ALGO = error(
        "The servers disagree on the NSEC3 hash algorithm.",
        title="The name servers disagree on the NSEC3 hash algorithm",
        cause=ZONES_DIFFER,
        command=ask_each("NSEC3PARAM"),
    )
    UNASSIGNED_FLAG_USED = error(
        "NSEC3 has the unassigned flag bit {int} set at {ns_list}.", title="NSEC3 has an unassigned flag set"
    )
    NSEC3_OPT_OUT_DISABLED = info("NSEC3 opt-out is off at {ns_list}.")
    NSEC3_OPT_OUT_ENABLED_TLD = info("NSEC3 opt-out is on at {ns_list}, as suits a registry's zone.")
    NSEC3_OPT_OUT_ENABLED_NON_TLD = notice(
        "NSEC3 opt-out is on at {ns_list}, which only a registry's zone needs.",
        title="NSEC3 opt-out is on without need",
    )
    INCONSISTENT_NSEC3_FLAGS = error(
        "The servers disagree on the NSEC3 flags.",
        title="The name servers disagree on the NSEC3 flags",
        cause=ZONES_DIFFER,
        command=ask_each("NSEC3PARAM"),
    )
    LEGAL_ITERATION_VALUE = info("NSEC3 has no extra iterations at {ns_list}.")
    ILLEGAL_ITERATION_VALUE = warning(
        "NSEC3 has {int} extra iterations at {ns_list}, and should have none.",
        title="NSEC3 has extra iterations",
    )
    INCONSISTENT_ITERATION = error(
        "The servers disagree on the number of NSEC3 iterations.",
        title="The name servers disagree on the NSEC3 iterations",
        cause=ZONES_DIFFER,
        command=ask_each("NSEC3PARAM"),
    )
    LEGAL_EMPTY_SALT = info("NSEC3 has no salt at {ns_list}.")
    ILLEGAL_SALT_LENGTH = warning(
        "NSEC3 has a salt of {int} bytes at {ns_list}, and should have none.", title="NSEC3 has a salt"
    )
    INCONSISTENT_SALT_LENGTH = error(
        "The servers disagree on the length of the NSEC3 salt.",
        title="The name servers disagree on the NSEC3 salt",
        cause=ZONES_DIFFER,
        command=ask_each("NSEC3PARAM"),
    )


INCONSISTENT = (
    DS03.INCONSISTENT_HASH_ALGO,
    DS03.INCONSISTENT_NSEC3_FLAGS,
    DS03.INCONSISTENT_ITERATION,
    DS03.INCONSISTENT_SALT_LENGTH,
)


@check(
    "dnssec03",
    DS03,
    area="dnssec",
    version=1,
    needs=[keys, nsec_and_nsec3param],
    when=is_signed,
    cites="RFC 9276 §3.1",
    reproduce=dig("NSEC"),
)
def nsec3_parameters(found: Keys, pairs: list[Pair]) -> Observations:
    """NSEC3, if it is used, has SHA-1, no extra iterations, no salt and no opt-out."""
    if keyless := found.keyless:
        yield (DS03.SERVER_NO_DNSSEC_SUPPORT if found.holders else DS03.NO_DNSSEC_SUPPORT).among(keyless)
    else:
        require_keys(found)
    without, seen = [], set()
    for servers, group, reply, _ in pairs:
        if not reply.authoritative:
            yield (DS03.ERROR_RESPONSE_NSEC_QUERY if reply.received else DS03.NO_RESPONSE_NSEC_QUERY).among(
                servers
            )
        elif records := reply.authority.of(NSEC3):
            if len(records) > 1:
                yield DS03.ERR_MULT_NSEC3.among(servers)
            first = records[0]
            seen.add((first.algorithm, first.flags, first.iterations, len(first.salt)))
            yield from _hashing(first, servers)
            yield from _flags(first.flags, group.ring.zone, servers)
        else:
            without += servers
    if without:
        yield (DS03.SERVER_NO_NSEC3 if seen else DS03.NO_NSEC3).among(without)
    if len(seen) > 1:
        yield from (tag() for tag, *values in zip(INCONSISTENT, *seen, strict=True) if len(set(values)) > 1)


def _hashing(record: Nsec3, servers: list[Server]) -> Observations:
    if record.algorithm == SHA1:
        yield DS03.LEGAL_HASH_ALGO.among(servers)
    else:
        yield DS03.ILLEGAL_HASH_ALGO.among(servers, algo_num=record.algorithm)
    for value, legal, illegal in (
        (record.iterations, DS03.LEGAL_ITERATION_VALUE, DS03.ILLEGAL_ITERATION_VALUE),
        (len(record.salt), DS03.LEGAL_EMPTY_SALT, DS03.ILLEGAL_SALT_LENGTH),
    ):
        yield illegal.among(servers, int=value) if value else legal.among(servers)


def _flags(flags: int, zone: str, servers: list[Server]) -> Observations:
    if flags > OPT_OUT:
        yield from (
            DS03.UNASSIGNED_FLAG_USED.among(servers, int=bit) for bit in range(7) if flags & 0x80 >> bit
        )
    if not flags & OPT_OUT:
        yield DS03.NSEC3_OPT_OUT_DISABLED.among(servers)
    elif len(labels_of(zone)) < 2 or _public_suffixes().is_public(zone):
        yield DS03.NSEC3_OPT_OUT_ENABLED_TLD.among(servers)
    else:
        yield DS03.NSEC3_OPT_OUT_ENABLED_NON_TLD.among(servers)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
