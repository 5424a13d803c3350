from healthcheck.model.dns import Dnssec, NameServer
from healthcheck.model.mail import Dmarc, MailPolicy, MailServer, MtaSts, Policy, Spf
from healthcheck.model.operators import operator_of
from healthcheck.model.result import Place
from healthcheck.model.web import Certificate, TlsScan, Visit, WebInfo
from healthcheck.report import overview
from healthcheck.report.labels import label, labelled, largest
from healthcheck.report.render.words import percent
from healthcheck.report.summary import Row
from tests.report.support import CATALOGUE, VERSIONS, counts, failed, finding, lame, ns, report_on, result


async def test_what_was_not_measured_is_never_healthy(embedded, monkeypatch):
    report = await report_on(
        embedded,
        [
            result("ok.test", unmeasured={"no selector is known": ["dkim"]}),
            result("info.test", finding("AXFR_AVAILABLE", "INFO")),
            result("bad.test", finding("IS_A_RECURSOR", ns=ns(1)), *lame(ns(1, 2))),
            result("gaps.test", unmeasured={"no TCP": ["nameserver03"]}),
            result("partial.test", partial="time", unmeasured={"time": ["nameserver01"]}),
            result(
                "excluded.test",
                excluded="Ann asked",
                unmeasured={"opted out: Ann asked": []},
                dns=None,
                dnscheck=None,
            ),
            result("www.ok.test", status="not-a-zone", unmeasured={"no zone": ["nameserver01"]}),
            failed("failed.test"),
        ],
    )
    summary = report.summary
    assert counts(summary, "outcome")[0] == {
        "complete": 3,
        "gaps": 2,
        "partial": 1,
        "excluded": 1,
        "failed": 1,
    }
    assert counts(summary, "worst-level") == ({"ERROR": 1, "OK": 2, "INCOMPLETE": 1}, 3, 1)
    assert counts(summary, "errors") == ({"0": 3, "1": 1}, 3, 1)
    assert counts(summary, "warnings") == ({"0": 3, "3-5": 1}, 3, 1)
    assert counts(summary, "open-recursion") == ({"no": 3, "yes": 1}, 3, 1)
    assert counts(summary, "spf") == ({}, 8, 0)
    assert "Ann" not in str(summary.figures["left-out"])
    for large in 0, 1000:  # from the tables, and without them
        monkeypatch.setattr(overview, "LARGE", large)
        brief = await overview.overview(embedded, report.run, CATALOGUE)
        assert brief.figures == {question.id: summary.figures[question.id] for question in overview.ASKED}


async def test_a_problem_has_the_base_of_its_own_test_case(embedded):
    results = [
        result("a.test", finding("DS03_ILLEGAL_SALT_LENGTH")),
        result("b.test"),
        result("c.test", inapplicable=["dnssec03"]),
        result("d.test", unmeasured={"why": ["dnssec03"]}),
        result("e.test", finding("DS03_ILLEGAL_SALT_LENGTH"), unmeasured={"half done": ["dnssec03"]}),
    ]
    [row] = (await report_on(embedded, results)).summary.figures["problems"].rows
    assert (row.label, row.count, row.base, row.unmeasured) == ("DS03_ILLEGAL_SALT_LENGTH", 2, 3, 1)


async def test_settings_that_hide_a_finding_do_not_make_it_a_pass(embedded):
    versions = {case: "1" for case in VERSIONS if case != "nameserver01"}
    results = [result("a.test", unmeasured={"switched off": ["nameserver01"]})]
    settings = {"checks": {"keep": "WARNING"}}
    summary = (await report_on(embedded, results, case_versions=versions, settings=settings)).summary
    assert counts(summary, "open-recursion") == counts(summary, "open-axfr") == ({}, 1, 0)
    assert counts(summary, "worst-level")[0] == {"OK": 1}


async def test_dns_and_server_figures(embedded):
    unknown_as = result("c.test", provider=2, dnssec=Dnssec("unsigned"))
    unknown_as.dns.nameservers.append(NameServer("ns3.host2.test", "2001:db8::3"))
    spread = result("d.test", servers=[ns(1), ns(2)])
    spread.dns.nameservers[1].asn = (64502,)
    place = Place("nameserver", "ns1.host1.test", "10.1.0.1", 4, (64501,), "ONE", "SE", "Sweden")
    results = [
        result("a.test", dnssec=Dnssec("valid", (8, 13)), geoip=[place]),
        result("b.test", dnssec=Dnssec("broken", (13,))),
        unknown_as,
        spread,
    ]
    summary = (await report_on(embedded, results)).summary
    assert counts(summary, "dnssec") == ({"valid": 1, "broken": 1, "unsigned": 1}, 1, 0)
    assert counts(summary, "dnssec-algorithms") == ({"ECDSAP256SHA256": 2, "RSASHA256": 1}, 1, 1)
    assert counts(summary, "ipv6")[0] == {"yes": 1, "no": 3}
    assert counts(summary, "as-diversity") == ({"several": 1, "one": 2}, 1, 0)
    assert counts(summary, "sole-as") == ({"AS64501": 2}, 1, 0)
    assert counts(summary, "sole-operator")[0] == {"host1.test": 2, "host2.test": 1}
    assert counts(summary, "address-families")[0] == {"IPv4": 4, "IPv6": 1}
    top = summary.figures["name-servers"].rows[0]
    assert (top.value, top.count, top.note) == ("ns1.host1.test", 3, "AS64501 ONE, Sweden")


async def test_mail_figures(embedded):
    def policy(spf, dmarc):
        return MailPolicy(spf=Spf(spf), dmarc=dmarc, mta_sts=MtaSts("absent"), tls_rpt=Policy("absent"))

    good, plain = (
        MailServer("mx1", starttls=True, dane="match", mx_signed=True),
        MailServer("mx2", starttls=False, dane="absent"),
    )
    blocked = MailServer("mx3", unmeasured="port 25 is blocked")
    results = [
        result("a.test", dkim=policy("valid", Dmarc("valid", policy="reject")), mailservers=[good]),
        result("b.test", dkim=policy("invalid", Dmarc("absent")), mailservers=[plain, blocked]),
        result("c.test", dkim=policy("unmeasured", Dmarc("unmeasured")), mailservers=[good, blocked]),
        result("d.test", mailservers=[]),
    ]
    summary = (await report_on(embedded, results)).summary
    assert counts(summary, "spf") == ({"valid": 1, "invalid": 1}, 2, 0)
    assert counts(summary, "dmarc-policy") == ({"reject": 1}, 2, 1)
    assert counts(summary, "starttls") == ({"yes": 1, "no": 1}, 1, 1)
    assert counts(summary, "dane") == ({"match": 1, "absent": 1}, 1, 1)


async def test_dane_counts_only_domains_that_it_protects(store):
    servers = [MailServer("mx", dane="match", mx_signed=signed) for signed in (True, False, None)]
    servers.append(MailServer("mx", tlsa="bogus"))
    report = await report_on(
        store, [result(f"d{n}.test", mailservers=[one]) for n, one in enumerate(servers)]
    )
    assert counts(report.summary, "dane") == ({"match": 1, "absent": 1, "mismatch": 1}, 1, 0)


async def test_web_figures(embedded):
    def secure(domain, days, trusted=True):
        visit = Visit("https://x/", "192.0.2.1", 200, "nginx")
        scan = TlsScan("x", certificate=Certificate("x", "CA", 1e9 + days * 86400, trusted, True))
        return result(domain, webinfo=WebInfo(https=visit, https_works=True, hsts=days > 0), sslscan_web=scan)

    results = [
        secure("a.test", 60),
        secure("b.test", -1, trusted=False),
        secure("c.test", 3),
        result("d.test", webinfo=WebInfo(http=Visit("http://x/", "192.0.2.2", 404), https_works=False)),
        result("e.test", webinfo=WebInfo(http=Visit("http://x/", unmeasured="opted out"))),
        result("f.test", webinfo=WebInfo()),
    ]
    summary = (await report_on(embedded, results)).summary
    assert counts(summary, "https") == ({"yes": 3, "no": 1}, 1, 1)
    assert counts(summary, "hsts") == ({"yes": 2, "no": 1}, 1, 2)
    assert counts(summary, "certificates") == ({"valid": 1, "expired": 1, "expiring": 1}, 1, 2)
    assert counts(summary, "status-codes") == ({"200": 3, "404": 1}, 1, 1)
    assert counts(summary, "web-software")[0] == {"nginx": 3, "(not stated)": 1}
    assert counts(summary, "web-servers")[0] == {"192.0.2.1": 3, "192.0.2.2": 1}


async def test_a_group_has_the_figures_that_it_would_have_alone(embedded):
    def domain(n):
        return (
            result(f"d{n}.test", *lame(ns(n % 3))[: n % 4], provider=n % 3) if n % 7 else failed(f"d{n}.test")
        )

    await embedded.sets.add(
        "zone", {f"d{n}.test": {"Registrar": f"R{n % 4}", "n": str(n)} for n in range(29)}
    )
    report = await report_on(embedded, [domain(n) for n in range(30)])
    registrar = await label(report.tables, "registrar")
    groups = await report.summaries_by(await largest(report.tables, registrar, most=2))
    assert [(name, each.domains) for name, each in groups.items()] == [
        ("R0", 8),
        ("R1", 7),
        ("(all others)", 15),
    ]
    summaries = await report.summaries_by(registrar)
    alone = await report_on(embedded, [domain(n) for n in range(3, 29, 4)], domainset="other")
    assert summaries["R3"] == alone.summary
    wanted = [("registrar", "r1"), ("n", "1"), ("n", "2"), ("n", "5")]
    found = await report.tables.rows(
        "SELECT domain FROM domains WHERE ?", await labelled(report.tables, wanted)
    )
    assert sorted(found) == [("d1.test",), ("d5.test",)]
    assert (await report.summary_of(await labelled(report.tables, [("n", "'; --")]))).domains == 0


def test_operators():
    hosts = "ns1.a.example.co.uk", "ns-1.awsdns-07.org", "ns-9.awsdns-55.co.uk", "192.0.2.1", "se"
    assert list(map(operator_of, hosts)) == ["example.co.uk", "awsdns", "awsdns", "192.0.2.1", "se"]


def test_rounding_never_gives_none_or_all():
    shown = [percent(Row("", "", "", count, 100_000, 0)) for count in (0, 1, 99_999, 100_000)]
    assert shown == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
