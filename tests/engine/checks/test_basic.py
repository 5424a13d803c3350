import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.zone import Proposal
from tests.support.gathering import args_of, examine, tags

EVERYTHING = {"checks.keep": "DEBUG"}


async def test_a_healthy_domain(tree):
    tree.zone("a.test")
    result = await examine(tree, "a.test", "basic", settings=EVERYTHING)
    assert tags(result) == {"B01_CHILD_FOUND", "B01_PARENT_FOUND", "B02_AUTH_RESPONSE_SOA"}
    assert result.inapplicable == ["basic03"]


async def test_the_root(tree):
    assert "B01_ROOT_HAS_NO_PARENT" in tags(await examine(tree, ".", "basic", settings=EVERYTHING))


async def test_an_undelegated_domain_is_judged_no_further(tree):
    tree.zone("a.test", delegate=False)
    result = await examine(tree, "a.test")
    assert (tags(result), result.dns.status) == ({"B01_NO_CHILD"}, "undelegated")
    assert "delegation01" in result.unmeasured["undelegated"]
    assert tags(await examine(tree, "a.test", "basic02")) == {"B02_NO_DELEGATION"}


async def test_an_undelegated_test_uses_the_given_servers(tree):
    tree.zone("a.test", delegate=False)
    hosts = {name: tuple(tree.hosts[name]) for name in ("ns1.a.test", "ns2.a.test")}
    result = await examine(tree, "a.test", proposal=Proposal(hosts), settings=EVERYTHING)
    assert {"B01_PARENT_DISREGARDED", "ADDRESSES_MATCH", "NAMES_MATCH"} <= tags(result)


@pytest.mark.parametrize("record", ["www A 127.0.0.1", "www CNAME @", "deep.www A 127.0.0.1"])
async def test_a_name_that_is_no_zone_is_not_a_broken_domain(tree, record):
    tree.zone("a.test", record)
    result = await examine(tree, "www.a.test")
    assert (result.dns.status, result.dns.parent, result.dnscheck) == ("not-a-zone", "a.test", [])


async def test_parents_that_disagree(tree):
    tree.zone("a.test")
    tree.zone("sub.a.test", ns=["ns1.nic.test"])
    tree.fork("a.test", "ns2.a.test").remove("sub", "NS")
    [args] = args_of(await examine(tree, "sub.a.test", "basic01"), "B01_INCONSISTENT_DELEGATION")
    assert args["ns_list"].startswith("ns2.a.test/")


async def test_aliases_that_disagree(tree):
    tree.zone("a.test", "sub DNAME one.test.")
    tree.fork("a.test", "ns2.a.test").replace("sub DNAME two.test.")
    result = await examine(tree, "sub.a.test", "basic01")
    assert tags(result) == {"B01_CHILD_IS_ALIAS", "B01_INCONSISTENT_ALIAS", "B01_NO_CHILD"}


async def test_a_parent_without_working_servers(tree):
    tree.zone("a.test")
    for server in tree.servers_of("a.test"):
        server.behave(b.lame)
    result = await examine(tree, "sub.a.test", "basic01", settings=EVERYTHING)
    assert tags(result) == {"B01_NO_CHILD", "B01_PARENT_NOT_FOUND", "B01_SERVER_ZONE_ERROR"}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (b.silent, {"B02_NS_NO_RESPONSE"}),
        (b.lame, {"B02_UNEXPECTED_RCODE"}),
        (b.rcode("NOERROR", authoritative=False), {"B02_NS_NOT_AUTH"}),
        (b.when("SOA", b.rcode("NOERROR", authoritative=True)), {"B02_NS_BROKEN", "HAS_A_RECORDS"}),
    ],
)
async def test_a_domain_without_a_working_server(tree, fault, expected):
    tree.zone("a.test", "www A 127.0.0.1")
    for server in tree.servers_of("a.test"):
        server.behave(fault)
    result = await examine(tree, "a.test")
    assert (tags(result), result.dns.status) == ({"B02_NO_WORKING_NS", *expected}, "unserved")


async def test_a_delegation_loop_ends_and_is_reported(tree):
    tree.zone("a.test", ns={"ns.b.example": []})
    tree.zone("b.example", ns={"ns.a.test": []})
    assert tags(await examine(tree, "a.test")) == {"B02_NO_WORKING_NS", "B02_NS_NO_IP_ADDR"}


async def test_a_parent_that_denies_the_empty_name_above_its_child(tree):
    tree.zone("a.test")
    tree.zone("school.south.a.test")
    for server in tree.servers_of("a.test"):
        server.behave(
            b.when(lambda query: query.name == "south.a.test", b.rcode("NXDOMAIN", authoritative=True))
        )
    result = await examine(tree, "school.south.a.test")
    assert (result.dns.status, tags(result, "basic")) == ("served", {"B01_PARENT_DENIES_EMPTY_NAME"})
    assert tags(await examine(tree, "other.south.a.test")) == {"B01_NO_CHILD"}
