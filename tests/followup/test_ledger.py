import csv
import io
from itertools import product

import pytest

from healthcheck.model.impact import Impact
from healthcheck.model.mail import MailServer
from healthcheck.model.web import Visit, WebInfo
from healthcheck.report.followup import history
from healthcheck.services.sets import add_members
from healthcheck.store.maintenance.set_names import delete_set
from healthcheck.store.repositories import followup
from tests.report.support import VERSIONS, add_run, failed, finding, lame, ns, result

RECURSOR, AXFR = finding("IS_A_RECURSOR", ns=ns(1)), finding("AXFR_AVAILABLE", ns=ns(2))
WAIVE = "followup", "waive", "--until", "30d", "--reason", "Known"


def mail(domain, *findings, **fields):
    return result(domain, mailservers=[MailServer("mx.test", "10.6.0.1", **fields)], mailcheck=list(findings))


def site(domain, *findings, code=200):
    return result(
        domain, webinfo=WebInfo(https=Visit(f"https://{domain}/", "10.7.0.1", code)), webcheck=list(findings)
    )


async def listed(registry, *words):
    return {fix["cause"]: fix["domains"] for fix in (await registry.json("fixes", *words))["fixes"]}


async def test_what_was_not_measured_is_never_fixed(registry):
    silent = result("silent.test")
    silent.dns.nameservers[0].silent = "wholly"
    hidden = [
        failed("failed.test"),
        silent,
        result("lame.test", *lame(ns(1))),
        result("case.test", unmeasured={"timeout": [RECURSOR.testcase]}),
        result("family.test", skipped=["no-ipv4"]),
        result("down.test", impact=Impact(dns="down")),
        result("unserved.test", status="unserved"),
    ]
    hidden[2].dns.nameservers[0].lame = True
    fixed = [result("fixed.test"), result("other-family.test", skipped=["no-ipv6"])]
    before = [result(each.domain, RECURSOR) for each in [*hidden, *fixed, result("absent.test")]]
    plain = finding("STARTTLS_ABSENT", host="mx.test", ip="10.6.0.1")
    expired = finding("CERT_EXPIRED", host="www.test", ip="10.7.0.1")
    before += [mail("mail.test", plain), mail("mail-fixed.test", plain)]
    before += [site("web.test", expired), site("web-fixed.test", expired)]
    fixed += [mail("mail-fixed.test"), site("web-fixed.test")]
    await add_run(registry.store, before)
    await add_run(
        registry.store,
        [*hidden, *fixed, mail("mail.test", unreachable="timeout"), site("web.test", code=None)],
    )
    rows = [row for row in await registry.json("followup", "list") if row["cause"] != "lame-server"]
    assert {row["domain"] for row in rows if row["state"] == "fixed"} == {each.domain for each in fixed}
    assert {(row["state"], row["unmeasured"]) for row in rows} == {("fixed", False), ("open", True)}
    assert len(rows) == len(before)


@pytest.mark.parametrize(
    "rules",
    [
        {"case_versions": VERSIONS | {RECURSOR.testcase: "2"}},
        {"case_versions": {case: "1" for case in VERSIONS if case != RECURSOR.testcase}},
        {"case_versions": {}, "rule_version": "2"},
    ],
    ids=["version-or-level", "disabled", "no-versions-of-cases"],
)
async def test_a_change_of_rules_fixes_nothing(registry, rules):
    await registry.store.sets.add("zone", {"a.test": {"owner": "x", "to": "x@x.test"}})
    await add_run(registry.store, [result("a.test", RECURSOR, AXFR)])
    by_owner = "--by", "owner", "--to", "to", "--level", "NOTICE"
    await registry.letters(*by_owner, sent=True)
    await add_run(registry.store, [result("a.test")], **rules)
    changes = (await registry.json("diff", 1, 2))["changes"]
    assert "open-recursion" in [group["cause"] for group in changes["rules"]]
    await registry("run", "archive", 1, "--yes")
    await add_run(registry.store, [result("a.test")], **rules)
    rows = {row["cause"]: row for row in await registry.json("followup", "list")}
    assert (rows["open-recursion"]["state"], rows["open-recursion"]["unmeasured"]) == ("notified", True)
    [told] = await registry.json("followup", "summary")
    assert told["unmeasured"] == sum(row["unmeasured"] for row in rows.values())
    assert told["share_fixed"] == (1 if told["fixed"] else None)
    fixed = [cause for cause, row in rows.items() if row["state"] == "fixed"]
    assert fixed == [group["cause"] for group in changes["fixed"]]
    template = registry.folder / "thanks.txt"
    template.write_text("Subject: Thanks\n{% for each in fixed %}{{ each.id }}{% endfor %}")
    letters = await registry.letters(*by_owner, "--template", template)
    assert [letter.text for letter in letters.values()] == fixed


@pytest.mark.parametrize("at_once", [1, 3, 30])
async def test_every_course_of_four_runs(registry, monkeypatch, at_once):
    """A domain's name says what each run made of it: seen, gone, or not in the run."""
    monkeypatch.setattr(history, "MOST_STEPS", at_once)
    courses = ["".join(each) for each in product("sgn", repeat=4) if "s" in each]
    for n in range(4):
        found = {course: [RECURSOR] * (course[n] == "s") for course in courses if course[n] != "n"}
        await add_run(registry.store, [result(f"{course}.test", *own) for course, own in found.items()])
    rows = {row["domain"]: row for row in await registry.json("followup", "list")}
    for course in courses:
        measured, row = course.replace("n", "").lstrip("g"), rows[f"{course}.test"]
        state = "fixed" if measured.endswith("g") else "returned" if "g" in measured else "open"
        assert (row["state"], row["seen_in"]) == (state, len(measured.rstrip("g").split("g")[-1])), course


async def test_filters_choose_what_lasts(registry):
    steady, both = result("steady.test", RECURSOR), result("both.test", RECURSOR, AXFR)
    await add_run(registry.store, [steady, result("gap.test", RECURSOR), result("back.test", RECURSOR)])
    await add_run(registry.store, [steady, failed("gap.test"), result("back.test")])
    await add_run(registry.store, [steady, both], "other")
    await add_run(registry.store, [steady, result("gap.test", RECURSOR), result("back.test", RECURSOR), both])
    assert await listed(registry, 4, "--seen-in", 2) == {"open-recursion": ["gap.test", "steady.test"]}
    assert await listed(registry, 4, "--seen-in", 3) == {"open-recursion": ["steady.test"]}
    assert await listed(registry, 2, "--seen-in", 3) == {}
    assert list((await listed(registry, 4, "--tag", "axfr_available")).values()) == [["both.test"]]
    assert list(await listed(registry, 4, "--level", "warning")) == ["open-recursion"]
    assert (
        "did you mean IS_A_RECURSOR?" in (await registry("fixes", 4, "--tag", "IS_RECURSOR", status=2)).stderr
    )
    table = (await registry("followup", "list", "--state", "returned", "--format", "csv")).stdout
    assert [row["domain"] for row in csv.DictReader(io.StringIO(table))] == ["back.test"]
    await registry("run", "delete", 2, "--yes")
    assert await registry.states("--domain", "BACK.test") == {("back.test", "open-recursion"): "open"}


async def test_waivers_are_obeyed_and_change_no_figure(registry):
    two = finding("IS_A_RECURSOR", ns_list=f"{ns(1)};{ns(2)}")
    await registry.store.sets.add("zone", {"a.test": {}, "b.test": {}})
    await add_run(registry.store, [result("a.test"), result("b.test")])
    await add_run(registry.store, [result("a.test", RECURSOR), result("b.test", two, servers=[ns(1), ns(2)])])
    figures, fail_on = await registry.json("report", 2), ("diff", 1, 2, "--fail-on", "WARNING")

    await registry(*WAIVE, "--operator", "ns1.host1.test")
    assert list((await registry.states()).values()) == ["open", "waived"]
    assert await listed(registry, 2) == {"open-recursion": ["b.test"]}
    await registry(*fail_on, status=1)
    assert "covers 0 causes" in (await registry(*WAIVE, "b.test", "--cause", "no-tcp")).stderr
    await registry(*fail_on, status=1)
    assert "covers 1 cause " in (await registry(*WAIVE, "b.test", "--cause", "open-recursion")).stderr
    assert "2 waived" in (await registry(*fail_on)).stderr
    assert (await registry.json("fixes", 2))["waived"] == 2
    assert await registry.json("report", 2) == figures

    await registry("followup", "waive", "--operator", "host1.test", "--undo")
    assert await listed(registry, 2) == {"open-recursion": ["a.test"]}
    assert [bool(each["undone_by"]) for each in await registry.json("followup", "waivers")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["other.test"], "is in no set"),
        (["a.test", "--cause", "open-recursor"], "did you mean open-recursion?"),
        (["a.test", "--cause", "open.recursion"], "did you mean open-recursion?"),
        (["--operator", "host1.tset"], "did you mean host1.test?"),
        (["a.test", "--until", "2001-01-01"], "not in the future"),
        (["a.test", "--reason", "two\nlines"], "one line"),
        (["a.test", "--operator", "host1.test"], "either a domain or an operator"),
        (["a.test", "--undo"], "no waiver holds"),
    ],
)
async def test_a_bad_waiver_is_refused(registry, words, error):
    await registry.store.sets.add("zone", {"a.test": {}})
    await add_run(registry.store, [result("a.test")])
    assert error in (await registry(*WAIVE, *words, status=2)).stderr
    assert await registry.json("followup", "waivers") == []


async def test_the_ledger_is_copied_and_is_not_inherited(registry, healthcheck, tmp_path, monkeypatch):
    monkeypatch.setattr(followup, "DOMAINS_IN_A_DOCUMENT", 2)
    results = [result(f"{name}.test", RECURSOR) for name in "abcd"]
    await registry.store.sets.add("zone", {each.domain: {"owner": "x", "to": "x@x.test"} for each in results})
    await add_run(registry.store, results)
    await registry(*WAIVE, "d.test")
    await registry.letters("--by", "owner", "--to", "to", sent=True)
    assert "1 had been recorded before" in (await registry("followup", "notified", registry.written)).stderr
    await registry("run", "archive", 1, "--yes")
    states = await registry.states()
    assert list(states.values()) == ["notified"] * 3 + ["waived"]
    healthcheck("store", "copy", tmp_path / "copy.sqlite", "--store", registry.store.path)
    assert await registry.states("--store", tmp_path / "copy.sqlite") == states

    await delete_set(registry.store, "zone")
    await add_members(registry.store, "zone", {"a.test": {}, "d.test": {}}, say=print)
    await add_run(registry.store, results)
    assert set((await registry.states()).values()) == {"open"}
    assert await registry.json("followup", "summary") == await registry.json("followup", "waivers") == []
    assert await registry.states("--set", "zone (until run 1)") == states
