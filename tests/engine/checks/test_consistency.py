import pytest

from healthcheck.demo.dns import behaviours as b
from tests.support.gathering import args_of, examine, tags

SOA = "@ SOA {mname} {rname} {serial} {refresh} 3600 1209600 3600"
USUAL = {"mname": "ns1", "rname": "hostmaster", "serial": 5, "refresh": 14400}


def disagree(tree, one=None, **other):
    tree.zone("a.test", SOA.format_map(USUAL | (one or {})))
    tree.fork("a.test", "ns2.a.test").replace(SOA.format_map(USUAL | other))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"serial": 6}, {"MULTIPLE_SOA_SERIALS", "SOA_SERIAL_VARIATION"}),
        ({"rname": "noc"}, {"MULTIPLE_SOA_RNAMES"}),
        ({"refresh": 7200}, {"MULTIPLE_SOA_TIME_PARAMETER_SET"}),
        ({"mname": "ns2"}, {"MULTIPLE_SOA_MNAMES"}),
        ({"mname": "NS1.A.Test.", "rname": "HostMaster"}, set()),
    ],
)
async def test_servers_with_different_soa_records(tree, change, expected):
    disagree(tree, **change)
    assert tags(await examine(tree, "a.test", "consistency")) == expected


async def test_serials_wrap_around(tree):
    disagree(tree, {"serial": 2**32 - 2}, serial=3)
    [args] = args_of(await examine(tree, "a.test", "consistency01"), "SOA_SERIAL_VARIATION")
    assert (args["serial_min"], args["serial_max"]) == (2**32 - 2, 3)


@pytest.mark.parametrize("records", ["@ NS ns1", "@ 77 NS ns1\n@ 77 NS ns2"])
async def test_servers_with_different_ns_records(tree, records):
    tree.zone("a.test")
    tree.fork("a.test", "ns2.a.test").replace(records)
    assert tags(await examine(tree, "a.test", "consistency")) == {"MULTIPLE_NS_SET"}


async def test_a_lame_server_is_left_to_connectivity(tree):
    tree.zone("a.test")
    tree.server("ns2.a.test").behave(b.lame)
    assert not tags(await examine(tree, "a.test", "consistency"))
    found = tags(await examine(tree, "a.test", "consistency", settings={"checks.keep": "DEBUG"}))
    assert {"NO_RESPONSE_SOA_QUERY", "NO_RESPONSE_NS_QUERY", "CHILD_NS_FAILED", "ONE_SOA_SERIAL"} <= found


async def test_glue_that_differs_from_the_zone(tree):
    tree.zone("a.test").replace(f"ns2 A {tree.server('ns1.a.test').address}")
    assert tags(await examine(tree, "a.test", "consistency05")) == {
        "IN_BAILIWICK_ADDR_MISMATCH",
        "EXTRA_ADDRESS_CHILD",
    }


async def test_sibling_glue_that_differs_from_its_zone(tree):
    host = tree.zone("host.test")
    tree.zone("a.test", ns=["ns1.host.test", "ns2.host.test"])
    host.replace(f"ns2 A {tree.server('ns1.host.test').address}")
    assert tags(await examine(tree, "a.test", "consistency05")) == {"OUT_OF_BAILIWICK_ADDR_MISMATCH"}


async def test_no_server_tells_the_addresses(tree):
    tree.zone("a.test")
    for server in tree.servers_of("a.test"):
        server.behave(b.lame)
    assert tags(await examine(tree, "a.test", "consistency05")) == {"CHILD_ZONE_LAME"}
