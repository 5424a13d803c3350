"""Validation of lookups from the trust anchor."""

from contextlib import closing

import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns import denial
from healthcheck.demo.dns.zone import parse
from healthcheck.engine.dns.facts.dnssec.anchor import trust_anchor
from healthcheck.engine.dns.facts.dnssec.trust import Security, validate
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import AAAA, MX, TLSA, TXT, A
from healthcheck.errors import BadInput, NotMeasured
from tests.engine.checks.dnssec.tampering import OTHER, altered, failing, forged, signed, stripped, without
from tests.engine.checks.scenes import DOMAIN, editing

SECURE, INSECURE, BOGUS = Security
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
async def security(tree, tmp_path):
    (anchor := tmp_path / "root.ds").write_text(tree.trust_anchor)
    with closing(Network(tree.settings({"dns.trust_anchor": str(anchor)}))) as network:
        await network.root_controls.start()

        async def security(name, rtype=TLSA):
            """The same for the domain's own names as for another's."""
            seen = set()
            for domain in DOMAIN, "example":
                with closing(Zone(network, domain)) as zone:
                    seen.add(await validate(zone, name, rtype))
            [only] = seen
            return only

        yield security


@pytest.mark.parametrize("nsec3", [False, True])
async def test_records_aliases_and_wildcards_validate(tree, security, nsec3):
    signed(tree, records=RECORDS, nsec3=nsec3)
    signed(tree, records="far CNAME near.a.test.", domain="b.example")
    for rtype in MX, TXT, A, AAAA:
        assert await security(DOMAIN, rtype) is SECURE
    for name in "dane", "near", "x.wild", "_25._tcp.x.wild", "*.wild", "x.via":
        assert await security(f"{name}.a.test") is SECURE, name
    assert await security("far.b.example") is SECURE
    for name in DOMAIN, "nothing.a.test", "_25._tcp.dane.a.test", "wild.a.test":
        assert await security(name) is SECURE, name
    for name in "x.wild", "x.via", "near":
        assert await security(f"{name}.a.test", MX) is SECURE, name


async def test_an_unsigned_link_makes_it_insecure(tree, security):
    signed(tree, records=RECORDS + "out CNAME dane.plain.test.")
    tree.zone("plain.test", RECORDS + "in CNAME dane.a.test.")
    signed(tree, records=RECORDS, domain="island.test")
    tree.zones["test"].remove("island", "DS")
    signed(tree, records=RECORDS, domain="below.plain.test")
    for name in "out.a.test", "in.plain.test", "dane.island.test", "dane.below.plain.test":
        assert await security(name) is INSECURE, name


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
        (DOMAIN, failing("TLSA"), "dane"),
        (DOMAIN, b.without_edns, "dane"),
        (DOMAIN, forged("NSEC"), "nothing"),
        (DOMAIN, forged("SOA"), "nothing"),
        (DOMAIN, without("NSEC"), "nothing"),
        (DOMAIN, without("TLSA"), "dane"),
    ],
)
async def test_a_broken_link_makes_it_bogus(tree, security, zone, behaviour, name):
    signed(tree, records=RECORDS)
    for server in tree.servers_of(zone):
        server.behave(behaviour)
    assert await security(f"{name}.a.test") is BOGUS


@pytest.mark.parametrize("nsec3", [False, True])
async def test_a_wildcard_does_not_stand_in_for_a_name_that_exists(tree, security, nsec3):
    signed(tree, records=RECORDS + "taken.wild A 127.9.9.1", nsec3=nsec3)
    expanded = tree.dig("ns1.a.test", "x.wild.a.test", "TLSA", want_dnssec=True)

    def replay(_query, reply):
        reply.answer, reply.authority = expanded.answer, expanded.authority
        for rrset in reply.answer:
            rrset.name = reply.question[0].name
        return reply

    for server in tree.servers_of(DOMAIN):
        server.behave(b.when("TLSA", replay))
    assert await security("x.wild.a.test") is SECURE
    assert await security("taken.wild.a.test") is BOGUS


@pytest.mark.parametrize(("target", "expected"), [("dane", SECURE), ("near", BOGUS)])
async def test_an_alias_must_follow_from_its_dname(tree, security, target, expected):
    signed(tree, records=RECORDS)
    signed(tree, records="old DNAME a.test.", domain="b.test")
    dname = tree.dig("ns1.b.test", "old.b.test", "DNAME", want_dnssec=True).answer

    def synthesise(query, reply):
        b.answers("")(query, reply).answer = dname + parse(f"dane.old.b.test. CNAME {target}.a.test.")
        return reply

    for server in tree.servers_of("b.test"):
        server.behave(b.when(lambda query: query.name == "dane.old.b.test", synthesise))
    assert await security("dane.old.b.test") is expected


async def test_the_keys_of_the_chain_are_shared(tree, security):
    for domain in "b.test", "c.test":
        signed(tree, records=RECORDS, domain=domain)
        assert await security(f"dane.{domain}") is SECURE
    asked = [query.name for query in tree.queries if query.type == "DNSKEY" and query.zone.name == query.name]
    assert sorted(asked) == [".", "b.test", "c.test", "test"]


@pytest.mark.parametrize(
    ("zone", "behaviour", "reason"),
    [
        ("test", b.when("DS", b.silent), "failed"),
        ("test", failing("DS"), "failed"),
        (DOMAIN, b.when("TLSA", b.silent), "failed"),
        (".", forged("DNSKEY"), "root-"),
        (".", forged("DS"), "root-"),
    ],
)
async def test_a_chain_that_cannot_be_followed_is_not_measured(tree, security, zone, behaviour, reason):
    signed(tree, records=RECORDS)
    for server in tree.servers_of(zone):
        server.behave(behaviour)
    with pytest.raises(NotMeasured, match=reason):
        await security("dane.a.test")


async def test_a_failed_lookup_in_an_unsigned_zone_is_insecure(tree, security):
    tree.zone(DOMAIN, RECORDS)
    for server in tree.servers_of(DOMAIN):
        server.behave(failing("TLSA", "NOTIMP"))
    assert await security("dane.a.test") is INSECURE


@pytest.mark.parametrize("host", ["ns1.a.test", "ns2.a.test"])
async def test_another_server_is_tried_after_a_bogus_reply(tree, security, host):
    signed(tree, records=RECORDS)
    tree.server(host).behave(forged("TLSA"), forged("DNSKEY"))
    assert await security("dane.a.test") is SECURE


@pytest.mark.parametrize(("sign", "expected"), [(True, SECURE), (False, INSECURE)])
async def test_a_child_on_its_parents_servers_has_keys_of_its_own(tree, security, sign, expected):
    signed(tree)
    tree.zone("sub.a.test", RECORDS, ns=["ns1.a.test", "ns2.a.test"], sign=sign)
    assert {await security(f"{name}.sub.a.test") for name in ("dane", "nothing")} == {expected}


async def test_a_denial_that_both_shows_and_denies_a_name_is_bogus(tree, security):
    zone = signed(tree, records=RECORDS, nsec3=True)
    [everything] = parse(f"{'0' * 32}.a.test. NSEC3 1 0 0 - {'v' * 32} A")
    contradiction = [everything, zone.signer.sign(everything, zone.origin)]
    for server in tree.servers_of(DOMAIN):
        server.behave(b.when("TLSA", editing(lambda reply: reply.authority.extend(contradiction))))
    assert await security("nothing.a.test") is BOGUS


@pytest.mark.parametrize(("flags", "expected"), [(0, SECURE), (1, INSECURE)])
async def test_a_denial_with_opt_out_is_insecure(tree, security, monkeypatch, flags, expected):
    monkeypatch.setattr(denial, "nsec3_parameters", lambda _signer: f"1 {flags} 0 -")
    signed(tree, records=RECORDS, nsec3=True)
    assert await security("nothing.a.test") is await security("x.wild.a.test") is expected
    assert await security(DOMAIN) is SECURE


async def test_a_denial_that_costs_too_much_hashing_is_insecure(tree, security):
    signed(tree, nsec3=True, iterations=151)
    assert await security("nothing.a.test") is INSECURE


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
