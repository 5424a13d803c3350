"""Each tag, from a signed zone with one fault."""

from time import time
from typing import NamedTuple

import pytest

from healthcheck.demo.dns import Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.dnssec.anchor import ds_record
from healthcheck.engine.dns.facts.zone import Proposal
from healthcheck.model.reason import DnsReason
from tests.engine.checks.dnssec.scenes import SCENES
from tests.engine.checks.dnssec.tampering import (
    DAY,
    KSK,
    NO_ZONE_KEY,
    OTHER,
    ZSK,
    also_denying,
    altered,
    answering,
    denying,
    dnskey,
    failing,
    forged,
    rsa_key,
    signed,
    signing_on_line,
    spare,
    stripped,
    without,
)
from tests.engine.checks.scenes import (
    DOMAIN,
    HEALTHY,
    NS1,
    NS2,
    assert_worded,
    open_gatherer,
    tags_of,
    tags_without_scene,
)

EXPIRED = {"inception": -9 * DAY, "expiration": -DAY}
POSTDATED = {"inception": DAY}
NSEC3 = {"nsec3": True}
CDS, CDNSKEY = f"@ CDS {KSK.ds(DOMAIN)}\n", f"@ CDNSKEY {KSK.dnskey}\n"
DELETE_CDS, DELETE_CDNSKEY = "@ CDS 0 0 0 00\n", "@ CDNSKEY 0 3 0 AA==\n"
HASH = "0" * 32
UNVERIFIABLE = dnskey(17, b"\0\0"), {"algorithm": 17, "key_tag": 256 + (3 << 8) + 17}
GOOD_NSEC3 = "LEGAL_HASH_ALGO NSEC3_OPT_OUT_DISABLED LEGAL_ITERATION_VALUE LEGAL_EMPTY_SALT"


class Fault(NamedTuple):
    number: int
    tags: str  # without the case's prefix
    added: str = ""
    signer: dict = {}
    ds: tuple | None = None  # in place of the parent's
    every: object = None  # a behaviour of the zone's servers
    ns1: object = None
    parent: object = None  # of the parent's servers
    parent1: object = None
    second: dict | None = None  # how the second server's copy is signed
    domain: str = DOMAIN
    proposal: object = None  # a function of the tree

    def __str__(self):
        return f"{self.number}-{self.tags.replace(' ', '+')}"

    @property
    def expected(self):
        prefix = "" if self.number in (4, 6, 14) else f"DS{self.number:02}_"
        return {prefix + tag for tag in self.tags.split()}

    def build(self, tree):
        if self.domain == ".":
            return
        signed(tree, domain=self.domain, **self.signer).add(self.added)
        if self.ds is not None:
            tree.zones["test"].remove("a", "DS")
            tree.zones["test"].add("".join(f"a DS {ds}\n" for ds in self.ds))
        if self.second is not None:
            tree.fork(DOMAIN, NS2).sign(Signer([KSK, ZSK], **self.second))
        for zone, every, first in (self.domain, self.every, self.ns1), ("test", self.parent, self.parent1):
            for at, server in enumerate(tree.servers_of(zone)):
                server.behave(*filter(None, [every, None if at else first]))


def undelegated(*ds):
    records = tuple(ds_record(DOMAIN, text.split()) for text in ds)
    return lambda tree: Proposal({NS1: tuple(tree.hosts[NS1])}, records)


def digest(number):
    return (KSK.ds(DOMAIN), f"{KSK.tag} 13 {number} {'ab' * 32}")


NO_KEYS, NO_DS = answering("DNSKEY"), answering("DS")
BAD_ENTRY = "RRSIG_NOT_VALID_BY_DNSKEY DNSKEY_NOT_SIGNED_BY_ANY_DS"
SIGNED = "SIGNED SIGNED_ON_SERVER"
SECURE = f"{SIGNED} DS_ON_PARENT_SERVER DS_FOR_SIGNED_ZONE"

FAULTS = [
    Fault(1, "DS_ALGO_OK"),
    Fault(1, "DS_ALGO_DEPRECATED DS_ALGO_2_MISSING", ds=(KSK.ds(DOMAIN, 1),)),
    Fault(1, "DS_ALGO_OK DS_ALGO_RESERVED", ds=digest(128)),
    Fault(1, "DS_ALGO_OK DS_ALGO_PRIVATE", ds=digest(253)),
    Fault(1, "DS_ALGO_OK DS_ALGO_UNASSIGNED", ds=digest(255)),
    Fault(1, "DS_ALGO_NOT_DS DS_ALGO_2_MISSING", proposal=undelegated("1 13 0 ab")),
    Fault(1, "PARENT_ZONE_NO_DS", ds=()),
    Fault(1, "DS_ALGO_OK PARENT_SERVER_NO_DS", parent1=NO_DS),
    Fault(1, "NO_RESPONSE", parent=failing("DS")),
    Fault(1, "ROOT_N_NO_UNDEL_DS", domain="."),
    Fault(1, "UNDEL_N_NO_UNDEL_DS", proposal=undelegated()),
    Fault(2, ""),
    Fault(2, "", ds=(KSK.ds(DOMAIN, 1), KSK.ds(DOMAIN, 4), f"{KSK.tag} 13 6 {'ab' * 32}")),
    Fault(2, "", ds=(OTHER.ds(DOMAIN),), proposal=undelegated(KSK.ds(DOMAIN))),
    Fault(2, "NO_DNSKEY_FOR_DS", ds=(KSK.ds(DOMAIN), OTHER.ds(DOMAIN))),
    Fault(2, "NO_DNSKEY_FOR_DS NO_VALID_DNSKEY_FOR_ANY_DS", proposal=undelegated(OTHER.ds(DOMAIN))),
    Fault(2, "NO_MATCH_DS_DNSKEY", ds=(KSK.ds("b.test"),)),
    Fault(2, "NO_MATCH_DS_DNSKEY", ds=(KSK.ds(DOMAIN).replace(" 13 ", " 8 "),)),
    Fault(2, "DNSKEY_NOT_SEP", signer={"keys": [ZSK]}),
    Fault(2, "DNSKEY_NOT_FOR_ZONE_SIGNING NO_VALID_DNSKEY_FOR_ANY_DS", signer={"keys": [NO_ZONE_KEY]}),
    Fault(2, "NO_MATCHING_DNSKEY_RRSIG DNSKEY_NOT_SIGNED_BY_ANY_DS", ns1=stripped("DNSKEY")),
    Fault(2, BAD_ENTRY, ns1=forged("DNSKEY")),
    Fault(2, BAD_ENTRY, signer=EXPIRED),
    Fault(2, BAD_ENTRY, signer=POSTDATED),
    Fault(
        2,
        "DNSKEY_NOT_SEP ALGO_NOT_SUPPORTED_BY_ZM",
        UNVERIFIABLE[0],
        ds=(KSK.ds(DOMAIN), f"{UNVERIFIABLE[1]['key_tag']} 17 6 {'ab' * 32}"),
        every=spare("DNSKEY", **UNVERIFIABLE[1]),
    ),
    Fault(2, "NO_USABLE_DS", ds=(f"{KSK.tag} 100 2 {'ab' * 32}",)),
    Fault(2, "", ds=(KSK.ds(DOMAIN), f"{KSK.tag} 100 2 {'ab' * 32}")),
    Fault(4, "RRSIG_EXPIRATION DURATION_OK", every=spare("SOA", expiration=1_700_000_000)),
    Fault(5, "ALGO_OK", dnskey(18)),
    Fault(8, "SPARE_RRSIG", every=spare("DNSKEY", key_tag=OTHER.tag)),
    Fault(9, "SPARE_RRSIG", every=spare("SOA", algorithm=8, key_tag=OTHER.tag)),
    Fault(10, "HAS_NSEC NSEC_SPARE_RRSIG", every=spare("NSEC", expiration=1_700_000_000)),
    Fault(10, "HAS_NSEC3 NSEC3_SPARE_RRSIG", signer=NSEC3, every=spare("NSEC3", key_tag=OTHER.tag)),
    Fault(10, "HAS_NSEC NONSTANDARD_NSEC_RESPONSE", every=signing_on_line),
    Fault(21, "DS_RRSIG_VERIFIED"),
    Fault(21, "", ds=()),
    Fault(21, "NO_DS_UNPROVEN", ds=(), parent=without("NSEC")),
    Fault(21, "NO_DS_RRSIG DS_RRSIG_VERIFIED", parent1=stripped("DS")),
    Fault(21, "DS_RRSIG_EXPIRED", parent=altered("DS", expiration=1_700_000_000)),
    Fault(21, "DS_RRSIG_NOT_YET_VALID", parent=altered("DS", inception=int(time()) + DAY)),
    Fault(21, "DS_RRSIG_NOT_VALID_BY_DNSKEY", parent=forged("DS")),
    Fault(21, "NO_DNSKEY_FOR_DS_RRSIG", parent=altered("DS", key_tag=OTHER.tag)),
    Fault(21, "CHAIN_BROKEN_ABOVE", parent=forged("DNSKEY")),
    Fault(50, "VALIDATES", HEALTHY),
    Fault(50, "", HEALTHY, ds=(), every=forged("A")),
    Fault(50, "KEYS_UNTRUSTED", ds=(OTHER.ds(DOMAIN),)),
    Fault(50, "RRSIG_MISSING", HEALTHY, ns1=stripped("CNAME")),
    Fault(50, "RRSIG_EXPIRED", HEALTHY, every=altered("MX", expiration=1_700_000_000)),
    Fault(50, "RRSIG_NOT_YET_VALID", HEALTHY, every=altered("TXT", inception=int(time()) + DAY)),
    Fault(50, "RRSIG_NOT_VALID", HEALTHY, every=forged("A")),
    Fault(50, "RRSIG_NO_DNSKEY", HEALTHY, every=altered("A", key_tag=OTHER.tag)),
    Fault(50, "DENIAL_UNPROVEN", signer=NSEC3, every=without("NSEC3")),
    Fault(50, "TARGET_BOGUS", "www CNAME ns1.nic.test.", parent=forged("A")),
    Fault(3, "NO_NSEC3"),
    Fault(3, "NO_DNSSEC_SUPPORT", every=NO_KEYS),
    Fault(3, "NO_NSEC3 SERVER_NO_DNSSEC_SUPPORT", ns1=NO_KEYS),
    Fault(3, "NO_NSEC3 NO_RESPONSE_NSEC_QUERY", ns1=b.when("NSEC", b.silent)),
    Fault(3, "NO_NSEC3 ERROR_RESPONSE_NSEC_QUERY", ns1=failing("NSEC")),
    Fault(3, f"{GOOD_NSEC3} SERVER_NO_NSEC3", second=NSEC3),
    Fault(3, f"{GOOD_NSEC3} ERR_MULT_NSEC3", signer=NSEC3, ns1=also_denying(f"x. NSEC3 1 0 0 - {HASH} A")),
    Fault(
        3,
        f"{GOOD_NSEC3} ILLEGAL_HASH_ALGO UNASSIGNED_FLAG_USED NSEC3_OPT_OUT_ENABLED_NON_TLD "
        "ILLEGAL_ITERATION_VALUE ILLEGAL_SALT_LENGTH INCONSISTENT_HASH_ALGO INCONSISTENT_NSEC3_FLAGS "
        "INCONSISTENT_ITERATION INCONSISTENT_SALT_LENGTH",
        signer=NSEC3,
        ns1=denying("NSEC3", algorithm=2, flags=3, iterations=1, salt=b"x"),
    ),
    *(
        Fault(3, GOOD_NSEC3.replace("DISABLED", "ENABLED_TLD"), "", NSEC3, None, opt_out, domain=suffix)
        for opt_out in [denying("NSEC3", flags=1)]
        for suffix in ("top", "co.uk")
    ),
    Fault(4, "RRSIG_EXPIRATION DURATION_OK"),
    Fault(4, "RRSIG_EXPIRED", signer=EXPIRED),
    Fault(4, "RRSIG_EXPIRATION REMAINING_SHORT", signer={"expiration": 11 * 3600}),
    Fault(4, "RRSIG_EXPIRATION DURATION_LONG", signer={"expiration": 180 * DAY - 60}),
    Fault(4, "RRSIG_EXPIRATION DURATION_LONG REMAINING_LONG", signer={"expiration": 181 * DAY}),
    Fault(5, "ALGO_OK ALGO_DEPRECATED ALGO_NOT_RECOMMENDED", dnskey(5) + dnskey(10)),
    Fault(5, "ALGO_OK ALGO_NOT_ZONE_SIGN ALGO_PRIVATE", dnskey(2) + dnskey(253)),
    Fault(5, "ALGO_OK ALGO_RESERVED ALGO_UNASSIGNED", dnskey(123) + dnskey(122)),
    Fault(5, "ALGO_OK KEY_TAG_COLLISION", "".join(dnskey(13, bytes([n, 0, 9 - n, 0])) for n in range(3))),
    Fault(5, "ALGO_OK SERVER_NO_DNSSEC", ns1=NO_KEYS),
    Fault(5, "ZONE_NO_DNSSEC", every=NO_KEYS),
    Fault(5, "NO_RESPONSE", every=failing("DNSKEY")),
    Fault(6, "EXTRA_PROCESSING_OK", ns1=failing("DNSKEY")),
    Fault(6, "EXTRA_PROCESSING_OK EXTRA_PROCESSING_BROKEN", ns1=stripped("DNSKEY")),
    Fault(7, SECURE),
    Fault(7, SECURE, proposal=undelegated(KSK.ds(DOMAIN))),
    Fault(7, SECURE, ns1=b.lame),
    Fault(7, SIGNED, domain="."),
    Fault(7, "NOT_SIGNED NOT_SIGNED_ON_SERVER", every=stripped("DNSKEY")),
    Fault(7, "INCONSISTENT_SIGNED NOT_SIGNED_ON_SERVER SIGNED_ON_SERVER DS_ON_PARENT_SERVER", ns1=NO_KEYS),
    Fault(7, f"{SECURE} NO_RESPONSE_DNSKEY", ns1=b.when("DNSKEY", b.silent)),
    Fault(7, f"{SECURE} NON_AUTH_RESPONSE_DNSKEY", ns1=b.when("DNSKEY", b.not_authoritative)),
    Fault(7, "NOT_SIGNED UNEXP_RCODE_RESP_DNSKEY", every=failing("DNSKEY")),
    Fault(7, f"{SIGNED} NO_DS_ON_PARENT_SERVER NO_DS_FOR_SIGNED_ZONE", ds=()),
    Fault(7, f"{SIGNED} NO_DS_ON_PARENT_SERVER DS_ON_PARENT_SERVER INCONSISTENT_DS", parent1=stripped("DS")),
    *(
        fault
        for number, rdtype in [(8, "DNSKEY"), (9, "SOA")]
        for fault in [
            Fault(number, ""),
            Fault(number, "MISSING_RRSIG_IN_RESPONSE", ns1=stripped(rdtype)),
            Fault(number, "NO_MATCHING_DNSKEY", ns1=altered(rdtype, key_tag=OTHER.tag)),
            Fault(number, "RRSIG_NOT_VALID_BY_DNSKEY", ns1=forged(rdtype)),
            Fault(number, "ALGO_NOT_SUPPORTED_BY_ZM", ns1=altered(rdtype, algorithm=12)),
            Fault(number, f"{rdtype}_RRSIG_EXPIRED", signer=EXPIRED),
            Fault(number, f"{rdtype}_RRSIG_NOT_YET_VALID", signer=POSTDATED),
        ]
    ),
    *(
        fault._replace(
            tags=f"HAS_{kind} {fault.tags}".replace("X_", f"{kind}_"), signer=signer | fault.signer
        )
        for kind, signer, extra in [
            ("NSEC", {}, "x. NSEC y. A"),
            ("NSEC3", NSEC3, f"x. NSEC3 1 0 0 - {HASH} A"),
        ]
        for bad in ["X_NO_VERIFIED_SIGNATURE"]
        for fault in [
            Fault(10, ""),
            Fault(10, f"ERR_MULT_{kind}", ns1=also_denying(extra)),
            Fault(10, "X_NODATA_MISSING_SOA", ns1=b.when(lambda q: "NSEC" in q.type, without("SOA"))),
            Fault(10, "X_NODATA_WRONG_SOA", ns1=denying("SOA", owner="test.")),
            Fault(10, "X_MISSING_SIGNATURE", ns1=stripped(kind)),
            Fault(10, "X_MISSING_SIGNATURE X_MISMATCHES_APEX", ns1=denying(kind, f"{HASH}.a.test.")),
            Fault(
                10, f"{bad} X_RRSIG_VERIFY_ERROR X_ERR_TYPE_LIST", ns1=denying(kind, windows=[(0, b"\x62")])
            ),
            Fault(10, f"{bad} X_RRSIG_NO_DNSKEY", ns1=altered(kind, key_tag=OTHER.tag)),
            Fault(10, f"{bad} X_RRSIG_EXPIRED", signer=EXPIRED),
            Fault(10, f"{bad} X_RRSIG_NOT_YET_VALID", signer=POSTDATED),
            Fault(10, "ALGO_NOT_SUPPORTED_BY_ZM", UNVERIFIABLE[0], ns1=altered(kind, **UNVERIFIABLE[1])),
        ]
    ),
    Fault(10, "HAS_NSEC INCONSISTENT_NSEC NSEC_QUERY_RESPONSE_ERR", ns1=failing("NSEC")),
    Fault(10, "HAS_NSEC INCONSISTENT_NSEC NSEC_GIVES_ERR_ANSWER", ns1=answering("NSEC", "a.test. TXT x")),
    *(
        Fault(10, f"HAS_NSEC3 {tags}", signer=NSEC3, ns1=behaviour)
        for tags, behaviour in [
            ("INCONSISTENT_NSEC3 NSEC3PARAM_QUERY_RESPONSE_ERR", failing("NSEC3PARAM")),
            ("INCONSISTENT_NSEC3 NSEC3PARAM_GIVES_ERR_ANSWER", answering("NSEC3PARAM", "a.test. TXT x")),
            ("NSEC3PARAM_MISMATCHES_APEX", answering("NSEC3PARAM", "x. NSEC3PARAM 1 0 0 -")),
        ]
    ),
    Fault(10, "HAS_NSEC3 ERR_MULT_NSEC3PARAM", "@ NSEC3PARAM 1 0 1 -", NSEC3),
    Fault(10, "MIXED_NSEC_NSEC3", "@ NSEC3PARAM 1 0 0 -"),
    Fault(10, "INCONSISTENT_NSEC_NSEC3", second=NSEC3),
    Fault(10, "HAS_NSEC EXPECTED_NSEC_NSEC3_MISSING", ns1=b.when(lambda q: "NSEC" in q.type, b.answers(""))),
    Fault(10, "HAS_NSEC SERVER_NO_DNSSEC", ns1=NO_KEYS),
    Fault(10, "ZONE_NO_DNSSEC", every=NO_KEYS),
    Fault(11, ""),
    Fault(11, "", ds=(), every=NO_KEYS),
    Fault(11, "", every=NO_KEYS, proposal=undelegated()),
    Fault(11, "DS_BUT_UNSIGNED_ZONE", every=NO_KEYS),
    Fault(11, "DS_BUT_UNSIGNED_ZONE", ds=(), every=NO_KEYS, proposal=undelegated(KSK.ds(DOMAIN))),
    Fault(11, "UNDETERMINED_DS", parent=failing("DS")),
    Fault(11, "INCONSISTENT_DS PARENT_WITH_DS PARENT_WITHOUT_DS", parent1=NO_DS),
    Fault(11, "UNDETERMINED_SIGNED_ZONE", every=failing("DNSKEY")),
    Fault(11, "INCONSISTENT_SIGNED_ZONE NS_WITH_SIGNED_ZONE NS_WITH_UNSIGNED_ZONE", ns1=NO_KEYS),
    Fault(13, ""),
    Fault(13, "ALGO_NOT_SIGNED_DNSKEY ALGO_NOT_SIGNED_SOA ALGO_NOT_SIGNED_NS", dnskey(15)),
    Fault(13, "ALGO_NOT_SIGNED_NS", ns1=altered("NS", algorithm=8)),
    Fault(13, "ALGO_NOT_SIGNED_DNSKEY", dnskey(15), every=stripped("SOA")),
    Fault(14, "KEY_SIZE_OK", dnskey(8, rsa_key(2048)) + dnskey(10, rsa_key(4096))),
    Fault(14, "KEY_SIZE_OK NO_RESPONSE", ns1=b.when("DNSKEY", b.silent)),
    Fault(14, "NO_RESPONSE_DNSKEY", ns1=NO_KEYS),
    Fault(14, "DNSKEY_SMALLER_THAN_REC", dnskey(8, rsa_key(512))),
    Fault(14, "DNSKEY_TOO_SMALL_FOR_ALGO", dnskey(10, rsa_key(1016))),
    Fault(14, "DNSKEY_TOO_LARGE_FOR_ALGO", dnskey(8, rsa_key(4104))),
    Fault(14, "DNSKEY_EXPONENT_TOO_LARGE", dnskey(8, rsa_key(2048, b"\1" * 9))),
    Fault(15, "NO_CDS_CDNSKEY"),
    Fault(15, "HAS_CDS_AND_CDNSKEY", CDS + CDNSKEY + f"@ CDS {KSK.ds(DOMAIN, 4)}"),
    Fault(15, "HAS_CDS_AND_CDNSKEY", DELETE_CDS + DELETE_CDNSKEY),
    Fault(15, "HAS_CDS_AND_CDNSKEY MISMATCH_CDS_CDNSKEY", CDS + DELETE_CDNSKEY),
    Fault(15, "HAS_CDS_AND_CDNSKEY MISMATCH_CDS_CDNSKEY", CDS + CDNSKEY + f"@ CDNSKEY {OTHER.dnskey}"),
    Fault(15, "HAS_CDS_AND_CDNSKEY MISMATCH_CDS_CDNSKEY", CDNSKEY + f"@ CDS {KSK.ds('b.test')}"),
    Fault(15, "HAS_CDS_NO_CDNSKEY INCONSISTENT_CDS", CDS, ns1=answering("CDS")),
    Fault(15, "HAS_CDNSKEY_NO_CDS INCONSISTENT_CDNSKEY", CDNSKEY, ns1=answering("CDNSKEY")),
    *(
        fault._replace(tags=fault.tags.replace("X", kind))
        for number, kind, good, delete, record in [
            (16, "CDS", CDS, DELETE_CDS, lambda key: f"@ CDS {key.ds(DOMAIN)}\n"),
            (17, "CDNSKEY", CDNSKEY, DELETE_CDNSKEY, lambda key: f"@ CDNSKEY {key.dnskey}\n"),
        ]
        for flag in ["X_MATCHES_NON_{}_DNSKEY" if number == 16 else "X_IS_NON_{}"]
        for fault in [
            Fault(number, "", good),
            Fault(number, "DELETE_X", delete),
            Fault(number, flag.format("ZONE"), record(NO_ZONE_KEY) + f"@ DNSKEY {NO_ZONE_KEY.dnskey}"),
            Fault(number, f"{flag.format('SEP')} DNSKEY_NOT_SIGNED_BY_X X_NOT_SIGNED_BY_X", record(ZSK)),
            Fault(number, "X_WITHOUT_DNSKEY", good, ns1=NO_KEYS),
            Fault(number, "X_MATCHES_NO_DNSKEY", record(OTHER)),
            Fault(number, "X_UNSIGNED X_NOT_SIGNED_BY_X", good, ns1=stripped(kind)),
            Fault(number, "X_INVALID_RRSIG", good, ns1=forged(kind)),
            Fault(number, "X_INVALID_RRSIG", good, EXPIRED),
            Fault(number, "X_SPARE_RRSIG", good, ns1=spare(kind, expiration=1_700_000_000)),
            Fault(
                number,
                "X_SIGNED_BY_UNKNOWN_DNSKEY X_NOT_SIGNED_BY_X",
                good,
                ns1=altered(kind, key_tag=OTHER.tag),
            ),
        ]
    ),
    Fault(16, "MIXED_DELETE_CDS", CDS + DELETE_CDS),
    Fault(17, "MIXED_DELETE_CDNSKEY", CDNSKEY + DELETE_CDNSKEY),
    Fault(18, "", CDS + CDNSKEY),
    Fault(18, "", CDS, ds=()),
    Fault(18, "NO_MATCH_CDS_RRSIG_DS", CDS + CDNSKEY, ns1=altered("CDS", key_tag=ZSK.tag)),
    Fault(18, "NO_MATCH_CDNSKEY_RRSIG_DS", CDNSKEY, ds=(OTHER.ds(DOMAIN),)),
]


@pytest.mark.parametrize("fault", FAULTS, ids=str)
async def test_fault(tree, fault):
    fault.build(tree)
    async with open_gatherer(tree, f"dnssec{fault.number:02}") as gatherer:
        result = await gatherer.gather(fault.domain, 1, ["dnscheck"], fault.proposal and fault.proposal(tree))
    withheld = {DnsReason.IGNORED: ["dnssec14"]} if fault.expected == {"KEY_SIZE_OK", "NO_RESPONSE"} else {}
    assert (tags_of(result), result.unmeasured) == (fault.expected, withheld)
    assert_worded(tree, result)


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    assert (await scene.play(tree)).unmeasured == {}


def test_every_tag_has_a_fault():
    shown = {(f"dnssec{fault.number:02}", tag) for fault in FAULTS for tag in fault.expected}
    assert tags_without_scene("dnssec", SCENES) == shown
