"""Whole zones: healthy ones, their state for statistics, their cost, and hostile ones."""

from collections import Counter

import dns.dnssec
import dns.rdata
import pytest
from cryptography.exceptions import UnsupportedAlgorithm
from dns.rdatatype import RRSIG

from healthcheck.demo.dns import Key
from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns.behaviours import when
from healthcheck.engine.dns.facts.zone import Proposal
from healthcheck.engine.dns.wire import crypto, keyring
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.model.dns import Dnssec
from tests.engine.checks.dnssec.tampering import (
    KSK,
    OTHER,
    ZSK,
    altered,
    answering,
    denying,
    dnskey,
    failing,
    forged,
    rsa_key,
    signatures,
    signed,
    stripped,
)
from tests.engine.checks.scenes import DOMAIN, NS1
from tests.support.gathering import args_of, examine, tags

VALID = Dnssec("valid", (13,))


@pytest.fixture
def verifications(monkeypatch):
    calls, verify = [], crypto.verify
    monkeypatch.setattr(crypto, "verify", lambda *args: calls.append(args) or verify(*args))
    return calls


def behave(tree, *behaviours, zone=DOMAIN):
    for server in tree.servers_of(zone):
        server.behave(*behaviours)


def dnssec_questions(tree, names=(DOMAIN,)):
    """Those of the Nameserver cases offer another size."""
    queries = [q for q in tree.server(NS1).queries if q.name in names]
    return [
        q.type for q in queries if (q.message.payload, q.message.ednsflags) == (DNSSEC.size, DNSSEC.flags)
    ]


def state_of(result):
    dnssec = result.dns.dnssec
    return dnssec and Dnssec(dnssec.status, dnssec.algorithms)


def unmeasured(result):
    assert "internal-error" not in result.unmeasured
    return {case for cases in result.unmeasured.values() for case in cases if case.startswith("dnssec")}


@pytest.mark.parametrize("algorithm", [5, 7, 8, 10, 13, 14, 15, 16])
async def test_each_algorithm_is_verified(tree, algorithm):
    key = Key(algorithm)
    signed(tree, [key], f"@ CDS {key.ds(DOMAIN)}\n@ CDNSKEY {key.dnskey}", nsec3=algorithm % 2 == 1)
    advice = {5: {"DS05_ALGO_DEPRECATED"}, 7: {"DS05_ALGO_DEPRECATED"}, 10: {"DS05_ALGO_NOT_RECOMMENDED"}}
    result = await examine(tree, DOMAIN)
    assert (tags(result, "dnssec"), unmeasured(result)) == (advice.get(algorithm, set()), set())
    assert state_of(result) == Dnssec("valid", (algorithm,))
    behave(tree, forged("SOA"))
    result = await examine(tree, DOMAIN)
    assert "DS09_RRSIG_NOT_VALID_BY_DNSKEY" in tags(result)
    assert state_of(result) == Dnssec("broken", (algorithm,))


async def test_an_unsigned_zone_is_asked_only_for_its_keys(tree):
    tree.zone(DOMAIN)
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") == {"DS07_NOT_SIGNED", "DS07_NOT_SIGNED_ON_SERVER"}
    assert state_of(result) == Dnssec("unsigned")
    assert "dnssec10" in result.inapplicable
    assert [q for q in dnssec_questions(tree) if q not in ("CSYNC", "ZONEMD", "CAA")] == ["DNSKEY"]


async def test_nothing_is_asked_or_verified_twice(tree, verifications):
    signed(tree, records="@ SOA NS1.A.Test. HostMaster 1 14400 3600 1209600 3600")
    assert state_of(await examine(tree, DOMAIN)) == VALID
    asked = Counter(dnssec_questions(tree, [DOMAIN, "www.a.test", "_dmarc.a.test"]))
    assert asked - Counter(["CDS"]) == Counter("DNSKEY NS NSEC NSEC3PARAM A A AAAA MX TXT TXT".split())
    assert len(verifications) == len(set(verifications))
    plain = {q.type for q in tree.server(NS1).queries if q.name == DOMAIN and q.message.edns < 0}
    assert not plain & {"A", "AAAA", "MX", "TXT"}


def without_signatures(_query, reply):
    reply.authority = [rrset for rrset in reply.authority if rrset.rdtype != RRSIG]
    return reply


@pytest.mark.parametrize(
    ("zone", "behaviour", "state"),
    [
        ("test", answering("DS"), Dnssec("broken", (13,))),  # with no proof that there is none
        ("test", forged("DS"), Dnssec("broken", (13,))),
        (".", forged("DS"), VALID),
        ("test", answering("DS", f"a.test. DS {OTHER.ds(DOMAIN)}"), Dnssec("broken", (13,))),
        ("test", answering("DS", f"a.test. DS {KSK.ds('b.test')}"), Dnssec("broken", (13,))),
        ("test", failing("DS"), None),
        (DOMAIN, answering("DNSKEY"), Dnssec("broken")),
        (DOMAIN, stripped("SOA"), Dnssec("broken", (13,))),
        (DOMAIN, forged("NSEC"), Dnssec("broken", (13,))),
        (DOMAIN, altered("SOA", algorithm=17), Dnssec("broken", (13,))),
        (DOMAIN, signatures("SOA", lambda good: [good.replace(key_tag=OTHER.tag), good]), VALID),
        (DOMAIN, failing("DNSKEY"), Dnssec("broken")),
    ],
)
async def test_state(tree, zone, behaviour, state):
    signed(tree)
    for server in tree.servers_of(zone):  # a signed referral would answer for the DS
        server.behave(
            behaviour, when(lambda query: zone == "test" and query.type == "SOA", without_signatures)
        )
    assert state_of(await examine(tree, DOMAIN)) == state


async def test_the_state_of_an_undelegated_zone_is_unknown_without_a_ds(tree):
    signed(tree)
    result = await examine(tree, DOMAIN, proposal=Proposal({NS1: tuple(tree.hosts[NS1])}))
    assert (state_of(result), tags(result, "dnssec")) == (None, set())


async def test_the_root_and_a_tld(tree, tmp_path):
    signed(tree)
    (anchor := tmp_path / "root.ds").write_text(tree.trust_anchor)
    for name in ".", "test":
        result = await examine(tree, name, settings={"dns.trust_anchor": str(anchor)})
        assert (state_of(result), tags(result, "dnssec"), unmeasured(result)) == (VALID, set(), set())
    assert (await examine(tree, ".")).dns.dnssec is None


async def test_a_server_that_may_not_be_asked_could_be_the_signed_one(tree):
    tree.zone(DOMAIN, ns={NS1: None, "ns2.a.test": "192.0.2.1"}, sign=True)
    behave(tree, b.when("DNSKEY", b.lame))
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") == {"DS07_NON_AUTH_RESPONSE_DNSKEY"}
    assert {"dnssec07", "dnssec08", "dnssec11"} <= unmeasured(result)


async def test_sha1_switched_off_by_the_system_is_no_bad_signature(tree, monkeypatch):
    def refuse(_signature, _data):
        raise UnsupportedAlgorithm("sha1")

    monkeypatch.setitem(crypto.LOADERS, 5, lambda _key: refuse)
    key = Key(5)
    signed(tree, [key], f"@ CDS {key.ds(DOMAIN)}\n@ CDNSKEY {key.dnskey}")
    result = await examine(tree, DOMAIN)
    notices = {f"DS{case}_ALGO_NOT_SUPPORTED_BY_ZM" for case in ("02", "08", "09", "10")}
    assert tags(result, "dnssec") == notices | {"DS05_ALGO_DEPRECATED"}
    assert (state_of(result), unmeasured(result)) == (None, {"dnssec16", "dnssec17", "dnssec22", "dnssec50"})


async def test_an_rsa_key_with_no_bytes_beside_good_keys(tree):
    signed(tree, [Key(8)]).add(r"@ DNSKEY \# 4 01000308")
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") == {"DNSKEY_TOO_SMALL_FOR_ALGO"}
    assert (state_of(result), unmeasured(result)) == (Dnssec("valid", (8,)), set())


def twins(key, count):
    """Other keys with its tag: bytes two apart weigh the same in a tag. They sort before it."""
    made, data = [], key.dnskey.key
    for at in range(len(data) - 2):
        for step in range(1, 9):
            if data[at] >= step and data[at + 2] + step <= 255:
                twin = (
                    data[:at] + bytes([data[at] - step, data[at + 1], data[at + 2] + step]) + data[at + 3 :]
                )
                made.append(dnskey(13, twin, key.dnskey.flags))
    return "".join(made[:count])


async def test_the_ds_picks_its_key_out_of_many_with_one_tag(tree, verifications):
    signed(tree).add(twins(KSK, 200))
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") == {"DS05_KEY_TAG_COLLISION"}
    assert args_of(result, "DS05_KEY_TAG_COLLISION")[0]["count"] == 201
    assert (state_of(result), unmeasured(result)) == (VALID, set())
    assert len(verifications) < keyring.MOST_FAILURES


async def test_many_keys_and_signatures_with_one_tag_are_not_all_tried(tree, verifications):
    signed(tree).add(twins(ZSK, 200))
    behave(tree, signatures("SOA", lambda good: [good.replace(original_ttl=n) for n in range(200)]))
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") == {"DS05_KEY_TAG_COLLISION"}
    assert "dnssec09" in unmeasured(result)
    assert not {"dnssec02", "dnssec08"} & unmeasured(result)
    assert result.dns.dnssec is None
    assert len(verifications) <= 1 + 2 * keyring.MOST_FAILURES


async def test_signatures_with_many_tags_are_bounded_too(tree, verifications):
    keys = [dns.rdata.from_text("IN", "DNSKEY", dnskey(15, n.to_bytes(32))[9:]) for n in range(450)]
    signed(tree).add("".join(f"@ DNSKEY {key}\n" for key in keys))
    key_tags = list(map(dns.dnssec.key_id, keys))
    behave(tree, signatures("SOA", lambda s: [s, *(s.replace(algorithm=15, key_tag=t) for t in key_tags)]))
    result = await examine(tree, DOMAIN)
    above = 3  # the root's keys, and the DS and keys of the parent, which all domains share
    assert len(verifications) == keyring.MOST_VERIFICATIONS + above
    assert unmeasured(result) == {"dnssec09"}
    spare = args_of(result, "DS09_SPARE_RRSIG")
    assert len(spare) < 100 < spare[-1]["omitted"]


async def test_huge_nsec3_iterations_are_reported_and_not_hashed(tree):
    signed(tree, nsec3=True, iterations=65535)
    result = await examine(tree, DOMAIN, settings={"dns.timeout": 3})
    assert tags(result, "dnssec") == {"DS03_ILLEGAL_ITERATION_VALUE"}
    assert (state_of(result), unmeasured(result)) == (VALID, {"dnssec10", "dnssec20"})
    behave(tree, denying("NSEC3", flags=0), forged("NSEC3"))
    assert "DS10_NSEC3_RRSIG_VERIFY_ERROR" in tags(await examine(tree, DOMAIN, "dnssec10"))


@pytest.mark.parametrize(
    ("key", "tag"),
    [
        (rsa_key(160_000), "DNSKEY_TOO_LARGE_FOR_ALGO"),
        (rsa_key(4096, b"\xfd" * 255), "DNSKEY_EXPONENT_TOO_LARGE"),
    ],
    ids=["modulus", "exponent"],
)
async def test_a_huge_rsa_key_is_reported_and_not_used(tree, key, tag):
    signed(tree).add(dnskey(8, key))
    key_tag = dns.dnssec.key_id(dns.rdata.from_text("IN", "DNSKEY", dnskey(8, key)[9:]))
    behave(tree, signatures("SOA", lambda good: [good.replace(algorithm=8, key_tag=key_tag), good]))
    result = await examine(tree, DOMAIN)
    assert tags(result, "dnssec") - tags(result, "dnssec19") == {
        tag,
        "DS13_ALGO_NOT_SIGNED_DNSKEY",
        "DS13_ALGO_NOT_SIGNED_NS",
    }
    assert (state_of(result), unmeasured(result)) == (Dnssec("valid", (8, 13)), {"dnssec09"})
