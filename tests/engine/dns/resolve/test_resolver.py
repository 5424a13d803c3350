import asyncio

import dns.rrset
import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.resolve.hints import read_hints
from healthcheck.engine.dns.resolve.resolver import Lookup
from healthcheck.engine.dns.wire.records import DS, TXT, A
from healthcheck.engine.dns.wire.reply import NOERROR, NXDOMAIN
from healthcheck.errors import BadInput, NotMeasured


async def addresses(network, name):
    return [record.address for record in (await network.resolver.lookup(Lookup(name, A))).records]


async def test_it_follows_glueless_referrals_and_aliases(tree, network):
    tree.zone("host.example", "web A 127.0.0.9")
    tree.zone("a.test", "www CNAME inner\ninner CNAME web.host.example.", ns=["ns1.host.example"])
    answer = await network.resolver.lookup(Lookup("www.a.test", A))
    assert [alias.target for alias in answer.aliases] == ["inner.a.test", "web.host.example"]
    assert [record.address for record in answer.records] == ["127.0.0.9"]


async def test_it_tells_no_data_from_no_name_from_failure(tree, network):
    tree.zone("a.test")
    tree.zone("lame.test")
    for server in tree.servers_of("lame.test"):
        server.behave(b.lame)
    assert (await network.resolver.lookup(Lookup("a.test", TXT))).rcode == NOERROR
    assert (await network.resolver.lookup(Lookup("no.a.test", TXT))).rcode == NXDOMAIN
    assert (await network.resolver.lookup(Lookup("lame.test", TXT))).failed


async def test_a_ds_is_asked_of_the_parent(tree, network):
    tree.zone("a.test", sign=True)
    await addresses(network, "a.test")
    answer = await network.resolver.lookup(Lookup("a.test", DS))
    assert (answer.links[0].zone, len(answer.records)) == ("test", 1)


async def test_answers_keep_as_long_as_their_ttl(tree, network):
    zone = tree.zone("a.test", "kept 300 A 127.0.0.1\nbrief 0 A 127.0.0.1")
    await asyncio.gather(addresses(network, "kept.a.test"), addresses(network, "brief.a.test"))
    zone.replace("kept 300 A 127.0.0.2\nbrief 0 A 127.0.0.2")
    assert await addresses(network, "kept.a.test") == ["127.0.0.1"]
    assert await addresses(network, "brief.a.test") == ["127.0.0.2"]


async def test_a_server_is_not_believed_about_other_zones(tree, network):
    tree.zone("bank.test", "www A 127.0.0.1")
    tree.zone("a.test", "www CNAME www.bank.test.")

    def add_forged_record(query, reply):
        reply.answer.append(dns.rrset.from_text("www.bank.test.", 300, "IN", "A", "127.0.0.66"))
        return reply

    for server in tree.servers_of("a.test"):
        server.behave(add_forged_record)
    assert await addresses(network, "www.a.test") == ["127.0.0.1"]


@pytest.mark.parametrize("fault", [b.silent, b.lame, b.rcode("SERVFAIL")])
async def test_one_broken_server_does_not_matter(tree, network, fault):
    tree.zone("a.test", "www A 127.0.0.1")
    tree.server("ns1.a.test").behave(fault)
    assert await addresses(network, "www.a.test") == ["127.0.0.1"]


@pytest.mark.parametrize("fault", [b.without_edns, b.when(lambda query: query.message.edns >= 0, b.silent)])
async def test_servers_that_cannot_take_edns_are_asked_without(tree, network, fault):
    tree.zone("a.test", "www A 127.0.0.1")
    for server in tree.servers_of("a.test"):
        server.behave(fault)
    assert await addresses(network, "www.a.test") == ["127.0.0.1"]


async def test_alias_loops_fail(tree, network):
    tree.zone("a.test", "one CNAME two\ntwo CNAME one\nout CNAME out.b.test.")
    tree.zone("b.test", "out CNAME out.a.test.")
    for name in "one.a.test", "out.a.test":
        assert (await network.resolver.lookup(Lookup(name, A))).failed


async def test_delegation_loops_fail_from_both_ends_at_once(tree, network):
    tree.zone("a.test", ns={"ns1.b.example": [], "ns2.b.example": []})
    tree.zone("b.example", ns={"ns1.a.test": [], "ns2.a.test": []})
    answers = await asyncio.gather(
        *(network.resolver.lookup(Lookup(n, A)) for n in ("ns1.a.test", "ns1.b.example"))
    )
    assert [answer.failed for answer in answers] == [True, True]


async def test_hundreds_of_glueless_names_are_not_all_looked_up(tree, network):
    tree.zone("victim.example")
    tree.zone("a.test", ns={f"host{n}.victim.example": [] for n in range(300)})
    with pytest.raises(NotMeasured, match="too-many-glueless-servers"):
        await addresses(network, "www.a.test")
    assert len({query.name for query in tree.queries if query.name.endswith("victim.example")}) <= 8


def test_the_shipped_hints_have_all_thirteen_roots_on_both_families():
    assert [len(addresses) for addresses in read_hints(None).values()] == [2] * 13


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (". NS a.root.\n", "no root server with an address"),
        (". NS a.\na. A 300.1.1.1\n", "line 2: '300.1.1.1'"),
    ],
)
def test_bad_hints_name_the_cause(tmp_path, text, cause):
    (tmp_path / "hints").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_hints(str(tmp_path / "hints"))


async def test_a_name_with_two_aliases_leads_nowhere(tree, network):
    tree.zone("a.test", "www CNAME one\none A 127.0.0.1\ntwo A 127.0.0.2")

    def fork(query, reply):
        reply.answer = [
            dns.rrset.from_text("www.a.test.", 1, "IN", "CNAME", f"{n}.a.test.") for n in ("one", "two")
        ]
        return reply

    for server in tree.servers_of("a.test"):
        server.behave(b.when(lambda query: query.name == "www.a.test", fork))
    assert await addresses(network, "www.a.test") == []
