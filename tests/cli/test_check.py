import json

import pytest

from healthcheck.demo.dns import behaviours as b


@pytest.fixture
def check(healthcheck, tree):
    return lambda *arguments, status=0: healthcheck("check", *arguments, status=status, env=tree.env)


def test_verbose_adds_the_findings_to_the_causes(check, tree):
    tree.zone("a.test", ns=["ns1.a.test"])
    brief, verbose = (
        check("A.Test.", "--test", "delegation", *more, status=1).stdout for more in ([], ["-v"])
    )
    assert brief.startswith("a.test")
    assert "NOT_ENOUGH_NS_DEL" not in brief
    assert "NOT_ENOUGH_NS_DEL" in verbose


def test_json_keeps_the_level_asked_for(check, tree):
    tree.zone("a.test")
    result = json.loads(check("a.test", "--test", "basic01", "--level", "info", "--json").stdout)
    assert result["dnscheck"][-1] == {
        "level": "INFO",
        "testcase": "basic01",
        "tag": "B01_CHILD_FOUND",
        "args": {"domain": "a.test"},
    }


def test_silence_is_looked_at_again_at_once(check, tree):
    tree.zone("a.test")

    def in_first_look(_query):
        """Each look asks the parent once for the SOA."""
        parents = tree.servers_of("test")
        return all([(q.name, q.type) for q in one.queries].count(("a.test", "SOA")) < 2 for one in parents)

    for server in tree.servers_of("a.test"):
        server.behave(b.when(in_first_look, b.silent))
    shown = check("a.test", "--test", "basic02").stdout
    assert "Came and went between looks: " in shown


def test_an_error_that_is_not_shown_still_sets_the_status(check):
    assert (
        "Nothing found at CRITICAL"
        in check("no.test", "--collect", "dnscheck", "--level", "CRITICAL", status=1).stdout
    )


def test_a_case_that_does_not_apply_says_so(check, tree):
    tree.zone("a.test")
    assert "Not applicable: tls01" in check("a.test", "--test", "tls01").stdout


def test_a_name_that_is_no_zone(check, tree):
    tree.zone("a.test", "www A 127.0.0.1")
    assert "a name in the zone a.test" in check("www.a.test", "--collect", "dnscheck").stdout


def test_an_undelegated_test(check, tree):
    tree.zone("a.test", delegate=False)
    server = f"ns1.a.test/{tree.server('ns1.a.test').address}"
    assert (
        f"served by {server}" in check("a.test", "--ns", server, "--test", "basic", "--level", "INFO").stdout
    )


def test_without_a_root_server_it_exits_3(check, tree):
    for root in tree.servers_of("."):
        root.behave(b.silent)
    done = check("a.test", status=3)
    assert (done.stdout, "no root server answers" in done.stderr) == ("", True)


def test_a_domain_that_cannot_be_measured_exits_3(check, tree):
    tree.zone("a.test", ns={"ns1.a.test": "127.1.0.1"})
    done = check("a.test", "--test", "connectivity01", "--allow", "127.53.0.0/16", status=3)
    assert "outside the allowed networks" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a..test"], "empty label"),
        (["a.test", "--test", "basic99"], "basic99"),
        (["a.test", "--ns", "ns1.a.test/1.2.3"], "'1.2.3' is not an IP address"),
        (["a.test", "--ds", "1,2,3"], "--ds 1,2,3"),
        (["a.test", "--allow", "nowhere"], "net.allow"),
        (["a.test", "--hints", "missing"], "missing"),
        ([], "Name the domain"),
    ],
)
def test_bad_usage_names_the_cause(check, arguments, cause):
    assert cause in check(*arguments, status=2).stderr


def test_the_list_comes_from_the_registry(check):
    assert "ERROR    B01_NO_CHILD" in check("--list").stdout
    assert list(json.loads(check("--list", "--test", "basic", "--json").stdout)) == [
        "basic01",
        "basic02",
        "basic03",
    ]


def test_causes_refer_to_the_findings_that_a_level_leaves(check, tree):
    tree.zone("a.test", ns=["ns1.a.test"])

    def errors(*options):
        result = json.loads(check("a.test", "--collect", "dnscheck", "--json", *options, status=1).stdout)
        found = [
            (cause["id"], result["dnscheck"][at]) for cause in result["causes"] for at in cause["findings"]
        ]
        return [(cause, finding["tag"]) for cause, finding in found if finding["level"] == "ERROR"]

    assert errors("--level", "error") == errors() != []
