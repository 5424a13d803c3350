"""dnssec06, dnssec07 and dnssec11: whether the zone is signed, and the parent agrees."""

from healthcheck.engine.checks.causes.delegation import BROKEN_PARENT
from healthcheck.engine.checks.causes.dnssec import (
    DS_WITHOUT_KEYS,
    MISSING_SIGNATURES,
    NO_DS,
    UNSIGNED,
    UNSIGNED_SERVER,
)
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES
from healthcheck.engine.checks.dnssec.common import (
    DIG_DNSKEY,
    DIG_DS,
    dig,
    require_keys,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import (
    DsSet,
    Keys,
    ds_set,
    is_dnssec_reply,
    is_signed,
    keys,
)
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.records import DS
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.errors import NotMeasured


class DS06(Tags):
    EXTRA_PROCESSING_OK = info("{ns_ip} sends {keys} keys with {sigs} signatures.")
    EXTRA_PROCESSING_BROKEN = error(
        "{ns_ip} sends {keys} keys with {sigs} signatures, and both are needed.",
        title="A name server does not send both keys and signatures",
        cause=MISSING_SIGNATURES,
    )


@check(
    "dnssec06",
    DS06,
    area="dnssec",
    version=1,
    needs=[keys],
    when=is_signed,
    cites="RFC 4035 §3.1",
    reproduce=DIG_DNSKEY,
)
def signatures_sent(found: Keys) -> Observations:
    """Every server sends signatures along with the keys."""
    require_keys(found)
    for servers, _, reply, _, records in found.replies:
        if reply.rcode == NOERROR:
            rdatas, signatures = records.rdatas, records.signatures
            tag = DS06.EXTRA_PROCESSING_OK if rdatas and signatures else DS06.EXTRA_PROCESSING_BROKEN
            yield tag.among(servers, keys=len(rdatas), sigs=len(signatures))


class DS07(Tags, prefix="DS07_", cause=FAILED_QUERIES):
    SIGNED = info("The zone is signed.")
    SIGNED_ON_SERVER = info("The zone is signed at {ns_list}.")
    NOT_SIGNED = warning(
        "The zone is not signed with DNSSEC.", title="The zone is not signed", cause=UNSIGNED
    )
    NOT_SIGNED_ON_SERVER = warning(
        "There are no signed keys at {ns_list}.", title="A name server has no signed keys", cause=UNSIGNED
    )
    INCONSISTENT_SIGNED = error(
        "The zone is signed at some servers and not at others.",
        title="The zone is signed at only some name servers",
        cause=UNSIGNED_SERVER,
    )
    NO_RESPONSE_DNSKEY = warning(
        "The DNSKEY query gets no reply from {ns_list}.", title="The DNSKEY query gets no reply"
    )
    NON_AUTH_RESPONSE_DNSKEY = warning(
        "The DNSKEY query gets a reply without authority from {ns_list}.",
        title="The DNSKEY query gets a reply without authority",
    )
    UNEXP_RCODE_RESP_DNSKEY = warning(
        "The DNSKEY query gets {rcode} from {ns_list}.", title="The DNSKEY query gets an error"
    )
    DS_FOR_SIGNED_ZONE = info("The parent has a DS for the zone.")
    DS_ON_PARENT_SERVER = info("There is a DS at {ns_list}.")
    NO_DS_FOR_SIGNED_ZONE = warning(
        "The zone is signed, but resolvers cannot validate it: the parent has no DS.",
        title="The zone is signed, but the parent has no DS",
        cause=NO_DS,
    )
    NO_DS_ON_PARENT_SERVER = warning(
        "There is no signed DS at {ns_list}.",
        title="A server of the parent has no signed DS",
        cause=NO_DS,
        blames=False,
    )
    INCONSISTENT_DS = error(
        "Only some of the parent's servers have a DS.",
        title="Only some of the parent's servers have a DS",
        cause=BROKEN_PARENT,
        command=DIG_DS,
    )


@check(
    "dnssec07",
    DS07,
    area="dnssec",
    version=1,
    needs=[keys, ds_set],
    cites="RFC 4035 §2, RFC 9364",
    reproduce=DIG_DNSKEY,
)
def signed_with_ds(found: Keys, above: DsSet) -> Observations:
    """The zone is signed, and its parent has a DS for it."""
    signed: list[Server] = []
    unsigned: list[Server] = []
    for group in found.replies:
        servers, reply = group.serving, group.reply
        if reply.authoritative:
            (signed if group.signed else unsigned).extend(servers)
        elif servers and not reply.received:
            yield DS07.NO_RESPONSE_DNSKEY.among(servers)
        elif servers and not reply.aa:
            yield DS07.NON_AUTH_RESPONSE_DNSKEY.among(servers)
        elif servers:
            yield DS07.UNEXP_RCODE_RESP_DNSKEY.among(servers, rcode=reply.rcode_name)
    if unsigned:
        yield DS07.NOT_SIGNED_ON_SERVER.among(unsigned)
    if signed:
        yield DS07.SIGNED_ON_SERVER.among(signed)
        yield DS07.INCONSISTENT_SIGNED() if unsigned else DS07.SIGNED()
        yield from _ds_at_parent(above, signed_everywhere=not unsigned)
    elif found.gap and not unsigned:
        raise NotMeasured(found.gap)
    else:
        yield DS07.NOT_SIGNED()


def _ds_at_parent(above: DsSet, signed_everywhere: bool) -> Observations:
    above.require_answer()
    present, absent = above.given, False
    if above.given:
        yield DS07.DS_ON_PARENT_SERVER(ns_list="-")
    for servers, reply, records in above.replies:
        if not is_dnssec_reply(reply):
            continue
        if records and reply.answer.signatures(DS):
            present = True
            yield DS07.DS_ON_PARENT_SERVER.among(servers)
        else:
            absent = True
            yield DS07.NO_DS_ON_PARENT_SERVER.among(servers)
    if present and absent:
        yield DS07.INCONSISTENT_DS()
    elif signed_everywhere and (present or absent):
        yield DS07.DS_FOR_SIGNED_ZONE() if present else DS07.NO_DS_FOR_SIGNED_ZONE()


class DS11(Tags, prefix="DS11_", cause=BROKEN_PARENT):
    UNDETERMINED_DS = error(
        "None of the parent's servers tells whether there is a DS.",
        title="The parent does not tell whether there is a DS",
        command=DIG_DS,
    )
    INCONSISTENT_DS = warning(
        "The parent's servers disagree on whether there is a DS.",
        title="The parent's servers disagree on whether there is a DS",
        command=DIG_DS,
    )
    PARENT_WITH_DS = notice(
        "The DS is present at {ns_ip_list}.", title="Some of the parent's servers have the DS", blames=False
    )
    PARENT_WITHOUT_DS = notice(
        "The DS is absent at {ns_ip_list}.",
        title="Some of the parent's servers lack the DS",
        command=dig("DS"),
    )
    DS_BUT_UNSIGNED_ZONE = error(
        "The parent has a DS but the zone has no keys, so validating resolvers cannot reach the domain.",
        title="The parent has a DS, but the zone has no keys",
        cause=DS_WITHOUT_KEYS,
    )
    UNDETERMINED_SIGNED_ZONE = error(
        "The parent has a DS, but no server tells whether the zone has keys.",
        title="No name server tells whether the zone has keys",
        cause=FAILED_QUERIES,
    )
    INCONSISTENT_SIGNED_ZONE = error(
        "The parent has a DS, but only some servers have keys.",
        title="The parent has a DS, but only some name servers have keys",
        cause=UNSIGNED_SERVER,
    )
    NS_WITH_SIGNED_ZONE = notice(
        "The zone has keys at {ns_ip_list}.",
        title="Some name servers have the zone's keys",
        cause=UNSIGNED_SERVER,
        blames=False,
    )
    NS_WITH_UNSIGNED_ZONE = warning(
        "The zone has no keys at {ns_ip_list}.",
        title="Some name servers lack the zone's keys",
        cause=UNSIGNED_SERVER,
    )


@check(
    "dnssec11",
    DS11,
    area="dnssec",
    version=1,
    needs=[keys, ds_set],
    cites="RFC 4035 §2.4, §5.2",
    reproduce=DIG_DNSKEY,
)
def ds_needs_keys(found: Keys, above: DsSet) -> Observations:
    """If the parent has a DS, the zone is signed."""
    above.require_answer()
    if not (above.replies or above.records):
        raise Inapplicable
    answers = [each for each in above.replies if each.reply.authoritative]
    if above.replies and not answers:
        yield DS11.UNDETERMINED_DS()
    if not above.records:
        return
    if not all(each.records for each in answers):
        yield DS11.INCONSISTENT_DS()
        for each in answers:
            yield (DS11.PARENT_WITH_DS if each.records else DS11.PARENT_WITHOUT_DS).among(each.servers)
    yield from _keys_at_servers(found)


def _keys_at_servers(found: Keys) -> Observations:
    found.require_answer()
    serving = [group for group in found.replies if group.serving]
    holding = [server for group in found.holders for server in group.serving]
    lacking = [
        s for group in serving if group.reply.authoritative and not group.ring.keys for s in group.serving
    ]
    if holding and lacking:
        yield DS11.INCONSISTENT_SIGNED_ZONE()
        yield DS11.NS_WITH_UNSIGNED_ZONE.among(lacking)
        yield DS11.NS_WITH_SIGNED_ZONE.among(holding)
    elif lacking:
        yield DS11.DS_BUT_UNSIGNED_ZONE()
    elif not serving:
        raise Inapplicable
    elif not holding:
        yield DS11.UNDETERMINED_SIGNED_ZONE()
