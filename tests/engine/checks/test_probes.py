"""The crawl's combined probes give the findings that the specification's own queries give."""

from collections import Counter

import dns.edns
import dns.rdatatype
import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.checks.registry import DNS_AREAS
from healthcheck.engine.gather import open_gatherer
from tests.support.gathering import examine, tags

DOMAIN, NS1, NS2 = "a.test", "ns1.a.test", "ns2.a.test"
RECORDS = '@ A 127.0.0.9\n@ MX 10 @\n@ TXT "v=spf1 -all"\nwww CNAME @'
OF_ANY_TEST_ZONE = "A01_", "NO_IPV6_", "DS07_NOT_SIGNED"
PARENTS = [f"ns{number}.nic.test" for number in range(1, 7)]


def has_option(code):
    return lambda query: any(option.otype == code for option in query.message.options)


def begins_with_a_capital(query):
    return query.message.question[0].name.to_text()[0].isupper()


def lowercases(_query, reply):
    return reply.to_wire().replace(b"Test", b"test").replace(b"tEST", b"test")


def echoes_flags(query, reply):
    if reply.edns >= 0:
        reply.ednsflags |= query.message.ednsflags & 0x7FFF
    return reply


def echoes_options(query, reply):
    if reply.edns >= 0:
        reply.use_edns(0, reply.ednsflags, options=[o for o in query.message.options if o.otype > 100])
    return reply


def strips_signatures(_query, reply):
    for section in reply.answer, reply.authority:
        section[:] = [rrset for rrset in section if rrset.rdtype != dns.rdatatype.RRSIG]
    return reply


BEHAVIOURS = {
    "lame": b.lame,
    "no authority": b.not_authoritative,
    "truncating": b.truncating,
    "no EDNS": b.without_edns,
    "EDNS only": b.when(lambda query: query.message.edns < 0, b.rcode("FORMERR")),
    "fails on DO": b.when(lambda query: query.message.ednsflags & 0x8000, b.rcode("SERVFAIL")),
    "fails on a flag": b.when(lambda query: query.message.ednsflags & 0x80, b.rcode("FORMERR")),
    "fails on a cookie": b.when(has_option(dns.edns.COOKIE), b.rcode("FORMERR")),
    "ignores an option": b.when(has_option(137), b.silent),
    "fails over TCP": b.when(lambda query: query.tcp, b.rcode("SERVFAIL")),
    "fails on NS": b.when("NS", b.rcode("SERVFAIL")),
    "fails on DNSKEY": b.when("DNSKEY", b.rcode("NOTIMP")),
    "fails on AAAA": b.when("AAAA", b.rcode("NXDOMAIN", authoritative=True)),
    "minds case": b.when(begins_with_a_capital, b.rcode("NXDOMAIN", authoritative=True)),
    "lowercases": lowercases,
    "echoes flags": echoes_flags,
    "echoes options": echoes_options,
    "strips signatures": strips_signatures,
}


@pytest.fixture(scope="module")
def tree(module_tree):
    module_tree.zone("test", ns=PARENTS, sign=True)
    module_tree.zone(DOMAIN, RECORDS, sign=True)
    module_tree.zone("plain.test", RECORDS, ns=[NS1, NS2])
    return module_tree


@pytest.fixture(autouse=True)
def honest_servers(tree):
    for server in tree.servers.values():
        server.behave()
        server.queries.clear()


async def both_ways(tree, domain):
    """The findings of a crawl, once they are seen to be those of all cases run by name."""
    crawled, named = await examine(tree, domain), await examine(tree, domain, *DNS_AREAS)
    assert crawled.dnscheck == named.dnscheck
    return tags(crawled)


def queries_about(domain, server):
    return [query for query in server.queries if query.name.endswith(domain)]


@pytest.mark.parametrize("domain", [DOMAIN, "plain.test"])
@pytest.mark.parametrize("behaviour", BEHAVIOURS)
async def test_a_faulty_server_is_judged_alike(tree, domain, behaviour):
    tree.server(NS2).behave(BEHAVIOURS[behaviour])
    faults = {tag for tag in await both_ways(tree, domain) if not tag.startswith(OF_ANY_TEST_ZONE)}
    assert faults or behaviour == "truncating" or (domain != DOMAIN and behaviour == "strips signatures")


@pytest.mark.parametrize(
    "behaviour", [b.lame, b.when(lambda query: query.name == DOMAIN, b.rcode("SERVFAIL"))]
)
async def test_a_lame_parent_server_changes_nothing(tree, behaviour):
    sound = await both_ways(tree, DOMAIN)
    assert all(tag.startswith(OF_ANY_TEST_ZONE) for tag in sound)
    tree.server(PARENTS[3]).behave(behaviour)
    assert await both_ways(tree, DOMAIN) == sound


async def test_a_lagging_parent_server_is_noticed(tree):
    old = tree.fork("test", PARENTS[4])
    old.replace(f"@ SOA {PARENTS[0]}. hostmaster 0 14400 3600 1209600 3600")
    try:
        for name in "new.test", "newer.test", "newest.test":
            tree.zone(name, ns=[NS1, NS2])
            assert "B01_INCONSISTENT_DELEGATION" in tags(await examine(tree, name))
    finally:
        tree.server(PARENTS[4]).zones["test"] = tree.zones["test"]


async def test_a_sound_domain_costs_few_queries(tree):
    async with open_gatherer(tree.settings({"dns.timeout": 3})) as gatherer:
        await gatherer.gather("plain.test", 1, ["dnscheck", "mail"])
    servers = [queries_about("plain.test", tree.server(host)) for host in (NS1, NS2)]
    assert sum(len(queries_about("plain.test", tree.server(host))) for host in PARENTS) == 2
    for queries in servers:
        types = Counter(query.type for query in queries if query.name == "plain.test")
        assert [types[each] for each in ("SOA", "NS", "DNSKEY", "A", "AAAA", "MX", "TXT")] == [2] + [1] * 6
    assert all(any(query.name.startswith("_") or "._" in query.name for query in each) for each in servers)


async def test_one_denial_answers_for_the_mail_policies(tree):
    tree.zone(
        "signed.test",
        f'{RECORDS}\n_smtp._tls TXT "v=TLSRPTv1; rua=mailto:a@a.test"',
        ns=[NS1, NS2],
        sign=True,
    )
    async with open_gatherer(tree.settings()) as gatherer:
        result = await gatherer.gather("signed.test", 1, ["mail"])
    assert (result.dkim.tls_rpt.status, result.dkim.mta_sts.status, result.dkim.keys) == (
        "valid",
        "absent",
        {},
    )
    assert {query.name for query in tree.queries if "_domainkey" in query.name} == {
        "_adsp._domainkey.signed.test"
    }


async def test_a_lookup_that_waits_in_our_limiter_is_sent_once(tree):
    slow = {"net.rates": {tree.hosts[host][0]: 8 for host in (NS1, NS2)}}
    async with open_gatherer(tree.settings(slow)) as gatherer:
        await gatherer.gather("plain.test", 1, ["mail"])
    asked = Counter(
        query.name for query in tree.queries if "_" in query.name and query.name.endswith("plain.test")
    )
    assert set(asked.values()) == {1}


@pytest.mark.parametrize(("block", "bits", "asked"), [(7, 24, {"0"}), (8, 28, {"0", "20", "40"})])
async def test_one_as_lookup_serves_a_block_that_its_prefix_holds(tree, block, bits, asked):
    origins, name = tree.zones["asn.cymru.com"], f"block{block}.test"
    for host in 0, 20, 40:
        origins.add(f'{host}.{block}.99.127.origin TXT "{65000 + host} | 127.99.{block}.{host}/{bits} | ZZ"')
    tree.zone(name, f"@ A 127.99.{block}.20\n@ A 127.99.{block}.40", ns=[NS1, NS2])
    async with open_gatherer(tree.settings()) as gatherer:
        result = await gatherer.gather(name, 1, ["geoip"])
    found = [place.asn for place in result.geoip if place.address.startswith("127.99.")]
    assert found == ([(65000,)] * 2 if bits == 24 else [(65020,), (65040,)])
    assert {query.name.partition(".")[0] for query in tree.queries if ".99.127." in query.name} == asked
