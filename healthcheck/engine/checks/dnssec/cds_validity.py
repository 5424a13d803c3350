"""dnssec16 and dnssec17: CDS and CDNSKEY records against the zone's own keys."""

from typing import NamedTuple

from healthcheck.engine.checks.causes.dnssec import SPARE_SIGNATURES, UNTRUSTED_CDS, WRONG_CDS
from healthcheck.engine.checks.dnssec.cds import Request, requests_in
from healthcheck.engine.checks.dnssec.common import (
    dig,
    each_of,
    signature_faults,
    validate,
    verdicts_on,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import Pair, cds_and_cdnskey, is_signed
from healthcheck.engine.dns.wire.dnssec import DELETE, ENTRY_POINT, ZONE_KEY, Verdict, key_tag
from healthcheck.engine.dns.wire.records import CDNSKEY, CDS

ONLY_DELETE = "Keep either the delete record or the others."


class Common(NamedTuple):
    """The tags for the steps that dnssec16 and dnssec17 have in common."""

    delete: Tag
    mixed_delete: Tag
    without_keys: Tag
    keys_not_signed_by: Tag
    not_signed_by: Tag
    unsigned: Tag
    unknown_signer: Tag
    invalid: Tag
    spare: Tag

    def shape(self, request: Request, algorithms: list[int]) -> Observations:
        if DELETE in algorithms:
            yield (self.mixed_delete if len(algorithms) > 1 else self.delete).among(request.servers)
        if not request.keys.ring.keys:
            yield self.without_keys.among(request.servers)

    def in_use(self, request: Request, keytag: int) -> Observations:
        """Goes by key tag. Whether the signatures are valid is judged apart."""
        for tag, signed in (self.keys_not_signed_by, request.keys.rrset), (self.not_signed_by, request.rrset):
            if keytag not in signed.by_tag:
                yield tag.among(request.servers, keytag=keytag)

    def signatures(self, request: Request) -> Observations:
        ring, signed = request.keys.ring, request.rrset
        if not signed.signatures:
            return [self.unsigned.among(request.servers)]
        verdicts = verdicts_on(signed, ring)
        faults = dict.fromkeys((Verdict.INVALID, Verdict.EXPIRED, Verdict.NOT_YET_VALID), self.invalid)
        spare = None if Verdict.NO_KEY in verdicts else self.spare  # the specification insists on that one
        return signature_faults(
            signed, verdicts, faults | {Verdict.NO_KEY: self.unknown_signer}, request.servers, spare
        )


class DS16(Tags, prefix="DS16_", cause=WRONG_CDS):
    DELETE_CDS = info("The CDS at {ns_ip_list} asks the parent to remove the DS.")
    MIXED_DELETE_CDS = error(
        "A delete CDS stands among other CDS records at {ns_ip_list}.",
        ONLY_DELETE,
        title="A delete CDS stands among other CDS records",
    )
    CDS_WITHOUT_DNSKEY = error(
        "There is a CDS but no key at {ns_ip_list}.", title="There is a CDS but no key"
    )
    CDS_MATCHES_NO_DNSKEY = warning(
        "A CDS points to key {keytag}, which is missing at {ns_ip_list}.",
        title="A CDS points to a missing key",
    )
    CDS_MATCHES_NON_ZONE_DNSKEY = error(
        "A CDS points to key {keytag}, which lacks the zone flag at {ns_ip_list}.",
        title="A CDS points to a key without the zone flag",
    )
    CDS_MATCHES_NON_SEP_DNSKEY = notice(
        "A CDS points to key {keytag}, which lacks the SEP flag at {ns_ip_list}.",
        title="A CDS points to a key without the SEP flag",
    )
    DNSKEY_NOT_SIGNED_BY_CDS = warning(
        "A CDS points to key {keytag}, which has not signed the keys at {ns_ip_list}.",
        title="A CDS points to a key that has not signed the keys",
    )
    CDS_NOT_SIGNED_BY_CDS = notice(
        "A CDS points to key {keytag}, which has not signed the CDS at {ns_ip_list}.",
        "Sign the CDS with that key too.",
        title="A CDS points to a key that has not signed it",
        cause=UNTRUSTED_CDS,
    )
    CDS_UNSIGNED = error(
        "The CDS has no signature at {ns_ip_list}.", title="The CDS has no signature", cause=UNTRUSTED_CDS
    )
    CDS_SIGNED_BY_UNKNOWN_DNSKEY = error(
        "The CDS is signed by key {keytag}, which is missing at {ns_ip_list}.",
        title="The CDS is signed by a missing key",
        cause=UNTRUSTED_CDS,
    )
    CDS_SPARE_RRSIG = notice(
        "At {ns_ip_list}, key {keytag} has a useless signature beside a valid one on the CDS.",
        title="The CDS has a useless signature beside a valid one",
        cause=SPARE_SIGNATURES,
    )
    CDS_INVALID_RRSIG = error(
        "The signature of key {keytag} on the CDS at {ns_ip_list} does not validate.",
        title="The signature on the CDS is bogus",
        cause=UNTRUSTED_CDS,
        command=validate("CDS"),
    )


class DS17(Tags, prefix="DS17_", cause=WRONG_CDS):
    DELETE_CDNSKEY = info("The CDNSKEY at {ns_ip_list} asks the parent to remove the DS.")
    MIXED_DELETE_CDNSKEY = error(
        "A delete CDNSKEY stands among other CDNSKEY records at {ns_ip_list}.",
        ONLY_DELETE,
        title="A delete CDNSKEY stands among other CDNSKEY records",
    )
    CDNSKEY_WITHOUT_DNSKEY = error(
        "There is a CDNSKEY but no key at {ns_ip_list}.", title="There is a CDNSKEY but no key"
    )
    CDNSKEY_MATCHES_NO_DNSKEY = warning(
        "CDNSKEY {keytag} is none of the keys at {ns_ip_list}.", title="A CDNSKEY is none of the zone's keys"
    )
    CDNSKEY_IS_NON_ZONE = error(
        "CDNSKEY {keytag} lacks the zone flag at {ns_ip_list}.", title="A CDNSKEY lacks the zone flag"
    )
    CDNSKEY_IS_NON_SEP = notice(
        "CDNSKEY {keytag} lacks the SEP flag at {ns_ip_list}.", title="A CDNSKEY lacks the SEP flag"
    )
    DNSKEY_NOT_SIGNED_BY_CDNSKEY = warning(
        "The key in CDNSKEY {keytag} has not signed the keys at {ns_ip_list}.",
        title="The key in a CDNSKEY has not signed the keys",
    )
    CDNSKEY_NOT_SIGNED_BY_CDNSKEY = notice(
        "The key in CDNSKEY {keytag} has not signed the CDNSKEY at {ns_ip_list}.",
        "Sign the CDNSKEY with that key too.",
        title="The key in a CDNSKEY has not signed it",
        cause=UNTRUSTED_CDS,
    )
    CDNSKEY_UNSIGNED = error(
        "The CDNSKEY has no signature at {ns_ip_list}.",
        title="The CDNSKEY has no signature",
        cause=UNTRUSTED_CDS,
    )
    CDNSKEY_SIGNED_BY_UNKNOWN_DNSKEY = error(
        "The CDNSKEY is signed by key {keytag}, which is missing at {ns_ip_list}.",
        title="The CDNSKEY is signed by a missing key",
        cause=UNTRUSTED_CDS,
    )
    CDNSKEY_SPARE_RRSIG = notice(
        "At {ns_ip_list}, key {keytag} has a useless signature beside a valid one on the CDNSKEY.",
        title="The CDNSKEY has a useless signature beside a valid one",
        cause=SPARE_SIGNATURES,
    )
    CDNSKEY_INVALID_RRSIG = error(
        "The signature of key {keytag} on the CDNSKEY at {ns_ip_list} does not validate.",
        title="The signature on the CDNSKEY is bogus",
        cause=UNTRUSTED_CDS,
        command=validate("CDNSKEY"),
    )


FOR_CDS = Common(
    DS16.DELETE_CDS,
    DS16.MIXED_DELETE_CDS,
    DS16.CDS_WITHOUT_DNSKEY,
    DS16.DNSKEY_NOT_SIGNED_BY_CDS,
    DS16.CDS_NOT_SIGNED_BY_CDS,
    DS16.CDS_UNSIGNED,
    DS16.CDS_SIGNED_BY_UNKNOWN_DNSKEY,
    DS16.CDS_INVALID_RRSIG,
    DS16.CDS_SPARE_RRSIG,
)
FOR_CDNSKEY = Common(
    DS17.DELETE_CDNSKEY,
    DS17.MIXED_DELETE_CDNSKEY,
    DS17.CDNSKEY_WITHOUT_DNSKEY,
    DS17.DNSKEY_NOT_SIGNED_BY_CDNSKEY,
    DS17.CDNSKEY_NOT_SIGNED_BY_CDNSKEY,
    DS17.CDNSKEY_UNSIGNED,
    DS17.CDNSKEY_SIGNED_BY_UNKNOWN_DNSKEY,
    DS17.CDNSKEY_INVALID_RRSIG,
    DS17.CDNSKEY_SPARE_RRSIG,
)


@check(
    "dnssec16",
    DS16,
    area="dnssec",
    version=1,
    needs=[cds_and_cdnskey],
    when=is_signed,
    cites="RFC 7344 §4, RFC 8078 §4",
    reproduce=dig("CDS"),
)
def cds_valid(pairs: list[Pair]) -> Observations:
    """CDS records are validly signed, and point to keys that sign the zone's keys."""
    if not (requests := list(requests_in(pairs, CDS))):
        raise Inapplicable
    return each_of(requests, _cds)


def _cds(request: Request) -> Observations:
    ring, servers = request.keys.ring, request.servers
    records = request.reply.answer.of(CDS, ring.zone)
    yield from FOR_CDS.shape(request, [record.algorithm for record in records])
    if not ring.keys:
        return
    for record in records:
        keytag = record.key_tag
        if record.algorithm == DELETE:
            continue
        if keytag not in ring.by_tag:
            yield DS16.CDS_MATCHES_NO_DNSKEY.among(servers, keytag=keytag)
        elif not (key := ring.key_for(record) or ring.by_tag[keytag][0]).flags & ZONE_KEY:
            yield DS16.CDS_MATCHES_NON_ZONE_DNSKEY.among(servers, keytag=keytag)
        else:
            yield from FOR_CDS.in_use(request, keytag)
            if not key.flags & ENTRY_POINT:
                yield DS16.CDS_MATCHES_NON_SEP_DNSKEY.among(servers, keytag=keytag)
    yield from FOR_CDS.signatures(request)


@check(
    "dnssec17",
    DS17,
    area="dnssec",
    version=1,
    needs=[cds_and_cdnskey],
    when=is_signed,
    cites="RFC 7344 §4, RFC 8078 §4",
    reproduce=dig("CDNSKEY"),
)
def cdnskey_valid(pairs: list[Pair]) -> Observations:
    """CDNSKEY records are validly signed, and are keys that sign the zone's keys."""
    if not (requests := list(requests_in(pairs, CDNSKEY))):
        raise Inapplicable
    return each_of(requests, _cdnskey)


def _cdnskey(request: Request) -> Observations:
    servers, records = request.servers, request.reply.answer.of(CDNSKEY, request.keys.ring.zone)
    yield from FOR_CDNSKEY.shape(request, [record.algorithm for record in records])
    if not request.keys.ring.keys:
        return
    for keytag, key in [(key_tag(key), key) for key in records if key.algorithm != DELETE]:
        if not key.flags & ZONE_KEY:
            yield DS17.CDNSKEY_IS_NON_ZONE.among(servers, keytag=keytag)
            continue
        if not key.flags & ENTRY_POINT:
            yield DS17.CDNSKEY_IS_NON_SEP.among(servers, keytag=keytag)
        if key.rdata in request.keys.rrset.rdatas:
            yield from FOR_CDNSKEY.in_use(request, keytag)
        else:
            yield DS17.CDNSKEY_MATCHES_NO_DNSKEY.among(servers, keytag=keytag)
    yield from FOR_CDNSKEY.signatures(request)
