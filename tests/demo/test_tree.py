import dns.dnssec
import dns.exception
import dns.name
import dns.query
import dns.zone
import pytest
from dns.flags import AA, RA, RD, TC
from dns.rcode import BADVERS, NOERROR, NXDOMAIN, REFUSED

from healthcheck.demo.dns import Key, Signer, behaviours
from tests.support.tree import needs_ipv6

NS1 = "ns1.a.test"
RECORDS = """
    www CNAME host.deep
    host.deep 60 A 127.0.0.9
    *.wild TXT "any"
    loop CNAME loop
"""


def lines(section):
    return [line for rrset in section for line in rrset.to_text().splitlines()]


def types(section):
    return [rrset.rdtype.name for rrset in section]


def test_referrals_lead_from_the_root_to_the_zone(tree):
    tree.zone("a.test")
    address, path = "127.53.0.1", []
    while not (reply := tree.dig(address, "a.test", "SOA")).flags & AA:
        path.append(str(reply.authority[0].name))
        address = reply.additional[0][0].address
    assert path == ["test.", "a.test."]
    assert types(reply.answer) == ["SOA"]


@pytest.mark.parametrize(
    ("name", "rdtype", "rcode", "answer", "authority"),
    [
        ("www.a.test", "A", NOERROR, ["CNAME", "A"], []),
        ("www.a.test", "MX", NOERROR, ["CNAME"], ["SOA"]),
        ("loop.a.test", "A", NOERROR, ["CNAME"], []),
        ("deep.a.test", "A", NOERROR, [], ["SOA"]),
        ("x.y.wild.a.test", "TXT", NOERROR, ["TXT"], []),
        ("x.wild.a.test", "A", NOERROR, [], ["SOA"]),
        ("none.a.test", "A", NXDOMAIN, [], ["SOA"]),
        ("other.test", "A", REFUSED, [], []),
        ("a.test", "AXFR", REFUSED, [], []),
    ],
)
def test_answers(tree, name, rdtype, rcode, answer, authority):
    tree.zone("a.test", RECORDS)
    reply = tree.dig(NS1, name, rdtype)
    assert (reply.rcode(), types(reply.answer), types(reply.authority)) == (rcode, answer, authority)


def test_edns_and_truncation(tree):
    tree.zone("a.test", "\n".join(f'@ TXT "{n:0200}"' for n in range(4)))
    assert tree.dig(NS1, "a.test", "TXT").flags & TC
    assert len(tree.dig(NS1, "a.test", "TXT", use_edns=0).answer[0]) == 4
    assert len(tree.dig(NS1, "a.test", "TXT", tcp=True).answer[0]) == 4
    assert tree.dig(NS1, "a.test", "TXT", use_edns=1).rcode() == BADVERS


def test_a_host_has_a_reverse_name_and_an_as(tree):
    tree.host("mail.a.test", "127.1.2.3", asn=64500)
    assert str(tree.dig("ns.arpa", "3.2.1.127.in-addr.arpa", "PTR").answer[0][0]) == "mail.a.test."
    origin = tree.dig("ns.asn.cymru.com", "3.2.1.127.origin.asn.cymru.com", "TXT")
    assert str(origin.answer[0][0]).startswith('"64500 | 127.1.2.0/24 |')
    tree.zone("a.test")
    assert lines(tree.dig(NS1, "mail.a.test", "A").answer) == ["mail.a.test. 3600 IN A 127.1.2.3"]


@pytest.mark.parametrize("algorithm", [5, 8, 13, 14, 15, 16])
@pytest.mark.parametrize("denial", ["NSEC", "NSEC3"])
def test_signed_answers_validate_from_the_parents_ds(tree, algorithm, denial):
    tree.zone("a.test", RECORDS, sign=Signer([Key(algorithm, bits=1024)], nsec3=denial == "NSEC3"))
    keys = tree.dig(NS1, "a.test", "DNSKEY", want_dnssec=True).answer[0]
    ds = tree.dig("ns1.nic.test", "a.test", "DS").answer[0][0]
    assert ds == dns.dnssec.make_ds(keys.name, keys[0], "SHA256", validating=True)
    for name, rdtype in ("www", "A"), ("x.wild", "TXT"), ("none", "A"), ("deep", "A"):
        reply = tree.dig(NS1, f"{name}.a.test", rdtype, want_dnssec=True, tcp=True)
        records = reply.answer + reply.authority
        assert (denial in types(records)) == (name != "www")
        for rrset, signatures in zip(records[::2], records[1::2], strict=True):
            dns.dnssec.validate(rrset, signatures, {keys.name: keys})


def test_changes_show_at_once_and_a_fork_is_one_servers_own(tree):
    zone = tree.zone("a.test", '@ TXT "one"')
    assert str(tree.dig(NS1, "a.test", "TXT").answer[0][0]) == '"one"'
    zone.replace('@ TXT "two"')
    tree.fork("a.test", "ns2.a.test").remove("@", "TXT")
    assert str(tree.dig(NS1, "a.test", "TXT").answer[0][0]) == '"two"'
    assert not tree.dig("ns2.a.test", "a.test", "TXT").answer
    assert [(query.name, query.type) for query in tree.server(NS1).queries] == [("a.test", "TXT")] * 2


def test_behaviours(tree):
    tree.zone("a.test")
    server = tree.server(NS1)
    server.behave(behaviours.open_recursion, behaviours.open_axfr, behaviours.when("MX", behaviours.silent))
    assert tree.dig(NS1, "other.test", "A", flags=RD).flags & RA
    assert "ns2" in dns.zone.from_xfr(dns.query.xfr(server.address, "a.test", port=tree.port))
    with pytest.raises(dns.exception.Timeout):
        tree.dig(NS1, "a.test", "MX")
    server.behave(behaviours.lame)
    assert tree.dig(NS1, "a.test", "SOA").rcode() == REFUSED
    server.listen(tcp=False)
    with pytest.raises(ConnectionRefusedError):
        tree.dig(NS1, "a.test", "SOA", tcp=True)


@needs_ipv6
def test_ipv6(tree):
    tree.zone("a.test", ns={NS1: ["127.1.0.1", "::1"]})
    assert tree.dig("::1", "a.test", "SOA").flags & AA


def test_only_loopback_is_served(tree):
    with pytest.raises(ValueError, match="not a loopback address"):
        tree.server("192.0.2.1")
