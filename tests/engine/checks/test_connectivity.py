import gzip

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from healthcheck.demo.dns import behaviours as b
from healthcheck.errors import BadInput
from tests.support.gathering import args_of, examine, tags

OTHER_SOA = b.answers("b.test. SOA ns1.b.test. h.b.test. 1 1 1 1 1")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (b.silent, ["NO_RESPONSE"]),
        (b.when("SOA", b.silent), ["NO_RESPONSE_SOA_QUERY"]),
        (b.when("NS", b.silent), ["NO_RESPONSE_NS_QUERY"]),
        (b.lame, ["UNEXPECTED_RCODE_SOA_QUERY", "UNEXPECTED_RCODE_NS_QUERY"]),
        (b.rcode("NOERROR"), ["MISSING_SOA_RECORD", "MISSING_NS_RECORD"]),
        (b.when("SOA", OTHER_SOA), ["WRONG_SOA_RECORD"]),
        (b.when("NS", b.answers("b.test. NS ns1.b.test.")), ["WRONG_NS_RECORD"]),
        (b.not_authoritative, ["SOA_RECORD_NOT_AA", "NS_RECORD_NOT_AA"]),
        (b.when("AAAA", b.silent), []),
        (b.truncating, []),
    ],
)
async def test_one_faulty_server(tree, fault, expected):
    tree.zone("a.test")
    server = tree.server("ns2.a.test")
    server.behave(fault)
    result = await examine(tree, "a.test", "connectivity01", "connectivity02")
    assert tags(result) == {form.format(tag) for tag in expected for form in ("CN01_{}_UDP", "CN02_{}_TCP")}
    assert all(finding.args["ns"] == f"ns2.a.test/{server.address}" for finding in result.dnscheck)


async def test_a_server_without_tcp(tree):
    tree.zone("a.test")
    tree.server("ns2.a.test").listen(tcp=False)
    assert tags(await examine(tree, "a.test", "connectivity")) == {"CN02_NO_RESPONSE_TCP"}


def announce(tree, *records):
    tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1", "ns2.a.test": "127.1.0.2"})
    tree.zone("asn.example", "\n".join(f'{owner}.0.1.127.origin TXT "{text}"' for owner, text in records))
    return {"asn.cymru_zone": "asn.example"}


ONE_PREFIX = {"CN04_IPV4_SAME_PREFIX", "CN04_IPV4_SINGLE_PREFIX"}


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([("*", "1 | 127.1.0.0/24 | SE")], {"IPV4_ONE_ASN", *ONE_PREFIX}),
        ([("*", "1 2 | 127.1.0.0/24")], {"IPV4_SAME_ASN", *ONE_PREFIX}),
        ([("1", "1 | 127.1.0.0/24"), ("2", "1 | 127.1.0.0/24"), ("2", "2 | 127.1.0.2/32")], set()),
        ([("*", "no route here")], {"CN04_EMPTY_PREFIX_SET"}),
        ([("9", "1 | 127.1.0.0/24")], {"EMPTY_ASN_SET", "CN04_EMPTY_PREFIX_SET"}),
    ],
)
async def test_diversity(tree, records, expected):
    assert tags(await examine(tree, "a.test", "connectivity", settings=announce(tree, *records))) == expected


async def test_a_failed_source_is_not_measured(tree):
    settings = announce(tree, ("*", "1 | 127.1.0.0/24"))
    for server in tree.servers_of("asn.example"):
        server.behave(b.rcode("SERVFAIL"))
    result = await examine(tree, "a.test", "connectivity", settings=settings)
    assert (result.dnscheck, *result.unmeasured.values()) == ([], ["connectivity03", "connectivity04"])


def write_table(folder):
    rows = "0.0.0.0\t127.0.255.255\t0\tNone\tNot routed\n127.1.0.0\t127.1.2.255\t64500\tSE\tEXAMPLE\n"
    (folder / "ip2asn.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    return folder / "ip2asn.tsv.gz"


def write_database(folder):
    writer = MMDBWriter(database_type="DBIP-ASN-Lite (compat=GeoLite2-ASN)")
    writer.insert_network(IPSet(["127.1.0.0/23"]), {"autonomous_system_number": 64500})
    writer.to_db_file(str(folder / "asn.mmdb"))
    return folder / "asn.mmdb"


@pytest.mark.parametrize("write", [write_table, write_database])
async def test_a_local_file_takes_the_place_of_lookups(tree, tmp_path, write):
    settings = announce(tree) | {"asn.file": str(write(tmp_path))}
    result = await examine(tree, "a.test", "connectivity", settings=settings)
    assert args_of(result, "IPV4_ONE_ASN") == [{"asn": 64500}]
    assert args_of(result, "CN04_IPV4_SAME_PREFIX")[0]["ip_prefix"] == "127.1.0.0/23"
    assert not [query for query in tree.queries if "origin" in query.name]


@pytest.mark.parametrize("name", ["asn.tsv", "asn.mmdb"])
async def test_a_wrong_file_is_refused(tree, tmp_path, name):
    (tmp_path / name).write_text("something else\n")
    with pytest.raises(BadInput, match=r"asn\.file"):
        await examine(tree, "a.test", settings={"asn.file": str(tmp_path / name)})
