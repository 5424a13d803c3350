"""Validation of lookups from the trust anchor."""

from contextlib import closing

import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns.zone import parse
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.wire.records import AAAA, MX, TLSA, TXT, A
from healthcheck.zone.dnssec.anchor import trust_anchor
from healthcheck.zone.dnssec.trust import is_secure
from healthcheck.zone.world import World
from healthcheck.zone.zone import Zone
from tests.checks.dnssec.tampering import OTHER, altered, failing, forged, signed, stripped, without
from tests.checks.scenes import DOMAIN

RECORDS = f"""
    @ MX 10 Mail
    @ MX 5 b.test.
    @ TXT "one" "two"
    @ A 127.9.9.1
    @ AAAA ::1
    dane TLSA 3 1 1 {"ab" * 32}
    *.wild TLSA 3 1 1 {"cd" * 32}
    *.via CNAME dane
    near CNAME dane
"""


@pytest.fixture
async def secure(tree, tmp_path):
    (anchor := tmp_path / "root.ds").write_text(tree.trust_anchor)
    with closing(World(tree.settings({"dns.trust_anchor": str(anchor)}))) as world:
        await world.reach.start()

        async def secure(name, rtype=TLSA, domain=DOMAIN):
            with closing(Zone(world, domain)) as zone:
                return await is_secure(zone, name, rtype)

        yield secure


@pytest.mark.parametrize("nsec3", [False, True])
async def test_records_aliases_and_wildcards_validate(tree, secure, nsec3):
    signed(tree, records=RECORDS, nsec3=nsec3)
    signed(tree, records="far CNAME near.a.test.", domain="b.example")
    for rtype in MX, TXT, A, AAAA:
        assert await secure(DOMAIN, rtype)
    for name in "dane", "near", "x.wild", "_25._tcp.x.wild", "*.wild", "x.via":
        assert await secure(f"{name}.a.test"), name
    assert await secure("far.b.example")
    assert not await secure("nothing.a.test")


async def test_an_unsigned_link_makes_it_insecure(tree, secure):
    signed(tree, records=RECORDS + "out CNAME dane.plain.test.")
    tree.zone("plain.test", RECORDS + "in CNAME dane.a.test.")
    signed(tree, records=RECORDS, domain="island.test")
    tree.zones["test"].remove("island", "DS")
    signed(tree, records=RECORDS, domain="below.plain.test")
    for name in "out.a.test", "in.plain.test", "dane.island.test", "dane.below.plain.test":
        assert not await secure(name), name


@pytest.mark.parametrize(
    ("zone", "behaviour", "name"),
    [
        (DOMAIN, forged("TLSA"), "dane"),
        (DOMAIN, stripped("TLSA"), "dane"),
        (DOMAIN, altered("TLSA", signer="test."), "dane"),
        (DOMAIN, forged("CNAME"), "near"),
        (DOMAIN, forged("DNSKEY"), "dane"),
        (DOMAIN, without("NSEC"), "x.wild"),
        (DOMAIN, forged("NSEC"), "x.wild"),
        ("test", forged("DS"), "dane"),
        ("test", altered("DS", signer="a.test."), "dane"),
        ("test", b.when("DS", b.answers(f"a.test. DS {OTHER.ds(DOMAIN)}")), "dane"),
        (".", forged("DS"), "dane"),
    ],
)
async def test_a_broken_link_makes_it_insecure(tree, secure, zone, behaviour, name):
    signed(tree, records=RECORDS)
    for server in tree.servers_of(zone):
        server.behave(behaviour)
    assert not await secure(f"{name}.a.test")


@pytest.mark.parametrize("nsec3", [False, True])
async def test_a_wildcard_does_not_stand_in_for_a_name_that_exists(tree, secure, nsec3):
    signed(tree, records=RECORDS + "taken.wild A 127.9.9.1", nsec3=nsec3)
    expanded = tree.dig("ns1.a.test", "x.wild.a.test", "TLSA", want_dnssec=True)

    def replay(_query, reply):
        reply.answer, reply.authority = expanded.answer, expanded.authority
        for rrset in reply.answer:
            rrset.name = reply.question[0].name
        return reply

    for server in tree.servers_of(DOMAIN):
        server.behave(b.when("TLSA", replay))
    assert await secure("x.wild.a.test")
    assert not await secure("taken.wild.a.test")


@pytest.mark.parametrize(("target", "expected"), [("dane", True), ("near", False)])
async def test_an_alias_must_follow_from_its_dname(tree, secure, target, expected):
    signed(tree, records=RECORDS)
    signed(tree, records="old DNAME a.test.", domain="b.test")
    dname = tree.dig("ns1.b.test", "old.b.test", "DNAME", want_dnssec=True).answer

    def synthesise(query, reply):
        b.answers("")(query, reply).answer = dname + parse(f"dane.old.b.test. CNAME {target}.a.test.")
        return reply

    for server in tree.servers_of("b.test"):
        server.behave(b.when(lambda query: query.name == "dane.old.b.test", synthesise))
    assert await secure("dane.old.b.test") is expected


async def test_the_keys_of_the_chain_are_shared(tree, secure):
    for domain in DOMAIN, "b.test":
        signed(tree, records=RECORDS, domain=domain)
        assert await secure(f"dane.{domain}", domain=domain)
    asked = [query.name for query in tree.queries if query.type == "DNSKEY" and query.zone.name == query.name]
    assert sorted(asked) == [".", DOMAIN, "b.test", "test"]


@pytest.mark.parametrize(
    ("zone", "behaviour", "reason"),
    [("test", failing("DS"), "failed"), (".", forged("DNSKEY"), "trust anchor")],
)
async def test_a_chain_that_cannot_be_followed_is_not_measured(tree, secure, zone, behaviour, reason):
    signed(tree, records=RECORDS)
    for server in tree.servers_of(zone):
        server.behave(behaviour)
    with pytest.raises(NotMeasured, match=reason):
        await secure("dane.a.test")


def test_the_shipped_anchor_has_both_of_ianas_keys():
    assert [(ds.key_tag, len(ds.digest)) for ds in trust_anchor(None)] == [(20326, 32), (38696, 32)]


def test_an_anchor_as_dig_prints_it(tmp_path):
    (file := tmp_path / "root.ds").write_bytes(
        b"\xef\xbb\xbf; root\r\n.\t3600\tIN\tds\t7 8 2 AB cd ; new\r\n"
    )
    assert [ds.rdata for ds in trust_anchor(str(file))] == [b"\0\7\x08\2\xab\xcd"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("; nothing", "no DS record"),
        ("se. DS 1 8 2 AB", "line 1"),
        ("\n. DNSKEY 257 3 8 AAAA", "line 2"),
        (". DS 70000 8 2 AB", "line 1"),
        (". DS 1 8 2", "line 1"),
    ],
)
def test_a_bad_anchor_names_its_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "root.ds").write_text(text)
    with pytest.raises(BadInput, match=cause):
        trust_anchor(str(tmp_path / "root.ds"))
