from healthcheck.demo.dns import behaviours as b
from tests.support.gathering import args_of, examine, tags

NO_IPV6 = {"NO_IPV6_NS_CHILD", "NO_IPV6_NS_DEL"}


async def faults(tree):
    return tags(await examine(tree, "a.test", "delegation")) - NO_IPV6


async def test_one_server(tree):
    tree.zone("a.test", ns=["ns1.a.test"])
    assert await faults(tree) == {
        f"NOT_ENOUGH_{of}NS_{side}" for of in ("", "IPV4_") for side in ("DEL", "CHILD")
    }


async def test_two_names_on_one_address(tree):
    tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.1.0.1"})
    assert await faults(tree) == {"DEL_NS_SAME_IP", "CHILD_NS_SAME_IP", "SAME_IP_ADDRESS"}


async def test_a_mapped_address_gives_no_credit_for_ipv6_and_is_sent_nothing(tree):
    tree.zone("b.test", ns={"ns1.b.test": "127.9.0.1"})
    tree.zone("a.test", ns={f"ns{n}.a.test": [f"127.{n}.0.1", "::ffff:127.9.0.1"] for n in (1, 2)})
    result = await examine(tree, "a.test", settings={"net.allow": ["127.0.0.0/8", "::/64"]})
    assert tags(result) >= NO_IPV6
    assert not tree.server("127.9.0.1").queries


async def test_a_referral_too_large_for_plain_udp(tree):
    tree.zone("a.test", ns=[f"{letter * 60}.a.test" for letter in "wxyz"])
    assert await faults(tree) == {"REFERRAL_SIZE_TOO_LARGE"}


async def test_an_empty_reply_without_authority_is_reported_and_testing_goes_on(tree):
    tree.zone("a.test")
    tree.server("ns2.a.test").behave(b.when("SOA", b.rcode("NOERROR", authoritative=False)))
    result = await examine(tree, "a.test")
    assert tags(result, "delegation") == {"IS_NOT_AUTHORITATIVE", "SOA_NOT_EXISTS", *NO_IPV6}
    assert (result.dns.status, result.unmeasured) == ("served", {})


async def test_a_name_server_that_is_an_alias_in_the_same_zone(tree):
    tree.zone(
        "a.test",
        "alias CNAME ns1",
        ns={"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.2.0.1", "alias.a.test": []},
    )
    assert args_of(await examine(tree, "a.test"), "NS_IS_CNAME") == [{"nsname": "alias.a.test"}]


async def test_an_alias_with_glue_shares_that_address(tree):
    zone = tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1", "alias.a.test": "127.1.0.1"})
    zone.remove("alias")
    zone.add("alias CNAME ns1")
    assert "DEL_NS_SAME_IP" in await faults(tree)


async def test_name_servers_in_an_alias_loop(tree):
    tree.zone("b.test", "loop CNAME loop.a.test.")
    servers = {"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.2.0.1", "loop.a.test": [], "loop.b.test": []}
    tree.zone("a.test", "loop CNAME loop.b.test.", ns=servers)
    result = await examine(tree, "a.test")
    assert args_of(result, "NS_IS_CNAME") == [{"nsname": "loop.a.test"}, {"nsname": "loop.b.test"}]
    assert (result.unmeasured, result.partial) == ({}, None)


async def test_a_name_server_that_does_not_exist(tree):
    tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.2.0.1", "gone.a.test": []})
    assert await faults(tree) == {"UNEXPECTED_RCODE"}


async def test_parent_and_zone_list_other_names(tree):
    zone = tree.zone("a.test")
    zone.replace("@ NS NS1.A.TEST.\n@ NS Ns2")
    assert await faults(tree) == set()
    zone.replace(
        "@ NS one\n@ NS two\n" + "one A {}\ntwo A {}".format(*(s.address for s in tree.servers_of("a.test")))
    )
    assert await faults(tree) == {
        "EXTRA_NAME_PARENT",
        "EXTRA_NAME_CHILD",
        "TOTAL_NAME_MISMATCH",
        "SAME_IP_ADDRESS",
    }


async def test_88_name_servers_are_bounded_work(tree):
    tree.zone("a.test", ns=[f"ns{n}.a.test" for n in range(88)])
    result = await examine(tree, "a.test", settings={"dns.timeout": 10})
    assert tags(result, "delegation", "connectivity", "consistency") == {"REFERRAL_SIZE_TOO_LARGE", *NO_IPV6}
    assert len(result.dns.nameservers) == 88
    assert (
        len({(query.wire[2:], address) for address, s in tree.servers.items() for query in s.queries}) < 4000
    )


async def test_hundreds_of_glueless_names_are_bounded_work(tree):
    tree.zone("victim.example")
    tree.zone("a.test", ns={f"host{n}.victim.example": [] for n in range(400)})
    result = await examine(tree, "a.test", settings={"dns.timeout": 10})
    assert result.in_words(result.partial) == "only 100 name servers are looked up"
    assert not tags(result, "basic")
    assert len({query.name for query in tree.queries if query.name.endswith(".victim.example")}) == 100
