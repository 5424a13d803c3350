import csv
import io
import json
import os
import pty
import subprocess

import pytest
from selectolax.lexbor import LexborHTMLParser

from healthcheck.model.finding import Finding, Level
from healthcheck.model.web import Visit, WebInfo
from healthcheck.services.letters import file_name
from tests.report.support import add_run, failed, finding, lame, ns, result
from tests.support.cli import HEALTHCHECK

MARKUP = "<script>alert(1)</script>\x1b[2J\x9b"


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture
async def run(embedded, healthcheck):
    """The command line, on a store with two runs between which a server went lame."""
    labels = {"a.test": "=1+1", "b.test": "../Åby;@x", "c.test": "../Åby;@x"}
    await embedded.sets.add("zone", {domain: {"registrar": value} for domain, value in labels.items()})
    odd = Finding(Level.NOTICE, "odd01", "ODD", {"text": MARKUP})
    site = WebInfo(http=Visit("http://a.test/", "192.0.2.1", 200, MARKUP))
    for trouble in [], lame(ns(2)):
        results = [
            result("a.test", odd, webinfo=site),
            result("b.test", *trouble, provider=2),
            result("c.test", finding("EXTRA_NAME_PARENT"), *trouble, provider=2),
            failed("d.test"),
        ]
        await add_run(embedded, results, case_versions={})
    return lambda *words, **more: healthcheck(*words, "--store", embedded.path, **more)


async def test_export_filters(run):
    def domains(*options):
        return [json.loads(line)["domain"][0] for line in run("export", 2, *options).stdout.splitlines()]

    assert domains() == ["a", "b", "c", "d"]
    assert domains("--level", "warning") == ["b", "c"]
    assert domains("--tag", "odd", "--tag", "extra_name_parent") == ["a", "c"]
    assert domains("--server", "NS1.host2.test.", "--level", "ERROR") == ["c"]
    assert domains("--server", "192.0.2.1", "--label", "registrar==1+1") == ["a"]
    assert "its labels are: registrar" in run("export", 2, "--label", "sector=x", status=2).stderr


async def test_a_table_has_every_domain_and_no_formula(run):
    table = rows(run("export", "latest", "--format", "csv"))
    assert [row["domain"][0] for row in table] == list("abbbccccd")
    assert [row["registrar"] for row in table[:2]] == ["'=1+1", "../Åby;'@x"]
    assert (table[-1]["worst_level"], table[-1]["message"]) == ("UNMEASURED", "it timed out")
    by_label = rows(run("report", 2, "--by", "registrar", "--format", "csv"))
    assert {row["group"] for row in by_label} == {"", "'=1+1", "../Åby;'@x", "(none)"}


@pytest.mark.parametrize("command", ["report 2 --by registrar", "fixes 2", "export 2 --tag ODD", "diff 1 2"])
async def test_a_page_stands_alone_and_markup_stays_text(run, command):
    page = LexborHTMLParser(run(*command.split(), "--format", "html").stdout)
    assert not page.css("script, link, [src], [style], a:not([href^='#'])")
    assert ("lame): ns1.host2.test" if "diff" in command else "<script>alert(1)") in page.body.text()


@pytest.mark.parametrize("command", ["report 2", "fixes 2", "export 2"])
async def test_no_control_code_of_a_server_reaches_a_terminal(run, embedded, command):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*HEALTHCHECK, *command.split(), "--store", embedded.path], stdout=theirs):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", 0) as terminal, pytest.raises(OSError, match="Input/output"):
            while True:
                shown += terminal.read(4096)
    assert b"alert(1)" in shown
    assert b"\x1b[2J" not in shown
    assert "\x9b" not in shown.decode()


async def test_fix_lists_by_operator_and_label(run):
    mine = json.loads(run("fixes", 2, "--operator", "ns1.host2.test", "--format", "json").stdout)
    assert [(fix["first_seen"], fix["domains"]) for fix in mine["fixes"]] == [(2, ["b.test", "c.test"])]
    assert [
        row["domain"] for row in rows(run("fixes", 2, "--label", "registrar==1+1", "--format", "csv"))
    ] == ["a.test"]


async def test_a_file_for_each_recipient(run, tmp_path):
    run("fixes", 2, "--write", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["host1.test.txt", "host2.test.txt", "test.txt"]
    letter = (tmp_path / "out" / "host2.test.txt").read_text()
    assert letter.startswith("Subject: 1 problem in 2 domains at host2.test")
    assert "dig @10.2.0.1 b.test SOA" in letter
    assert "not empty" in run("fixes", 2, "--write", tmp_path / "out", status=2).stderr

    run("fixes", 2, "--write", tmp_path / "by", "--by", "registrar")
    letters = [path.read_text() for path in sorted((tmp_path / "by").iterdir())]
    assert [("a.test" in text, "b.test" in text) for text in letters] == [(True, False), (False, True)]


def test_file_names_are_harmless_and_distinct():
    names = [file_name(name, "txt") for name in ("a/b", "a-b", "A-b", "..", "", "-rf", "::1", "x" * 300)]
    assert len({name.lower() for name in names}) == len(names)
    assert all("/" not in name and name[0] not in ".-" and len(name) < 130 for name in names)


async def test_diff_as_an_alarm_and_history(run):
    shown = run("diff", "previous", "latest", "--fail-on", "warning", status=1).stdout
    assert "lame): ns1.host2.test (2 domains, WARNING)" in shown
    assert "a.test" not in shown
    listed = rows(run("diff", 1, 2, "--fail-on", "ERROR", "--all", "--format", "csv"))
    assert {row["domain"] for row in listed if row["change"] == "persisting"} == {"a.test", "c.test"}
    steps = json.loads(run("history", "B.test.", "--format", "json").stdout)["runs"]
    assert [step["verdict"]["level"] for step in steps] == ["OK", "WARNING"]
    assert "no run has a result" in run("history", "z.test", status=2).stderr


async def test_an_unfinished_run_says_so_first(embedded, healthcheck):
    await add_run(embedded, [result("a.test")], state="running", total=9)
    lines = healthcheck("report", 1, "--store", embedded.path).stdout.splitlines()
    assert lines[1] == "Run 1 is unfinished: 1 of 9 domains have a result."


async def test_a_run_of_the_perl_healthcheck(store, store_env, healthcheck):
    def perl(domain, *levels):
        log = [
            {"level": level, "tag": "SOA:RETRY_SMALL", "args": [domain, 10]} for level in ("INFO", *levels)
        ]
        place = {"type": "nameserver", "name": "ns.a.se", "address": "192.0.2.1", "asn": ["64500"]}
        return {"domain": domain, "testrun": 1, "dnscheck": log, "geoip": [place], "dkim": {"adsp": None}}

    documents = [perl("a.se", "ERROR", "NOTICE"), perl("b.se", "WARNING"), perl("c.se")]
    await store.database("").put({f"1-{each['domain']}": json.dumps(each).encode() for each in documents})
    await store.database("testrun").put({"1": b'{"testrun": 1, "queued_at": 1339678214, "domainset": "old"}'})

    exported = healthcheck("export", 1, env=store_env).stdout
    assert [json.loads(line) for line in exported.splitlines()] == documents
    figures = json.loads(healthcheck("report", 1, "--format", "json", env=store_env).stdout)["figures"]
    found = {row["value"]: row["count"] for row in figures["worst-level"]["rows"] if row["count"]}
    assert found == {"ERROR": 1, "WARNING": 1, "OK": 1}
    assert figures["open-recursion"]["unmeasured"] == figures["spf"]["unmeasured"] == 3
    assert "SOA:RETRY_SMALL" in healthcheck("fixes", 1, env=store_env).stdout
