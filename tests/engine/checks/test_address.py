import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.net.addresses import reverse_name
from tests.engine.checks.scenes import DOMAIN, NS1, NS2, Scene, args_of, examine, tags_without_scene


def pointer(records):
    """A change to the first server's reverse name, which `records` call {}."""

    def change(tree):
        name = reverse_name(tree.hosts[NS1][0]) + "."
        tree.zones["arpa"].remove(name)
        tree.zones["arpa"].add(records.format(name, name))

    return change


def reverse_zone_fails(tree):
    tree.server("ns.arpa").behave(b.rcode("SERVFAIL"))


LOCAL = "A01_LOCAL_USE_ADDR A01_NO_GLOBALLY_REACHABLE_ADDR"
SCENES = [
    Scene("address01", LOCAL),
    Scene("address01", "A01_GLOBALLY_REACHABLE_ADDR", ns={NS1: "193.0.14.129"}),
    Scene("address01", "A01_DOCUMENTATION_ADDR A01_NO_GLOBALLY_REACHABLE_ADDR", ns={NS1: "192.0.2.1"}),
    Scene("address01", f"A01_ADDR_NOT_GLOBALLY_REACHABLE {LOCAL}", "ns1 AAAA 2002::1"),
    Scene("address01", "A01_NO_NAME_SERVERS_FOUND", ns={NS1: []}),
    Scene("address02", "NAMESERVERS_IP_WITH_REVERSE"),
    Scene("address02", "NAMESERVER_IP_WITHOUT_REVERSE", change=pointer("")),
    Scene("address02", "NO_RESPONSE_PTR_QUERY", change=reverse_zone_fails),
    Scene("address03", "NAMESERVER_IP_PTR_MATCH"),
    Scene("address03", "NAMESERVER_IP_PTR_MATCH", change=pointer("{} PTR x.test.\n{} PTR NS1.A.Test.")),
    Scene("address03", "NAMESERVER_IP_PTR_MATCH", change=pointer(f"{{}} CNAME p\np PTR {NS1}.")),
    Scene("address03", "NAMESERVER_IP_PTR_MATCH", ns={NS1: "127.1.0.1", NS2: "127.1.0.1"}),
    Scene("address03", "NAMESERVER_IP_PTR_MISMATCH", change=pointer("{} PTR other.test.")),
    Scene("address03", "NAMESERVER_IP_WITHOUT_REVERSE", change=pointer("{} CNAME nowhere")),
    Scene("address03", "NO_RESPONSE_PTR_QUERY", change=reverse_zone_fails),
]


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    await scene.play(tree)


def test_every_tag_has_a_scene():
    assert tags_without_scene("address", SCENES) == set()


async def test_each_kind_of_address_is_told_apart(tree):
    kinds = {
        "A01_GLOBALLY_REACHABLE_ADDR": ["192.0.0.9", "2001:4:112::1", "2001:7fd::1"],
        "A01_DOCUMENTATION_ADDR": ["2001:db8::1", "203.0.113.1", "3fff::1"],
        "A01_LOCAL_USE_ADDR": ["100.64.0.1", "127.1.0.1", "fe80::1"],
        "A01_ADDR_NOT_GLOBALLY_REACHABLE": ["0.0.0.0", "198.18.0.1", "224.0.0.1", "::ffff:192.0.2.1"],
    }
    tree.zone(DOMAIN, ns={NS1: [address for addresses in kinds.values() for address in addresses]})
    result = await examine(tree, "address01")
    assert {f.tag: f.args["ns_list"].replace(f"{NS1}/", "").split(";") for f in result.dnscheck} == kinds


async def test_a_mapped_address_is_a_fault_and_is_not_asked(tree):
    bystander = tree.server("127.1.0.9")
    tree.zone(DOMAIN, "ns1 AAAA ::ffff:127.1.0.9")
    result = await examine(tree, "address", "nameserver", "zone")
    assert args_of(result, "A01_ADDR_NOT_GLOBALLY_REACHABLE") == [{"ns_list": f"{NS1}/::ffff:127.1.0.9"}]
    assert (bystander.queries, bystander.connections) == ([], 0)
    assert not args_of(result, "Z01_MNAME_NO_RESPONSE")


async def test_a_missing_pointer_is_reported_once_in_a_full_run(tree):
    Scene("", "", change=pointer("")).build(tree)
    result = await examine(tree, "address")
    assert len(args_of(result, "NAMESERVER_IP_WITHOUT_REVERSE")) == 1
    assert "address03" in result.inapplicable
