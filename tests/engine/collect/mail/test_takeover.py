"""Names under a domain that nobody has registered, and the names that only look so."""

import pytest

from healthcheck.config.dns import Checks
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.checks.rules import catalogue
from tests.engine.checks.scenes import HEALTHY, soa

CATALOGUE = catalogue(Checks())
HOSTS = ["ns1.host.test", "ns2.host.test"]
COLLECTORS = "dnscheck", "mail", "web"
PARKED = '@ MX 0 .\n@ TXT "v=spf1 -all"\n'
USES = """
    @ NS ns.{0}.
    @ NS ns1.host.test.
    @ NS ns2.host.test.
    @ MX 10 mx.{0}.
    @ TXT "v=spf1 include:spf.{0} -all"
    www CNAME site.{0}.
    _mta-sts TXT "v=STSv1; id=1"
    mta-sts CNAME sts.{0}.
    selector1._domainkey CNAME key.{0}.
    _smtp._tls TXT "v=TLSRPTv1; rua=https://reports.{0}/tls"
"""
REPORTS = '_dmarc TXT "v=DMARC1; p=reject; rua=mailto:a@reports.{0}"'
ALIAS = "_dmarc CNAME dmarc.{0}."


def hosted(lab, records="", domain="a.test"):
    if "host.test" not in lab.tree.zones:
        lab.tree.zone("host.test")
        lab.tree.zones["host.test"].add("@ MX 10 ns1")
    zone = lab.tree.zone(domain, PARKED + soa("ns1.host.test.", "hostmaster.host.test."), ns=HOSTS)
    zone.replace(records)
    return zone


def risks(result):
    return {(f.tag, f.level, f.args["unregistered"]) for f in result.findings() if "UNREGISTERED" in f.tag}


def faults(result):
    return [(c.id, c.party, c.operator) for c in result.causes if not CATALOGUE.kind(c.id).advice]


ONE_CAUSE = [("takeover-risk", "parent", "test")]


@pytest.mark.parametrize(
    ("dmarc", "tag"), [(REPORTS, ("DMARC_REPORTS", "WARNING")), (ALIAS, ("DMARC", "ERROR"))]
)
async def test_every_use_of_an_unregistered_domain_is_one_cause(lab, dmarc, tag):
    hosted(lab, (USES + dmarc).format("gone.test"))
    result = await lab.gather("a.test", *COLLECTORS)
    expected = [("NS", "CRITICAL"), ("TLS_RPT", "WARNING"), tag]
    expected += [(name, "ERROR") for name in ("MX", "SPF", "WWW", "MTA_STS", "DKIM")]
    assert risks(result) == {(f"{name}_UNREGISTERED", level, "gone.test") for name, level in expected}
    assert faults(result) == ONE_CAUSE
    cause = result.causes[0]
    assert (cause.level, cause.unregistered) == ("CRITICAL", ["gone.test"])
    assert CATALOGUE.command(cause, result).endswith(" gone.test NS")
    assert "no-dmarc" not in [cause.id for cause in result.causes]


async def test_what_only_looks_like_it(lab):
    hosted(lab)
    lab.tree.zone("lame.test")
    for server in lab.tree.servers_of("lame.test"):
        server.behave(b.lame)
    lab.tree.zone("x.mute")
    for server in lab.tree.servers_of("mute"):
        server.behave(b.rcode("SERVFAIL"))
    async with lab.gatherer() as gatherer:
        for n, under in enumerate(["host.test", "lame.test", "office.local", "no_good.test", "gone.mute"]):
            for m, dmarc in enumerate([REPORTS, ALIAS]):
                hosted(lab, (USES + dmarc).format(under), domain := f"d{n}{m}.test")
                result = await gatherer.gather(domain, 1, COLLECTORS)
                assert risks(result) == set(), under
                unknown = {"takeover-ns", "takeover-mail", "takeover-web"} & lab.unmeasured(result)
                assert len(unknown) == (3 if under == "gone.mute" else 0), under


@pytest.mark.parametrize("where", ["parent", "zone", "both"])
async def test_a_name_server_on_either_side(lab, where):
    zone = hosted(lab)
    for each in {"parent": [lab.tree.zones["test"]], "zone": [zone]}.get(
        where, [zone, lab.tree.zones["test"]]
    ):
        each.add("a.test. NS ns.gone.test.")
    result = await lab.gather("a.test", "dnscheck")
    assert risks(result) == {("NS_UNREGISTERED", "CRITICAL", "gone.test")}
    assert faults(result) == ONE_CAUSE


async def test_a_domain_without_a_working_server(lab):
    hosted(lab)
    lab.tree.zones["test"].add(
        "b NS ns1.gone.test.\nb NS ns2.gone.test.\nc NS ns.gone.test.\nc NS ns1.host.test."
    )
    assert faults(await lab.gather("b.test", "dnscheck")) == ONE_CAUSE
    lame = "no-working-server", "server", "host.test"
    assert faults(await lab.gather("c.test", "dnscheck")) == [*ONE_CAUSE, lame]


async def test_servers_that_work_by_left_over_glue_get_no_cause(lab):
    lab.tree.zone(
        "a.test", HEALTHY + "@ SOA ns1.gone.test. x 1 1 1 1 1", ns=["ns1.gone.test", "ns2.gone.test"]
    )
    lab.tree.server("ns1.gone.test").behave(b.open_recursion)
    result = await lab.gather("a.test", "dnscheck")
    assert risks(result) == {("NS_UNREGISTERED", "CRITICAL", "gone.test")}
    assert "gone.test" not in {cause.operator for cause in result.causes}
    assert ("soa-timers", "zone", "a.test") in faults(result)


async def test_names_that_the_registry_holds_itself(lab):
    lab.tree.zone("a.test", ns=["ns1.nic.test", "ns.kept.test"])
    lab.tree.zones["test"].add("kept MX 10 mail.a.test.")
    assert risks(await lab.gather("a.test", "dnscheck")) == set()


async def test_spf_is_followed_through_includes_and_past_errors(lab):
    hosted(lab, '@ TXT "v=spf1 include:one.test include:spf.host.test a:two.test -all include:never.test"')
    lab.tree.zones["host.test"].add('spf TXT "v=spf1 redirect=x.three.test"')
    result = await lab.gather("a.test", "mail")
    assert faults(result) == ONE_CAUSE
    assert result.causes[0].unregistered == ["one.test", "three.test", "two.test"]


async def test_a_typo_beside_a_risk_keeps_its_own_cause(lab):
    hosted(lab, "@ MX 10 mx.gone.test.\n@ MX 20 typo.host.test.")
    result = await lab.gather("a.test", "mail")
    assert [fault[0] for fault in faults(result)] == ["takeover-risk", "mx-without-address"]


async def test_a_sound_domain_costs_no_query(lab):
    hosted(lab, '@ MX 10 ns1.host.test.\n@ TXT "v=spf1 a:ns2.host.test -all"\n' + REPORTS.format("host.test"))
    await lab.gather("a.test", *COLLECTORS)
    assert "host.test" not in {query.name for query in lab.tree.queries if query.type == "NS"}
