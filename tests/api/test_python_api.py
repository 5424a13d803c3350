import asyncio
import gc
import logging
import os
import re
import resource
import signal
import subprocess
import sys
import threading

import pytest

import healthcheck
from healthcheck import BadInput, Unavailable
from healthcheck.config.store import Store as StoreSettings
from healthcheck.demo.dns import behaviours as b
from healthcheck.model.result import Result
from healthcheck.services import optouts
from healthcheck.services.process import garbage_collected_seldom
from healthcheck.store import open_store
from tests.project.generated import PROJECT
from tests.support import released


@pytest.fixture(autouse=True)
def environment(tree, tmp_path, monkeypatch):
    own = {"XDG_DATA_HOME": str(tmp_path), "HEALTHCHECK_CRAWL__SECOND_LOOK": "0"}
    for name, value in (tree.env | own | {"HEALTHCHECK_CRAWL__COLLECT": "dnscheck"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    tree.zone("a.test")


def test_the_manuals_examples_run(tree, capsys):
    for zone in "se", "nu", "example.se", "example.nu":
        tree.zone(zone)
    tree.server("ns2.example.se").behave(b.rcode("REFUSED"))
    examples = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(examples), {})
    printed = capsys.readouterr().out
    assert "Ask example.se: " in printed
    assert re.search(r"Run 1 is finished\n\[.*\('example.se', \d+\).*\]\n", printed)
    assert printed.endswith("['example.se', 'example.nu']\n")


def test_all_that_is_exported_exists():
    assert healthcheck.check.__name__ == "check"
    assert all(hasattr(healthcheck, name) for name in healthcheck.__all__)


def test_importing_loads_nothing_more():
    code = "import sys; before = set(sys.modules); import healthcheck; print(set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'healthcheck'}\n"


def test_an_argument_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "own.yaml").write_text("dns: {timeout: 9, tries: 7}\nnet: {rate: 5}")
    monkeypatch.setenv("HEALTHCHECK_CONFIG", "own.yaml")
    recorded = healthcheck.scan(["a.test"], rate=900).settings
    assert (recorded["net"]["rate"], recorded["dns"]["timeout"], recorded["dns"]["tries"]) == (900, 1, 7)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: healthcheck.check("a..test"), BadInput, "label"),
        (lambda: healthcheck.check("a.test", ds="1,2"), BadInput, "^ds 1,2: expected"),
        (lambda: healthcheck.check("a.test", timout=1), TypeError, "timout"),
        (lambda: healthcheck.check("a.test", settings={"dns.trys": 1}), BadInput, "dns.tries"),
        (lambda: healthcheck.scan("a.test"), BadInput, "as a list"),
        (lambda: healthcheck.scan([]), BadInput, "at least one"),
        (lambda: healthcheck.scan(["a.test", "-"]), BadInput, "'-' is no domain"),
        (lambda: healthcheck.scan(PROJECT / "a.test"), BadInput, "no file"),
        (lambda: healthcheck.runs(store="mistyped.sqlite"), BadInput, "no store at"),
    ],
)
def test_mistakes_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


async def test_what_is_opted_out_is_not_asked_and_does_not_pass_for_healthy(tree):
    async with open_store(StoreSettings()) as store:
        await store.optouts.add(optouts.parse("a.test", "asked", "no-contact", None))
    with pytest.raises(Unavailable, match="not measured: opted out"):
        healthcheck.check("a.test")  # blocking, within a running loop
    assert not [query for query in tree.queries if query.name == "a.test"]


async def test_checks_at_once_each_get_their_own_verdict(tree):
    tree.zone("b.test", ns=["ns1.b.test"])
    names = ["a.test", "b.test"] * 10
    results = await asyncio.gather(*(healthcheck.check_async(name, tests="delegation01") for name in names))
    assert [(one.domain, one.worst_level() == "ERROR") for one in results] == [
        (name, name == "b.test") for name in names
    ]


async def test_a_file_is_scanned_and_its_rejected_rows_are_logged(tmp_path, caplog):
    (tmp_path / "list.csv").write_text("domain,registrar\na.test,One\nnot a name,Two\n")
    first = await healthcheck.scan_async(tmp_path / "list.csv")
    second = await healthcheck.scan_async(set=first.domainset)
    assert "not a name" in caplog.text
    assert await healthcheck.runs_async(set=first.domainset) == [first, second]
    assert [(one.domain, one.testrun) async for one in healthcheck.results_async()] == [("a.test", 2)]


def process_state():
    loggers = logging.getLogger(), logging.getLogger("healthcheck")
    return (
        (gc.get_threshold(), gc.get_freeze_count(), resource.getrlimit(resource.RLIMIT_NOFILE)),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        [(logger.level, list(logger.handlers)) for logger in loggers],
        [thread for thread in threading.enumerate() if thread.name.startswith("healthcheck")],
    )


def test_an_interrupted_scan_is_resumed_and_the_process_is_left_as_it_was(tree, capfd):
    interrupted = threading.Event()

    def interrupt(_query, _reply):
        if not interrupted.is_set():
            interrupted.set()
            os.kill(os.getpid(), signal.SIGINT)

    tree.server("ns1.a.test").behave(interrupt)
    before = process_state()
    with pytest.raises(KeyboardInterrupt):
        healthcheck.scan(["a.test"])
    assert [run.state for run in healthcheck.runs()] == ["running"]
    tree.server("ns1.a.test").behave()
    assert healthcheck.resume().state == "finished"
    assert [result.impact.dns for result in healthcheck.results(1)] == ["working"]
    assert process_state() == before
    assert capfd.readouterr() == ("", "")


def test_overlapping_jobs_leave_the_collector_as_it_was():
    before, first, second = gc.get_threshold(), garbage_collected_seldom(), garbage_collected_seldom()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert gc.get_threshold() != before
    assert gc.get_threshold() == before


async def test_results_are_read_across_pages():
    names = [f"d{number:04}.test" for number in range(2500)]
    run = await healthcheck.scan_async(["a.test"])
    async with open_store(StoreSettings()) as store:
        await store.results.save([Result(name, run.testrun, 0, 0) for name in names])
    assert [result.domain for result in healthcheck.results(run)] == ["a.test", *names]


async def test_results_of_the_first_release_have_causes(tmp_path):
    await released.install(StoreSettings(url=str(tmp_path / "old.sqlite")))
    results = list(healthcheck.results(3, store=tmp_path / "old.sqlite"))
    assert any(result.causes for result in results)
    assert all(bool(result.causes) for result in results if result.worst_level() == "ERROR")
