"""dnssec15 and dnssec18: the CDS and CDNSKEY records with which a zone asks its parent for a new DS."""

from collections.abc import Iterator
from typing import NamedTuple

from healthcheck.engine.checks.causes.dnssec import LONE_CDS, UNTRUSTED_CDS, WRONG_CDS
from healthcheck.engine.checks.causes.servers import ZONES_DIFFER, ask_each
from healthcheck.engine.checks.dnssec.common import (
    DIG_CDS,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice
from healthcheck.engine.dns.facts.dnssec.replies import (
    DsSet,
    KeyReply,
    Pair,
    cds_and_cdnskey,
    ds_set,
    is_signed,
)
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.dnssec import RRset, rrset
from healthcheck.engine.dns.wire.keyring import same_keys
from healthcheck.engine.dns.wire.records import CDNSKEY, CDS, Dnskey, Ds, RType
from healthcheck.engine.dns.wire.reply import Reply


class DS15(Tags, prefix="DS15_", cause=LONE_CDS):
    NO_CDS_CDNSKEY = info("The zone has neither CDS nor CDNSKEY.")
    HAS_CDS_AND_CDNSKEY = info("There are both CDS and CDNSKEY at {ns_ip_list}.")
    HAS_CDS_NO_CDNSKEY = notice(
        "There is a CDS but no CDNSKEY at {ns_ip_list}.", title="There is a CDS but no CDNSKEY"
    )
    HAS_CDNSKEY_NO_CDS = notice(
        "There is a CDNSKEY but no CDS at {ns_ip_list}.", title="There is a CDNSKEY but no CDS"
    )
    MISMATCH_CDS_CDNSKEY = error(
        "CDS and CDNSKEY stand for different keys at {ns_ip_list}.",
        title="CDS and CDNSKEY stand for different keys",
        cause=WRONG_CDS,
    )
    INCONSISTENT_CDS = error(
        "The servers have different CDS records.",
        title="The name servers have different CDS records",
        cause=ZONES_DIFFER,
        command=ask_each("CDS"),
    )
    INCONSISTENT_CDNSKEY = error(
        "The servers have different CDNSKEY records.",
        title="The name servers have different CDNSKEY records",
        cause=ZONES_DIFFER,
        command=ask_each("CDNSKEY"),
    )


@check(
    "dnssec15",
    DS15,
    area="dnssec",
    version=1,
    needs=[cds_and_cdnskey],
    when=is_signed,
    cites="RFC 7344 §4",
    reproduce=DIG_CDS,
)
def cds_agrees(pairs: list[Pair]) -> Observations:
    """CDS and CDNSKEY, if the zone has them, stand for the same keys at every server."""
    cds_sets, cdnskey_sets = set(), set()
    for servers, group, first, second in pairs:
        if not first.authoritative:
            continue
        cds, cdnskeys = first.answer.of(CDS, group.ring.zone), second.answer.of(CDNSKEY, group.ring.zone)
        cds_sets.add(frozenset([record.rdata for record in cds]))
        if not second.authoritative:
            continue
        cdnskey_sets.add(frozenset([record.rdata for record in cdnskeys]))
        if cds and cdnskeys:
            yield DS15.HAS_CDS_AND_CDNSKEY.among(servers)
            if not same_keys(cds, cdnskeys, group.ring):
                yield DS15.MISMATCH_CDS_CDNSKEY.among(servers)
        elif cds or cdnskeys:
            yield (DS15.HAS_CDS_NO_CDNSKEY if cds else DS15.HAS_CDNSKEY_NO_CDS).among(servers)
    if not cds_sets:
        raise Inapplicable
    if not any(cds_sets | cdnskey_sets):
        yield DS15.NO_CDS_CDNSKEY()
    if len(cds_sets) > 1:
        yield DS15.INCONSISTENT_CDS()
    if len(cdnskey_sets) > 1:
        yield DS15.INCONSISTENT_CDNSKEY()


class Request(NamedTuple):
    """The CDS or the CDNSKEY records of some servers."""

    servers: list[Server]
    keys: KeyReply
    reply: Reply
    rrset: RRset


def requests_in(pairs: list[Pair], rtype: RType[Ds | Dnskey]) -> Iterator[Request]:
    for servers, group, first, second in pairs:
        reply = first if rtype is CDS else second
        if reply.authoritative and reply.answer.of(rtype, group.ring.zone):
            yield Request(servers, group, reply, rrset(reply.answer, rtype, group.ring.zone))


class DS18(Tags, prefix="DS18_", cause=UNTRUSTED_CDS):
    NO_MATCH_CDS_RRSIG_DS = error(
        "No key with a DS has signed the CDS at {ns_ip_list}.", title="No key with a DS has signed the CDS"
    )
    NO_MATCH_CDNSKEY_RRSIG_DS = error(
        "No key with a DS has signed the CDNSKEY at {ns_ip_list}.",
        title="No key with a DS has signed the CDNSKEY",
    )


@check(
    "dnssec18",
    DS18,
    area="dnssec",
    version=1,
    needs=[ds_set, cds_and_cdnskey],
    when=is_signed,
    cites="RFC 7344 §4.1",
    reproduce=DIG_CDS,
)
def cds_trusted(above: DsSet, pairs: list[Pair]) -> Observations:
    """CDS and CDNSKEY records are signed by a key that the parent already trusts."""
    requests = [(DS18.NO_MATCH_CDS_RRSIG_DS, request) for request in requests_in(pairs, CDS)]
    requests += [(DS18.NO_MATCH_CDNSKEY_RRSIG_DS, request) for request in requests_in(pairs, CDNSKEY)]
    if requests:
        above.require_answer()
    if not (requests and above.records and any(pair.keys.ring.keys for pair in pairs)):
        raise Inapplicable
    for tag, request in requests:
        trusted = {ds.key_tag for ds in above.records if request.keys.ring.key_for(ds)}
        if trusted.isdisjoint(request.rrset.by_tag):
            yield tag.among(request.servers)
