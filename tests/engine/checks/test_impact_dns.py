"""What resolvers meet, and that a server's silence never makes it look better."""

import msgspec
import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.model.reason import DnsReason
from tests.engine.checks.dnssec.tampering import KSK, forged, signed, stripped
from tests.engine.checks.scenes import DOMAIN, HEALTHY, NS1
from tests.support.gathering import examine, tags

QUICK = {"dns.tries": 2}
IGNORES_EDNS = b.when(lambda query: query.message.edns >= 0, b.silent)


@pytest.mark.parametrize(
    ("first", "second", "impact", "status"),
    [
        (None, None, "working", "valid"),
        (b.lame, None, "degraded", "valid"),
        (b.silent, None, "degraded", "valid"),
        (forged("A"), None, "degraded", "broken"),
        (forged("TXT"), forged("TXT"), "degraded", "broken"),
        (forged("MX"), forged("MX"), "down", "broken"),
        (forged("CNAME"), b.lame, "down", "broken"),
        (b.without_edns, b.without_edns, "down", "broken"),
        (IGNORES_EDNS, None, "degraded", None),
        (IGNORES_EDNS, IGNORES_EDNS, "down", None),
        (b.lame, b.lame, "down", None),
    ],
)
async def test_a_signed_zone(tree, first, second, impact, status):
    signed(tree, records=HEALTHY)
    for server, behaviour in zip(tree.servers_of(DOMAIN), (first, second), strict=True):
        server.behave(*filter(None, [behaviour]))
    result = await examine(tree, DOMAIN, settings=QUICK)
    assert (result.impact.dns, result.dns.dnssec and result.dns.dnssec.status) == (impact, status)


async def test_an_undelegated_domain_is_down(tree):
    tree.zone(DOMAIN, delegate=False)
    assert (await examine(tree, DOMAIN)).impact.dns == "down"


async def test_a_ds_without_keys_is_down_though_one_address_is_out_of_our_reach(tree):
    tree.zone(DOMAIN, ns={NS1: None, "ns2.a.test": "192.0.2.1"}, sign=True).sign(None)
    assert (await examine(tree, DOMAIN)).impact.dns == "down"


async def test_an_alias_that_we_may_not_follow_leaves_the_impact_unknown(tree):
    tree.zone("far.test", ns={"ns.far.test": "192.0.2.1"})
    tree.zone(DOMAIN, "www CNAME far.test.")
    result = await examine(tree, DOMAIN)
    assert (result.impact.dns, result.dns.answers["www"], result.dns.answers["A"]) == (None, None, "working")


@pytest.mark.parametrize(
    "ds", [f"{KSK.tag} 100 2 {'ab' * 32}", f"{KSK.tag} 13 6 {'ab' * 32}"], ids=["algorithm", "digest"]
)
async def test_a_ds_that_resolvers_cannot_follow_makes_the_zone_insecure(tree, ds):
    signed(tree, records=HEALTHY)
    tree.zones["test"].replace(f"a DS {ds}")
    result = await examine(tree, DOMAIN)
    assert (result.impact.dns, result.dns.dnssec.status) == ("working", "island")
    assert tags(result, "dnssec02") == {"DS02_NO_USABLE_DS"}


async def test_a_good_sha1_ds_does_not_make_up_for_a_wrong_sha256_one(tree):
    signed(tree)
    tree.zones["test"].replace(f"a DS {KSK.ds(DOMAIN, 1)}\na DS {KSK.tag} 13 2 {'ab' * 32}")
    assert (await examine(tree, DOMAIN)).impact.dns == "down"


async def test_a_server_that_hides_its_fault_in_silence_earns_no_pass(tree):
    signed(tree, records=HEALTHY)
    tree.server(NS1).behave(stripped("SOA"))
    assert "DS09_MISSING_RRSIG_IN_RESPONSE" in tags(await examine(tree, DOMAIN))
    tree.server(NS1).behave(IGNORES_EDNS)
    result = await examine(tree, DOMAIN, settings=QUICK)
    assert {"dnssec02", "dnssec08", "dnssec09", "dnssec10", "dnssec50"} <= set(
        result.unmeasured[DnsReason.IGNORED]
    )
    assert not {"zone02", "delegation01", "nameserver02"} & set(result.unmeasured[DnsReason.IGNORED])
    assert "BREAKS_ON_EDNS" in tags(result)
    assert [server.silent for server in result.dns.nameservers] == ["partly", None]


async def test_a_server_that_is_down_withholds_no_pass(tree):
    signed(tree, records=HEALTHY)
    tree.server(NS1).behave(b.silent)
    assert not {DnsReason.IGNORED, DnsReason.FELL_SILENT} & set(
        (await examine(tree, DOMAIN, settings=QUICK)).unmeasured
    )


async def test_servers_that_fall_silent_are_not_blamed_for_dropping_one_kind_of_query(tree):
    signed(tree, records=HEALTHY)

    def tiring(answered):
        def behaviour(query, reply):
            if query.type in ("SOA", "NS") and query.message.edns < 0 and not query.tcp:
                return reply if answered.setdefault(query.type, query.wire) == query.wire else None
            return None

        return behaviour

    for server in tree.servers_of(DOMAIN):
        server.behave(tiring({}))
    result = await examine(tree, DOMAIN, settings=QUICK)
    assert not tags(result, "nameserver02", "dnssec", "zone09", "zone50")
    assert "nameserver02" in result.unmeasured[DnsReason.FELL_SILENT]
    assert (result.impact.dns, result.dns.dnssec) == (None, None)


async def test_a_giant_zone_gives_a_small_result(tree):
    addresses = "".join(f"n{name} A 10.0.{name}.{n}\n" for name in range(30) for n in range(100))
    tree.zone(DOMAIN).add("".join(f"@ NS n{name}\n" for name in range(300)) + addresses)
    result = await examine(tree, DOMAIN)
    assert len(msgspec.json.encode(result)) < 150_000
    assert any(finding.args.get("omitted") for finding in result.dnscheck)
