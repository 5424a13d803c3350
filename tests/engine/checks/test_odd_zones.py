"""Every test case on zones that are odd or broken: none meets a bug of ours, or passes on nothing."""

import os
from random import Random

import dns.flags
import dns.name
import dns.rdata
import dns.rrset
import pytest

from healthcheck.demo.dns import Key, Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns.zone import Zone
from healthcheck.engine.checks.registry import DNS_AREAS, cases_in
from healthcheck.model.finding import Level
from tests.engine.checks.scenes import DOMAIN, HEALTHY, NS1, examine, open_gatherer, soa, tags_of

DNS_CASES = [case.id for area in DNS_AREAS for case in cases_in(area)]
SEEDS = int(os.environ.get("MUTATION_SEEDS", 12))
OWNERS = [dns.name.from_text(name) for name in (".", "test", DOMAIN, r"\000\.\255.a.test", "b.example")]
FLAGS = dns.flags.AA, dns.flags.TC, dns.flags.RA


def drop(random, reply, section, seen):
    del section[random.randrange(len(section))]


def duplicate(random, reply, section, seen):
    section.append(random.choice(section))


def swap(random, reply, section, seen):
    section[random.randrange(len(section))] = random.choice(seen)


def rename(random, reply, section, seen):
    at = random.randrange(len(section))
    section[at] = dns.rrset.from_rdata_list(random.choice(OWNERS), 0, list(section[at]))


def garble(random, reply, section, seen):
    """Cuts a record's data short, or changes one byte of it."""
    at = random.randrange(len(section))
    records = section[at]
    data = bytearray(records[0].to_wire())
    place = random.randrange(len(data) + 1)
    data[place : random.choice([place + 1, None])] = random.choice([b"", b"\0", b"\xff", random.randbytes(1)])
    section[at] = dns.rrset.RRset(records.name, records.rdclass, records.rdtype)
    section[at].items[dns.rdata.GenericRdata(records.rdclass, records.rdtype, bytes(data))] = None


def mutating(seed, seen):
    """A question is mangled the same way each time that it is asked."""

    def behaviour(query, reply):
        random = Random(f"{seed} {query.name} {query.type} {query.message.ednsflags} {query.tcp}")
        reply.answer, reply.authority = list(reply.answer), list(reply.authority)
        for section in reply.answer, reply.authority, reply.additional:
            while section and random.random() < 0.4:
                random.choice([drop, duplicate, swap, rename, garble, garble])(random, reply, section, seen)
        if random.random() < 0.1:
            random.choice([reply.answer, reply.authority]).append(random.choice(seen))
        if random.random() < 0.1:
            reply.flags ^= random.choice(FLAGS)
        if random.random() < 0.1:
            reply.use_edns(random.choice([False, 0, 1]), ednsflags=random.choice([0, 0x8000, 0xFFFF]))
        if random.random() < 0.1:
            reply.set_rcode(random.choice([1, 2, 3, 5, 15]))
        return reply

    return behaviour


def bugs_in(result):
    return result.unmeasured.get("internal-error", [])


@pytest.mark.parametrize("nsec3", [False, True])
async def test_mutated_replies(tree, nsec3):
    key = Key(8, bits=1024)
    asks_for_ds = f"@ CDS {key.ds(DOMAIN)}\n@ CDNSKEY {key.dnskey}\n"
    tree.zone(DOMAIN, HEALTHY + asks_for_ds, sign=Signer([key, Key(13, flags=256)], nsec3=nsec3))
    servers = [*tree.servers_of(DOMAIN), tree.servers_of("test")[0]]
    seen = [
        records
        for rtype in "SOA NS MX TXT A DNSKEY CDS CDNSKEY NSEC NSEC3PARAM".split()
        for section in tree.dig(servers[0].address, DOMAIN, rtype, tcp=True, want_dnssec=True).sections[1:]
        for records in section
    ]
    tags = set()
    for seed in range(SEEDS):
        for number, server in enumerate(servers):
            server.behave(mutating((seed, nsec3, number), seen))
        # Named cases run however broken the zone is.
        async with open_gatherer(tree, *(DNS_CASES if seed % 2 else ())) as gatherer:
            result = await gatherer.gather(DOMAIN, 1, ["dnscheck"])
        assert not bugs_in(result), seed
        tags.update(finding.tag for finding in result.dnscheck)
    assert len(tags) > 100, "the mutations reach too few branches"


def passed(result):
    faulted = {finding.testcase for finding in result.dnscheck if finding.level.rank >= Level.NOTICE.rank}
    return set(DNS_CASES).difference(faulted, result.inapplicable, *result.unmeasured.values())


OF_THE_NAME = {"syntax01", "syntax02", "syntax03"}
OF_THE_PARENT = {"basic01", "delegation03", "dnssec11", "dnssec21", "syntax04"}
OF_THE_ADDRESSES = {"address02", "connectivity03", "connectivity04", "delegation02", "nameserver06"}


async def test_an_undelegated_domain_passes_only_on_its_name(tree):
    tree.zone(DOMAIN, delegate=False)
    result = await examine(tree, *DNS_CASES)
    assert (passed(result), result.unmeasured) == (OF_THE_NAME, {"undelegated": ["takeover-ns"]})
    assert not tags_of(result) & {"TOTAL_NAME_MISMATCH", "NO_RESOLUTION"}


async def test_a_silent_zone_passes_only_on_what_others_say(tree):
    tree.zone(DOMAIN)
    for server in tree.servers_of(DOMAIN):
        server.behave(b.silent)
    result = await examine(tree, *DNS_CASES)
    by_silence = {"basic03", "nameserver03"}
    assert passed(result) == OF_THE_NAME | OF_THE_PARENT | OF_THE_ADDRESSES | by_silence
    assert result.unmeasured == {"unserved": ["takeover-ns"]}


async def test_servers_that_we_could_not_look_up_give_no_verdict(tree):
    tree.zone("host.example", ns={"ns.host.example": "192.0.2.1"})  # outside the allowed networks
    tree.zone(DOMAIN, ns={"one.host.example": [], "two.host.example": []})
    result = await examine(tree, *DNS_CASES)
    assert passed(result) <= OF_THE_NAME | OF_THE_PARENT
    assert {f.tag for f in result.dnscheck if f.level.rank >= Level.NOTICE.rank} == {"DS01_PARENT_ZONE_NO_DS"}


async def test_an_unsigned_zone_has_no_signatures_to_judge(tree):
    tree.zone(DOMAIN)
    cases = [f"dnssec{number:02}" for number in (4, 6, 8, 9, 13, 14)]
    result = await examine(tree, *cases)
    assert (result.dnscheck, result.inapplicable) == ([], cases)


@pytest.mark.parametrize("case", ["zone02", "zone08", "syntax06"])
def test_a_named_case_on_an_undelegated_domain_is_no_failure_of_ours(tree, healthcheck, case):
    tree.zone(DOMAIN, delegate=False)
    healthcheck("check", DOMAIN, "--test", case, env=tree.env)


@pytest.mark.parametrize("domain", [".", "test", ".".join([*["1" * 63] * 3, "b" * 56, "test"])], ids=len)
async def test_the_shortest_and_longest_names(tree, domain):
    tree.zone(DOMAIN)
    if domain not in tree.zones:
        zone, records = Zone(domain), f"{domain}. NS {NS1}.\n"
        zone.sign(Signer())
        zone.add(soa(f"{NS1}.", f"host.{DOMAIN}.") + records)
        tree.zones["test"].add(records)
        tree.server(NS1).zones[domain] = zone
    result = await examine(tree, *DNS_CASES, domain=domain)
    assert result.unmeasured == {}
    assert {"B02_AUTH_RESPONSE_SOA", "DS10_HAS_NSEC", "CASE_QUERIES_RESULTS_OK"} <= tags_of(result)
