"""A careless user gets the cause and the right status, with no traceback, no secret and no loss."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
import redis

from tests.support.cli import HEALTHCHECK

URL = "http://admin:hunter2@127.0.0.1:1"


@pytest.fixture
def start(tmp_path, tree):
    """Start a command on the tree and the default store, with pipes unless told otherwise."""
    processes = []

    def start(*arguments, **options):
        env = {**os.environ, **tree.env, "XDG_DATA_HOME": str(tmp_path)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        processes.append(subprocess.Popen([*HEALTHCHECK, *arguments], env=env, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["check", "a.test", "--rate", "inf"], 2, "setting net.rate"),
        (["check", "a.test", "--timeout", "inf"], 2, "setting dns.timeout"),
        (["check", "a.test", "--collect", "dns"], 2, "the collectors are dnscheck, mail"),
        (["check", "a.test", "--store", URL], 3, "cannot read the opt-outs"),
        (["--store", URL, "set", "list"], 2, "Options follow the command"),
        (["set", "list", URL], 2, "extra argument (http://127.0.0.1:1)"),
        (["set", "list", "--config", URL], 2, "cannot read the settings in http://127.0.0.1:1"),
        (["set", "list", "--store", "127.0.0.1:15984"], 2, "starts with http://"),
        (["set", "list", "--store", "results/"], 2, "not a folder"),
        (["set", "list", "--store", "http://admin:hunter2\udcff@127.0.0.1:1"], 2, "not UTF-8"),
        (["set", "list", "--store", "http://admin:hunter2@a..test"], 3, "cannot reach CouchDB"),
        (["set", "add", " ", "a.test"], 2, "a set's name"),
        (["status", "--redis", "redis://:hunter2@127.0.0.1:1/zonestat"], 2, "redis.url is written like"),
        (["scan", "a.test", "--redis", "redis://:hunter2@127.0.0.1:1"], 3, "cannot use Redis"),
    ],
)
def test_the_cause_is_named(healthcheck, tmp_path, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(tmp_path)
    said = healthcheck(*arguments, status=status).stderr
    assert cause in said and "hunter2" not in said and "Traceback" not in said


@pytest.mark.parametrize("command", ["run show 7", "scan --resume 7", "set show 7", "enqueue 7"])
def test_a_mistyped_store_is_not_made(healthcheck, tmp_path, command):
    said = healthcheck(*command.split(), "--store", tmp_path / "typo/s.db", status=2).stderr
    assert f"there is no store at {tmp_path}/typo/s.db" in said
    assert not (tmp_path / "typo").exists()


def test_a_url_scanned_by_mistake_leaves_no_password(healthcheck, tree):
    done = healthcheck("scan", "http://admin:hunter2@a.test", "--collect", "dnscheck", env=tree.env)
    assert "hunter2" not in done.stdout + done.stderr + healthcheck("run", "list", "--json").stdout


def test_a_closed_pipe_is_not_taken_for_a_verdict(start, closed_pipe):
    process = start("check", "--list", stdout=closed_pipe)
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_a_full_disk_under_the_output(start):
    with open("/dev/full", "w") as full:
        process = start("check", "--list", stdout=full)
    assert (process.stderr.read(), process.wait()) == (
        "healthcheck: input or output: No space left on device\n",
        3,
    )


def test_a_scan_goes_on_when_nobody_reads_its_progress(start, closed_pipe):
    process = start("scan", "a.test", "--collect", "dnscheck", stderr=closed_pipe)
    assert "Run 1 of set a.test" in process.stdout.read()
    assert process.wait() == 0


def test_ctrl_c_is_not_taken_for_a_verdict(start, healthcheck):
    healthcheck("set", "add", "s", "a.test")
    process = start("enqueue", "s", "--wait")
    while not process.stderr.readline().startswith("Waiting"):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read(), process.wait()) == ("\nInterrupted.\n", 130)


def test_a_question_without_a_yes_changes_nothing(healthcheck):
    healthcheck("set", "add", "s", "a.test")
    assert "--yes" in healthcheck("set", "delete", "s", status=2).stderr
    assert healthcheck("set", "show", "s", "--redis", "redis://127.0.0.1:1").stdout == "a.test\n"


def test_a_scan_that_fills_the_disk_stops_and_can_be_resumed(start, healthcheck, tree):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    domains = [f"d{number}.test" for number in range(400)]
    process = start("scan", *domains, "--collect", "dnscheck", preexec_fn=small_disk)
    said = process.stderr.read()
    assert process.wait() == 3
    assert "cannot use the store" in said and said.endswith("Go on with: healthcheck scan --resume 1\n")
    assert "cannot change" in healthcheck("scan", "--resume", "1", "--collect", "mail", status=2).stderr
    healthcheck("scan", "--resume", "1", env=tree.env)
    assert len(healthcheck("export", "1").stdout.splitlines()) == len(domains)


def test_half_a_copy_is_refused_until_it_is_done_again(healthcheck, tmp_path):
    target = tmp_path / "copy.db"
    healthcheck("set", "add", "s", "a.test")
    healthcheck("set", "list", "--store", target)
    with closing(sqlite3.connect(target, isolation_level=None)) as file:
        file.execute('CREATE TABLE "zonestat-dset" (id TEXT PRIMARY KEY, body TEXT CHECK (false))')
        healthcheck("store", "copy", target, status=3)
        file.execute('DROP TABLE "zonestat-dset"')
    assert "is unfinished" in healthcheck("set", "list", "--store", target, status=2).stderr
    healthcheck("store", "copy", target)
    assert healthcheck("set", "show", "s", "--store", target).stdout == "a.test\n"


def test_a_daemon_with_a_wrong_password_gives_up(start, couchdb, redis_server):
    for option, url in (
        ("--store", f"http://nobody:hunter2@127.0.0.1:{couchdb.port}"),
        ("--redis", f"redis://nobody:hunter2@127.0.0.1:{redis_server.port}"),
    ):
        process = start("daemon", option, url)
        said = process.communicate(timeout=60)[1]
        assert process.returncode == 3 and "password" in said and "hunter2" not in said


def test_a_scan_with_redis_draws_on_the_fleets_quota(healthcheck, tree, own_redis):
    arguments = "a.test", "--collect", "dnscheck", "--rate", "200", "--redis", own_redis.url
    healthcheck("scan", *arguments, env=tree.env)
    with redis.Redis.from_url(own_redis.url) as client:
        assert client.info("commandstats")["cmdstat_evalsha"]["calls"]


def test_check_takes_a_url_and_obeys_optouts(healthcheck, tree):
    tree.zone("a.test")
    healthcheck("optout", "add", "a.test", "--reason", "they asked")
    done = healthcheck("check", "https://A.test/page", "--json", status=3, env=tree.env)
    assert json.loads(done.stdout)["excluded"] == "no-contact"
    assert not tree.server("ns1.a.test").queries
