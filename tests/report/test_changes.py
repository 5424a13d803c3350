import pytest

from healthcheck.model.mail import MailServer
from healthcheck.model.reason import HostReason
from healthcheck.model.web import Visit, WebInfo
from healthcheck.report.history import history
from tests.report.support import CATALOGUE, VERSIONS, add_run, diff, failed, finding, lame, ns, result

UNSIGNED, RECURSOR = finding("DS07_NOT_SIGNED"), finding("IS_A_RECURSOR", ns=ns(1))
DEAD = [finding("B02_NO_WORKING_NS"), *(finding("B02_UNEXPECTED_RCODE", ns=ns(1, k)) for k in (1, 2))]
OVER_IPV6 = finding("IS_A_RECURSOR", ns="ns1.host1.test/2001:db8::1")
BOTH_RECURSE = finding("IS_A_RECURSOR", ns_list=f"{ns(1)};{ns(1, 2)}")
NO_STARTTLS = finding("STARTTLS_ABSENT", host="mx.test")


def a(*findings, **fields):
    return result("a.test", *findings, **fields)


def ignoring(position, *findings):
    """One name server answers only plain queries."""
    found = a(*findings)
    found.dns.nameservers[position].silent = "partly"
    return found


def site(*findings, **visit):
    return a(webcheck=list(findings), webinfo=WebInfo(https=Visit("https://a.test/", **visit)))


async def compare(store, before, after, **fields):
    return await diff(store, await add_run(store, before), await add_run(store, after, **fields))


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (a(), a(UNSIGNED), {"new"}),
        (a(UNSIGNED), a(), {"fixed"}),
        (a(UNSIGNED), a(inapplicable=["dnssec07"]), {"fixed"}),
        (a(UNSIGNED), a(UNSIGNED), {"persisting"}),
        (a(UNSIGNED), a(UNSIGNED, provider=2), {"persisting"}),
        (a(UNSIGNED), failed("a.test"), {"unmeasured"}),
        (a(UNSIGNED), a(unmeasured={"why": ["dnssec07"]}), {"unmeasured"}),
        (failed("a.test"), a(UNSIGNED), {"first-measured"}),
        (a(RECURSOR), a(*lame(ns(1))), {"new", "unmeasured"}),
        (a(*lame(ns(1))), a(RECURSOR), {"fixed", "first-measured"}),
        (a(*lame(ns(1))), a(*lame(ns(1)), *lame(ns(1, 2))), {"new", "persisting"}),
        (a(*lame(ns(1))), a(finding("B02_UNEXPECTED_RCODE", ns=ns(1))), {"new"}),
        (a(BOTH_RECURSE), a(*lame(ns(1))), {"new", "unmeasured"}),
        (a(RECURSOR), a(*lame(ns(1, 2))), {"new", "fixed"}),
        (a(RECURSOR), a(*lame("renamed.host1.test/10.1.0.1")), {"new", "unmeasured"}),
        (a(RECURSOR), a(provider=2), {"fixed"}),
        (
            a(mailcheck=[NO_STARTTLS]),
            a(mailcheck=[], mailservers=[MailServer("mx.test", starttls=True)]),
            {"fixed"},
        ),
        (
            a(mailcheck=[NO_STARTTLS]),
            a(mailcheck=[], mailservers=[MailServer("mx.test", unreachable="timeout")]),
            {"unmeasured"},
        ),
        (site(finding("HSTS_ABSENT"), response_code=200), site(response_code=200), {"fixed"}),
        (site(finding("HSTS_ABSENT"), response_code=200), site(failure="timeout"), {"unmeasured"}),
        (
            site(finding("HSTS_ABSENT"), response_code=200),
            site(response_code=403, turned_away=True),
            {"unmeasured"},
        ),
        (a(RECURSOR), ignoring(0), {"unmeasured"}),
        (a(RECURSOR), ignoring(1), {"fixed"}),
        (a(UNSIGNED), ignoring(1), {"unmeasured"}),
        (ignoring(1, UNSIGNED), ignoring(1), {"fixed"}),
        (a(OVER_IPV6), a(skipped=[HostReason.NO_IPV6]), {"unmeasured"}),
        (a(RECURSOR), a(skipped=[HostReason.NO_IPV6.words]), {"fixed"}),
        (a(RECURSOR), a(*DEAD, status="unserved"), {"new", "unmeasured"}),
        (a(RECURSOR), a(skipped=["421"], mailservers=[MailServer("mx.test", unmeasured="421")]), {"fixed"}),
        (a(RECURSOR), a(skipped=[HostReason.NO_IPV6]), {"fixed"}),
        (
            a(mailcheck=[NO_STARTTLS]),
            a(mailcheck=[], mailservers=[MailServer("mx.test", unmeasured="421")]),
            {"unmeasured"},
        ),
    ],
)
async def test_what_became_of_a_problem(embedded, before, after, kinds):
    found = await compare(embedded, [before], [after])
    assert {kind for kind, count in found.domains.items() if count} == kinds


async def test_a_fault_that_another_now_explains_is_neither_fixed_nor_new(embedded):
    alone = finding("NS_ERROR", ns=ns(1))
    found = await compare(embedded, [a(alone, *lame(ns(1)))], [a(alone)])
    assert found.changes["new"] == []
    found = await compare(embedded, [a(alone)], [a(alone, *lame(ns(1)))])
    assert found.changes["fixed"] == []


async def test_servers_that_fail_together_are_one_change(embedded):
    runs = [await add_run(embedded, [each]) for each in (a(), a(*DEAD, status="unserved"))]
    [group] = (await diff(embedded, *runs)).changes["new"]
    [event] = (await history(embedded, CATALOGUE, "a.test", runs))[1].events
    assert group.title == event.title
    assert group.title.endswith(": ns1.host1.test, ns2.host1.test")


async def test_new_advice_is_a_notice(embedded):
    found = await compare(embedded, [a()], [a(UNSIGNED)])
    assert [(group.cause, group.level) for group in found.changes["new"]] == [("unsigned", "NOTICE")]


async def test_only_the_cases_whose_rules_changed_are_set_apart(embedded):
    before = [result("a.test", UNSIGNED), result("b.test", UNSIGNED), result("c.test")]
    after = [
        result("a.test", finding("DS07_NOT_SIGNED", "ERROR")),
        result("b.test", *lame(ns(1))),
        result("c.test", UNSIGNED),
    ]
    found = await compare(embedded, before, after, case_versions={**VERSIONS, "dnssec07": "2"})
    assert [group.domains for group in found.changes["rules"]] == [["a.test", "b.test", "c.test"]]
    assert [group.domains for group in found.changes["new"]] == [["b.test"]]


@pytest.mark.parametrize(("state", "kind"), [("finished", "left"), ("cancelled", "unmeasured")])
async def test_domains_in_one_run_only(store, state, kind):
    before = [result(name, RECURSOR) for name in ("a-b.test", "a.test", "z.test")]
    after = [result(name, RECURSOR) for name in ("a.test", "a_b.test")]
    found = await compare(store, before, after, state=state)
    listed = {name: groups[0].domains for name, groups in found.changes.items() if groups}
    assert listed == {"persisting": ["a.test"], "joined": ["a_b.test"], kind: ["a-b.test", "z.test"]}
    assert found.changes["new"] == []


async def test_history_looks_past_a_failed_run(store):
    runs = [await add_run(store, [each]) for each in (a(UNSIGNED), failed("a.test"), result("b.test"), a())]
    steps = await history(store, CATALOGUE, "a.test", runs)
    assert [(step.run, step.verdict.level, [event.kind for event in step.events]) for step in steps] == [
        (1, "WARNING", ["first-measured"]),
        (2, "UNMEASURED", ["unmeasured"]),
        (4, "OK", ["fixed"]),
    ]


async def test_history_calls_nothing_fixed_while_its_server_is_silent(store):
    runs = [await add_run(store, [each]) for each in (a(RECURSOR), ignoring(0), a(RECURSOR), a())]
    steps = await history(store, CATALOGUE, "a.test", runs)
    assert [step.events[0].kind for step in steps if step.run in (2, 4)] == ["unmeasured", "fixed"]


@pytest.mark.parametrize(
    ("first", "last", "kinds"),
    [
        ([RECURSOR], [RECURSOR], ["first-measured", "unmeasured", "unmeasured", "persisting"]),
        ([RECURSOR], [], ["first-measured", "unmeasured", "unmeasured", "fixed"]),
        ([], [RECURSOR], ["new"]),
    ],
)
async def test_history_looks_past_runs_that_could_not_tell(embedded, first, last, kinds):
    blind = [a(unmeasured={"no-ipv4": [RECURSOR.testcase]}) for _ in range(2)]
    runs = [await add_run(embedded, [each]) for each in (a(*first), *blind, a(*last))]
    steps = await history(embedded, CATALOGUE, "a.test", runs)
    assert [event.kind for step in steps for event in step.events] == kinds
