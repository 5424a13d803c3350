"""One fault is one cause, for the party that can fix it, with a command aimed at the fault."""

import shlex
import subprocess

import msgspec
import pytest

from healthcheck.config.dns import Checks
from healthcheck.demo.dns import Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.checks.causes.attribution import causes_of
from healthcheck.engine.checks.registry import all_cases
from healthcheck.engine.checks.rules import catalogue
from healthcheck.model.cause import SERVER_OUTAGES
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from tests.engine.checks.dnssec.tampering import OTHER, forged, signatures
from tests.engine.checks.scenes import DOMAIN, HEALTHY, NS1, NS2, soa
from tests.engine.checks.test_nameserver import echo_edns
from tests.support.gathering import examine

DAY = 86400
CATALOGUE = catalogue(Checks())
HOSTS = ["ns1.host.test", "ns2.host.test"]
THIRD = "ns.other.test"


def unsigning(query, reply):
    for covered in ("DNSKEY", "SOA", "NS", "A", "MX", "TXT", "CNAME", "NSEC"):
        reply = signatures(covered, lambda _: [])(query, reply)
    return reply


def hosted(tree, *more, records="", **options):
    for operator in ("host.test", "other.test"):
        tree.zone(operator)
    zone = tree.zone(DOMAIN, HEALTHY, ns=[*HOSTS, *more], **options)
    zone.replace(records)
    return zone


async def faults(tree, **settings):
    result = await examine(tree, DOMAIN, settings={"dns.tries": 2, **settings})
    assert result.causes == causes_of(result)
    problems = {n for n, finding in enumerate(result.findings()) if finding.level.rank >= Level.NOTICE.rank}
    assert {n for cause in result.causes for n in cause.findings} == problems
    found = [cause for cause in result.causes if not CATALOGUE.kind(cause.id).advice]
    assert result.causes[: len(found)] == found
    return result, [(cause.id, cause.party, cause.operator, *cause.hosts) for cause in found]


@pytest.mark.parametrize(
    ("behaviour", "sign", "kind"),
    [
        (b.lame, False, "lame-server"),
        (b.lame, True, "lame-server"),
        (b.silent, False, "lame-server"),
        (b.not_authoritative, False, "lame-server"),
        (b.without_edns, False, "no-edns"),
        (echo_edns, False, "wrong-edns"),
        (b.when("AAAA", b.silent), False, "wrong-aaaa"),
        (b.open_recursion, False, "open-recursion"),
        (b.reveals_version(b"1.0"), False, "version-revealed"),
        (unsigning, True, "unsigned-server"),
    ],
)
async def test_a_servers_fault_goes_to_its_operator(tree, behaviour, sign, kind):
    hosted(tree, THIRD, sign=sign)
    tree.server(THIRD).behave(behaviour)
    result, found = await faults(tree)
    assert found == [(kind, "server", "other.test", THIRD)]
    assert CATALOGUE.command(result.causes[0], result).startswith(f"dig @{tree.hosts[THIRD][0]} ")


@pytest.mark.parametrize(
    ("records", "kind"),
    [(soa(f"{HOSTS[0]}.", serial=0), "serials-differ"), ("@ MX 20 mail", "zones-differ")],
)
async def test_a_copy_that_differs_goes_to_its_server(tree, records, kind):
    hosted(tree, THIRD)
    tree.fork(DOMAIN, THIRD).replace(records)
    result, found = await faults(tree)
    assert found == [(kind, "server", "other.test", THIRD)]
    command = CATALOGUE.command(result.causes[0], result)
    assert all(tree.hosts[host][0] in command for host in (*HOSTS, THIRD))


@pytest.mark.parametrize(
    ("signer", "kind"),
    [
        ({"inception": -9 * DAY, "expiration": -DAY}, "expired-signatures"),
        ({"inception": DAY}, "early-signatures"),
        ({"nsec3": True, "iterations": 50, "salt": b"x"}, "nsec3-parameters"),
    ],
)
async def test_the_signers_fault_explains_the_failures_to_validate(tree, signer, kind):
    hosted(tree, THIRD, sign=Signer(**signer))
    assert (await faults(tree))[1] == [(kind, "zone", "host.test")]


@pytest.mark.parametrize("covered", ["DNSKEY", "SOA", "MX", "NSEC"])
async def test_a_false_signature(tree, covered):
    hosted(tree, sign=True)
    for server in tree.servers_of(DOMAIN):
        server.behave(b.when(lambda query: query.zone and query.zone.name == DOMAIN, forged(covered)))
    assert (await faults(tree))[1] == [("false-signatures", "zone", "host.test")]


@pytest.mark.parametrize(("sign", "kind"), [(True, "wrong-ds"), (False, "ds-without-keys")])
async def test_a_ds_for_another_key_goes_to_the_registrar(tree, sign, kind):
    hosted(tree, sign=sign)
    tree.zones["test"].replace(f"a DS {OTHER.ds(DOMAIN)}")
    assert (await faults(tree))[1] == [(kind, "parent", "test")]


async def test_a_zone_that_was_never_signed_has_only_advice(tree):
    hosted(tree)
    result, found = await faults(tree)
    assert found == []
    assert {"unsigned", "private-network"} <= {cause.id for cause in result.causes}
    assert {cause.level for cause in result.causes} == {Level.NOTICE}


async def test_advice_has_the_level_that_the_settings_give_it(tree):
    hosted(tree)
    result = await examine(tree, DOMAIN, settings={"checks.levels": {"DS07_NOT_SIGNED": "ERROR"}})
    assert (result.causes[0].id, result.causes[0].level) == ("unsigned", Level.ERROR)


async def test_local_addresses_that_we_may_not_use_either_are_a_fault(tree):
    tree.zone(DOMAIN, ns={NS1: "10.0.0.1", NS2: "10.0.1.1"})
    first = (await examine(tree, DOMAIN)).causes[0]
    assert (first.id, first.level) == ("local-address", Level.ERROR)


async def test_all_servers_lame(tree):
    hosted(tree)
    for server in tree.servers_of(DOMAIN):
        server.behave(b.lame)
    assert (await faults(tree))[1] == [("no-working-server", "server", "host.test", *HOSTS)]


async def test_a_lame_server_does_not_explain_another_servers_fault(tree):
    hosted(tree, THIRD)
    tree.server(THIRD).behave(b.lame)
    tree.server(HOSTS[1]).behave(b.without_edns)
    assert (await faults(tree))[1] == [
        ("lame-server", "server", "other.test", THIRD),
        ("no-edns", "server", "host.test", HOSTS[1]),
    ]


@pytest.mark.parametrize("hosts", [[NS1], [NS1, NS2]])
async def test_missing_glue_goes_to_the_registrar(tree, hosts):
    tree.zone(DOMAIN, HEALTHY)
    for host in hosts:
        tree.zones["test"].remove(f"{host}.")
    assert (await faults(tree))[1] == [("missing-glue", "parent", "test")]


async def test_old_glue_explains_the_lame_server_that_it_leads_to(tree):
    tree.zone(DOMAIN, HEALTHY)
    tree.zone("other.test")
    tree.zones["test"].replace(f"{NS2}. A {tree.hosts['ns1.other.test'][0]}")
    assert (await faults(tree))[1] == [("glue-differs", "parent", "test")]


@pytest.mark.parametrize(
    ("sign", "behaviour", "kind"),
    [(False, b.reveals_version(b"1"), "unsigned"), (True, signatures("SOA", lambda _: []), "no-signatures")],
)
async def test_old_glue_for_every_server_does_not_explain_the_zones_faults(tree, sign, behaviour, kind):
    zone = tree.zone(DOMAIN, HEALTHY, sign=sign)
    for server in tree.servers_of(DOMAIN):
        server.behave(behaviour)
    for host in NS1, NS2:
        zone.remove(f"{host}.")
    result, _ = await faults(tree)
    assert {"glue-differs", kind} <= {cause.id for cause in result.causes}


async def test_a_primary_that_does_not_exist_is_not_asked(tree):
    hosted(tree, records=soa("my_primary.host.test."))
    result, found = await faults(tree)
    assert [cause[:3] for cause in found] == [("soa-primary", "zone", "host.test")]
    assert CATALOGUE.command(result.causes[0], result).startswith(f"dig @{tree.hosts[HOSTS[0]][0]} ")


def stored(*findings, domain=DOMAIN):
    dns = Dns("served", "test", [NameServer(NS1, "192.0.2.1")])
    return Result(domain, 1, 0, 0, dns=dns, dnscheck=list(findings))


def test_a_tag_of_other_rules_is_a_cause_of_its_own():
    result = stored(Finding(Level.ERROR, "dnscheck", "NAMESERVER:NOT_AUTH", {"args": ["ns1.a.test"]}))
    [cause] = causes_of(result)
    assert (cause.id, cause.level) == ("dnscheck.NAMESERVER:NOT_AUTH", Level.ERROR)
    assert (CATALOGUE.kind(cause.id).title, CATALOGUE.command(cause, result)) == ("NAMESERVER:NOT_AUTH", "")
    assert msgspec.json.decode(msgspec.json.encode(cause), type=type(cause)) == cause


@pytest.mark.parametrize("name", ["a'; echo $(b) {domain}", "`c` d", "e\nf"])
def test_crawled_text_stays_one_word_of_a_command(name):
    result = stored(Finding(Level.NOTICE, "zone07", "MNAME_IS_CNAME", {"mname": name}))
    command = CATALOGUE.command(causes_of(result)[0], result)
    shell = subprocess.run(["sh", "-c", f'dig() {{ printf %s "$1"; }}; {command}'], capture_output=True)
    assert shell.stdout.decode() == name


def test_crawled_text_is_never_an_option():
    result = stored(Finding(Level.NOTICE, "zone07", "MNAME_IS_CNAME", {"mname": "-f/etc/x"}))
    assert shlex.split(CATALOGUE.command(causes_of(result)[0], result))[1] == "\\045f/etc/x"


def test_every_problem_has_a_title_a_cause_and_a_remedy():
    for case in all_cases():
        for tag in case.tags.all():
            assert "$term" not in tag.title + tag.sentence + tag.command, tag.name
            if tag.level.rank >= Level.NOTICE.rank:
                assert tag.title and "{" not in tag.title and tag.remedy and tag.cause, tag.name
                assert tag.cause.consequence and CATALOGUE.kinds[tag.cause.id] == tag.cause.info, tag.name
                assert not tag.cause.unless or tag.cause.unless[1].id in CATALOGUE.kinds, tag.name
    assert CATALOGUE.kinds.keys() >= SERVER_OUTAGES


@pytest.mark.parametrize("hosts", [[NS2], [NS1, NS2]])
async def test_an_alias_explains_the_glue_that_no_address_record_matches(tree, hosts):
    zone = tree.zone(DOMAIN, HEALTHY)
    for host in hosts:
        zone.remove(f"{host}.")
        zone.add(f"{host}. CNAME real-{host}.\nreal-{host}. A {tree.hosts[host][0]}")
    assert [cause[0] for cause in (await faults(tree))[1]] == ["server-alias"]


@pytest.mark.parametrize("side", [DOMAIN, "test"])
@pytest.mark.parametrize("host", [THIRD, "ns3.a.test"])
async def test_a_dead_server_on_one_side_is_a_fault_of_the_delegation(tree, side, host):
    hosted(tree)
    [address] = tree.host(host)
    tree.server(host).behave(b.lame)
    tree.zones[side].add(f"{DOMAIN}. NS {host}." + f"\n{host}. A {address}" * (host != THIRD))
    assert (await faults(tree))[1] == [("delegation-differs", "parent", "test")]
    tree.server(HOSTS[1]).behave(b.lame)
    assert ("lame-server", "server", "host.test", HOSTS[1]) in (await faults(tree))[1]


async def test_glue_that_leads_only_to_dead_servers_goes_to_the_registrar(tree):
    tree.zone(DOMAIN, HEALTHY)
    tree.zone("other.test")
    for host in NS1, NS2:
        tree.zones["test"].replace(f"{host}. A {tree.hosts['ns1.other.test'][0]}")
    assert (await faults(tree))[1] == [("no-working-server", "parent", "test")]
