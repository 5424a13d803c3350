import shlex

from healthcheck.model.cause import LAME_SERVER, SERVER_OUTAGES
from healthcheck.report.fix_list import with_id
from healthcheck.report.labels import of_domains
from healthcheck.report.reports import Reports
from healthcheck.report.tables.connection import Sql
from healthcheck.store.maintenance import retention
from tests.report.support import CATALOGUE, add_run, finding, lame, ns, report_on, result


async def listed(report):
    return {fix.id: domains async for _, fix, domains in (await report.fix_list()).with_domains()}


async def test_a_lame_server_is_one_entry_above_commoner_findings(embedded):
    def usual(provider):
        local = finding("A01_LOCAL_USE_ADDR", ns_list=f"{ns(provider)};{ns(provider, 2)}")
        return local, finding("A01_NO_GLOBALLY_REACHABLE_ADDR"), finding("DS07_NOT_SIGNED")

    dead = finding("B02_NO_WORKING_NS"), finding("B02_UNEXPECTED_RCODE", ns=ns(2))
    alias = "ns.vanity.test/10.2.0.1"
    results = [
        *(result(f"big{n}.test", *usual(1)) for n in range(40)),
        *(result(f"small{n}.test", *usual(2), *lame(ns(2)), provider=2) for n in range(5)),
        result("vanity.test", *lame(alias), servers=[alias, ns(3)]),
        result("single.test", *dead, servers=[ns(2)], status="unserved"),
    ]
    report = await report_on(embedded, results)
    fixes = await listed(report)
    assert list(fixes) == [
        "no-working-server:ns1.host2.test@host2.test",
        "lame:ns1.host2.test@host2.test",
        "private-network@host1.test",
        "unsigned@host1.test",
        "private-network@host2.test",
        "unsigned@host2.test",
    ]
    entry = await report.entries(with_id("lame:ns1.host2.test@host2.test"))
    [(_, fix, domains)] = [each async for each in entry.with_domains()]
    assert domains == [*(f"small{n}.test" for n in range(5)), "vanity.test"]
    assert (fix.levels, fix.score) == ({"WARNING": 6}, 600)
    assert (fix.operator, fix.servers) == ("host2.test", ["ns1.host2.test", "ns.vanity.test"])
    assert (len(fix.evidence), fix.reproduce) == (3, "dig @10.2.0.1 small0.test SOA +norecurse")
    assert [each.id for each in (await report.fixes(operator="vanity.test")).items] == [fix.id]


async def test_an_operators_servers_that_fail_alike_are_one_entry(embedded):
    results = [result(f"d{n}.test", *lame(ns(1, 1)), *lame(ns(1, 2))) for n in range(3)]
    [fix] = (await (await report_on(embedded, results)).fixes()).items
    assert (fix.title.partition(": ")[2], fix.count) == ("ns1.host1.test, ns2.host1.test", 3)


async def test_each_problem_goes_to_who_can_fix_it(embedded):
    findings = [
        *lame(ns(1)),
        finding("IS_A_RECURSOR", ns_list=f"{ns(1)};{ns(2)}"),
        finding("CN02_NO_RESPONSE_TCP", ns_ip="10.2.0.1"),
        finding("A01_LOCAL_USE_ADDR", ns_list=ns(2)),
        finding("EXTRA_NAME_PARENT"),
        finding("DS07_NOT_SIGNED"),
    ]
    others = {
        "mailcheck": [finding("STARTTLS_ABSENT", host="mx.post.example", ip="192.0.2.25")],
        "webcheck": [finding("HSTS_ABSENT", host="www.a.test", ip="192.0.2.80")],
    }
    report = await report_on(
        embedded, [result("a.test", *findings, servers=[ns(1), ns(2), ns(2, 2)], **others)]
    )
    commands = {fix.id: fix.reproduce for fix in (await report.fixes()).items}
    assert {(fix.cause, fix.operator) for fix in (await report.fixes()).items} >= {
        ("lame-server", "host1.test"),
        ("open-recursion", "host2.test"),
        ("no-tcp", "host2.test"),
        ("local-address", "host2.test"),
        ("delegation-differs", "test"),
        ("unsigned", "host2.test"),
    }
    assert {id.rpartition("@")[2] for id in commands} >= {"post.example", "192.0.2.80"}
    assert "@10.1.0.1" in commands["lame:ns1.host1.test@host1.test"]
    assert "@10.2.0.1" in commands["open-recursion@host2.test"]
    assert "@10.2.0.1" in commands["no-tcp@host2.test"]


async def test_a_narrowed_list_is_ranked_anew_and_names_no_other_domain(embedded):
    results = [result(f"a{n}.test", finding("DS07_NOT_SIGNED")) for n in range(20)]
    results.append(result("z.test", finding("DS07_NOT_SIGNED"), finding("EXTRA_NAME_PARENT")))
    report = await report_on(embedded, results)
    fixes = (await report.fixes(where=of_domains(Sql("domain = ?", "z.test")))).items
    assert [(fix.rank, fix.id, fix.count, fix.example) for fix in fixes] == [
        (1, "delegation-differs@test", 1, "z.test"),
        (2, "unsigned@host1.test", 1, "z.test"),
    ]


async def test_first_seen_outlives_the_run_and_stays_within_the_set(embedded, monkeypatch):
    for module in "reports", "kept":
        monkeypatch.setattr(f"healthcheck.report.{module}.SEEN_CHUNK", 2)

    def unsigned(*providers):
        return [result(f"d{n}.test", finding("DS07_NOT_SIGNED"), provider=n) for n in providers]

    reports = Reports(embedded, CATALOGUE)
    await add_run(embedded, unsigned(4, 5), domainset="other")
    oldest = await add_run(embedded, unsigned(1, 2, 3))
    await reports.open(await add_run(embedded, unsigned(1, 4)))
    await retention.drop(embedded, oldest, "deleting")
    report = await reports.open(await add_run(embedded, unsigned(1, 2, 3, 4, 5)))
    assert [fix.first_seen for fix in (await report.fixes()).items] == [2, 2, 2, 3, 4]


def test_a_name_stays_one_harmless_word_of_the_command():
    odd = finding("IS_A_RECURSOR", nsname="a' | echo $(b) {domain}")
    assert "@a' | echo $(b) {domain}" in shlex.split(CATALOGUE.finding_command(odd, result("a.test")))
    line = CATALOGUE.finding_command(lame(ns(1))[0], result("-f.test"))
    assert "\\045f.test" in shlex.split(line)


def test_the_outages_are_causes_of_the_catalogue():
    assert CATALOGUE.kinds.keys() >= SERVER_OUTAGES


async def test_a_bad_signature_on_the_ds_is_the_parents_to_fix(embedded):
    findings = [finding(tag) for tag in CATALOGUE.cases["dnssec21"].tags if "_DS_RRSIG" in tag]
    report = await report_on(embedded, [result("a.test", *findings)])
    assert {fix.operator for fix in (await report.fixes()).items} == {"test"}


async def test_the_summary_has_each_cause_once_with_advice_last(embedded):
    results = [result(f"plain{n}.test", finding("DS07_NOT_SIGNED")) for n in range(200)]
    results += [
        result("a.test", *lame(ns(1)), *lame(ns(2)), servers=[ns(1), ns(2), ns(3)]),
        result("b.test", finding("CN01_NO_RESPONSE_UDP", "CRITICAL", ns=ns(1))),
        result("c.test", finding("AXFR_AVAILABLE", ns=ns(1)), unmeasured={"why": ["dnssec07"]}),
    ]
    report = await report_on(embedded, results)
    lame_row, transfer, unsigned = report.summary.figures["causes"].rows
    assert (lame_row.value, lame_row.count, lame_row.note) == (
        LAME_SERVER,
        2,
        "CRITICAL for 1 and WARNING for 1",
    )
    assert (transfer.count, transfer.base) == (1, 203)
    assert (unsigned.value, unsigned.count, unsigned.base, unsigned.unmeasured) == ("unsigned", 200, 202, 1)
    assert (await report.domains(lame_row.key)).items == ["a.test", "b.test"]
