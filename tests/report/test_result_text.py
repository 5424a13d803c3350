"""What `check` prints."""

from healthcheck.engine.checks.causes.attribution import causes_of
from healthcheck.model.finding import Level
from healthcheck.model.impact import Impact
from healthcheck.model.reason import HostReason
from healthcheck.report.coverage import collector_of
from healthcheck.report.render.result import ResultText
from tests.report.support import CATALOGUE, finding, lame, ns, result

DNS_CASES = [name for name, case in CATALOGUE.cases.items() if collector_of(case.area) == "dnscheck"]
LAME = CATALOGUE.kind("lame-server")
BACKGROUND = [
    finding(tag, ns_list=ns(1))
    for tag in (
        *("DS07_NOT_SIGNED", "NO_IPV6_NS_DEL", "IPV4_ONE_ASN", "Z11_NO_SPF_FOUND", "Z09_MISSING_MAIL_TARGET"),
        *(
            "AXFR_AVAILABLE",
            "N15_SOFTWARE_VERSION",
            "RETRY_MINIMUM_VALUE_LOWER",
        ),
    )
]


def shown(*findings, lowest=Level.NOTICE, verbose=False, chosen=(), **fields):
    found = result("a.test", *findings, **fields)
    found.causes = causes_of(found)
    text = ResultText(found, CATALOGUE, chosen or DNS_CASES, lowest, bool(chosen), 80)
    return [line.text for line in text.lines(verbose)]


def prose(lines):
    return " ".join(" ".join(lines).split())


def test_one_fault_among_lesser_causes_fits_a_small_screen():
    lines = shown(*BACKGROUND, *lame(ns(2)), servers=[ns(1), ns(2)], impact=Impact(dns="degraded"))
    assert len(lines) <= 25
    assert max(map(len, lines)) <= 80
    assert lines[1].startswith("DNS is degraded")
    text = prose(lines)
    for part in LAME.title, LAME.consequence, "host2.test, which runs ns1.host2.test", "dig @10.2.0.1 a.test":
        assert part in text
    assert CATALOGUE.kind("open-transfer").title in text
    assert "IS_NOT_AUTHORITATIVE" not in text


def test_each_fault_from_warning_up_is_in_full_and_a_notice_beside_it_is_not():
    text = prose(shown(*lame(ns(1)), finding("IS_A_RECURSOR", ns=ns(1, 2)), *BACKGROUND))
    kinds = map(CATALOGUE.kind, ("lame-server", "open-recursion", "open-transfer"))
    assert [kind.consequence in text for kind in kinds] == [True, True, False]


def test_verbose_shows_every_finding():
    findings = [*BACKGROUND, *lame(ns(1, 2))]
    text = prose(shown(*findings, verbose=True))
    assert [each.tag for each in findings if each.tag not in text] == []


def test_the_level_chooses_what_is_shown():
    findings = (
        finding("B01_CHILD_FOUND", domain="a.test"),
        *lame(ns(1)),
        finding("IS_A_RECURSOR", ns=ns(1, 2)),
    )
    assert "B01_CHILD_FOUND" not in prose(shown(*findings))
    assert "B01_CHILD_FOUND" in prose(shown(*findings, lowest=Level.INFO))
    errors = prose(shown(*findings, lowest=Level.ERROR))
    assert (LAME.title in errors, "Findings: 1 error." in errors) == (False, True)


def test_only_what_was_judged_is_in_good_order():
    dnssec = [name for name in DNS_CASES if CATALOGUE.cases[name].area == "dnssec"]
    unmeasured = {HostReason.NO_IPV6: ["zone01", "smtp"]}
    lines = shown(finding("AXFR_AVAILABLE", ns=ns(1)), inapplicable=dnssec, unmeasured=unmeasured)
    assert (
        "In good order: basics, addresses, connectivity, consistency, delegation, name syntax. "
        f"Not measured: mail servers, part of zone data ({HostReason.NO_IPV6.words})."
    ) in prose(lines)


def test_a_chosen_case_that_does_not_apply_has_not_passed():
    lines = shown(chosen=["dnssec01", "zone01"], inapplicable=["dnssec01"])
    assert lines[-3:-1] == ["In good order: zone01.", "Not applicable: dnssec01."]
