import json
import os
import shlex
import shutil
import subprocess
from typing import NamedTuple

import pytest

from healthcheck.demo.scenario import HEALTHY
from tests.followup.conftest import Letter
from tests.report.support import CATALOGUE
from tests.support.cli import HEALTHCHECK

QUICKDNS_CUSTOMERS = {
    f"{name}.example" for name in ("ferry", "hotel", "newspaper", "pharmacy", "xn--thtre-4qa2c", "zoo")
}


class Demo(NamedTuple):
    home: object
    output: subprocess.CompletedProcess
    runs: dict

    def having(self, run, tag):
        return {domain for domain, result in self.runs[run].items() if tag in tags_of(result)}


def tags_of(result):
    return {f["tag"] for section in ("dnscheck", "mailcheck", "webcheck") for f in result.get(section, ())}


def run(*words, **env):
    done = subprocess.run([*HEALTHCHECK, *words], capture_output=True, text=True, env={**os.environ, **env})
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Run under settings that would spoil it, if it read them."""
    home = tmp_path_factory.mktemp("my data")
    output = run(
        "demo",
        XDG_DATA_HOME=str(home),
        HEALTHCHECK_CONFIG=str(home / "missing.yaml"),
        HEALTHCHECK_STORE__URL=str(home / "mine.sqlite"),
        HEALTHCHECK_NET__ALLOW="127.0.0.1/32",
        HEALTHCHECK_CRAWL__COLLECT="geoip",
    )
    store = str(home / "healthcheck" / "demo.sqlite")
    exports = {n: run("export", str(n), "--format", "jsonl", "--store", store).stdout for n in (1, 2, 3)}
    runs = {n: {r["domain"]: r for r in map(json.loads, lines.splitlines())} for n, lines in exports.items()}
    return Demo(home, output, runs)


def test_it_keeps_apart_from_the_users_runs(demo):
    assert [path.name for path in demo.home.rglob("*.sqlite")] == ["demo.sqlite"]


def test_it_prints_a_summary_and_no_complaint(demo):
    assert "Problems by cause" in demo.output.stdout
    assert demo.output.stdout.count(CATALOGUE.kind("lame-server").title) == 1
    lines = filter(None, demo.output.stderr.splitlines())
    assert [line for line in lines if not line.startswith(("Run ", "Week ", "The runs", "  health"))] == []


def test_healthy_domains_are_healthy_and_fully_measured(demo):
    for results in demo.runs.values():
        for result in map(results.get, HEALTHY):
            assert (tags_of(result), result.get("unmeasured")) == (set(), None)
            assert {"dns", "dkim", "mailservers", "webinfo", "sslscan_web", "geoip"} <= result.keys()
    assert demo.runs[3]["bank.example"]["mailservers"][0]["dane"] == "match"
    assert demo.runs[3]["bank.example"]["dkim"]["mta_sts"]["status"] == "valid"


def test_problems_are_new_fixed_and_persisting(demo):
    assert [demo.having(n, "IS_NOT_AUTHORITATIVE") for n in (2, 3)] == [set(), QUICKDNS_CUSTOMERS]
    assert [demo.having(n, "RRSIG_EXPIRED") for n in (1, 2)] == [{"airline.example"}, set()]
    assert [len(demo.having(n, "IS_A_RECURSOR")) for n in (2, 3)] == [4, 0]
    assert [len(demo.having(n, "AXFR_AVAILABLE")) for n in (1, 2, 3)] == [4, 4, 4]


def test_the_commands_that_it_offers_work(demo):
    offered = [shlex.split(line)[1:] for line in demo.output.stderr.splitlines() if line.startswith("  ")]
    shown = {words[0]: run(*words).stdout for words in offered if words[0] != "serve"}
    assert "ns2.quickdns.example" in shown["fixes"]
    assert "ns2.quickdns.example" in shown["diff"]
    assert "Birch Domains" in shown["report"]
    assert shown["fixes"].split("\n1. ")[1].startswith(CATALOGUE.kind("takeover-risk").title)
    assert {"notified", "waived", "fixed", "open", "returned"} <= set(shown["followup"].split())


def test_its_letters_tell_of_four_weeks(demo):
    weeks = {folder.name: [Letter(path) for path in folder.iterdir()] for folder in demo.home.rglob("week-*")}

    def story(domain, cause):
        notes = {
            week: each.notes.get((domain, cause))
            for week in weeks
            for each in weeks[week]
            if (domain, cause) in each.notes
        }
        return [notes.get(f"week-{number}") for number in (2, 3, 4)]

    assert (
        story("hotel.example", "lame-server") == story("airline.example", "expired-signatures") == [None] * 3
    )
    assert story("foundry.example", "takeover-risk") == ["", "reminder", "reminder"]
    assert story("foundry.example", "open-recursion") == ["", None, "returned"]
    assert story("brewery.example", "invalid-spf") == [None, "", "reminder"]
    assert not any("web site of quarry.example" in letter.text for letter in weeks["week-4"])
    assert any("web site of quarry.example" in letter.text for letter in weeks["week-3"])
    assert all("Thank you" in letter.text for letter in weeks["week-3"])


def test_a_given_store_keeps_what_it_had(healthcheck, tmp_path):
    store = ["--store", tmp_path / "mine.sqlite"]
    healthcheck("set", "add", "demo", "mine.example", *store)
    healthcheck("demo", "--collect", "mail", *store)
    assert healthcheck("set", "show", "demo", *store).stdout == "mine.example\n"
    results = [
        json.loads(line) for line in healthcheck("export", 3, "--format", "jsonl", *store).stdout.splitlines()
    ]
    assert any("dkim" in result for result in results)
    assert not any("dnscheck" in result for result in results)


def test_it_says_so_if_loopback_is_down():
    alone = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    done = subprocess.run([*alone, *HEALTHCHECK, "demo"], capture_output=True, text=True)
    assert (done.returncode, "needs the loopback interface" in done.stderr) == (3, True)
