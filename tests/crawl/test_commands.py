import json
import re
import shlex
import signal

import pytest

from healthcheck.model.optout import OptOut
from healthcheck.store.maintenance import lifecycle
from tests.crawl.support import REAL, ends_whole, exit_status, names, queue, results_of, until
from tests.support.services import free_port

DNS_ONLY = "--collect", "dnscheck"
SCHEMES = {"store": "http", "redis": "redis"}


async def test_scan_stores_a_result_for_each_domain_and_prints_a_summary(
    embedded, healthcheck, tree, tmp_path
):
    tree.zone("a.test")
    env, file = tree.env | embedded.env, tmp_path / "list.txt"
    file.write_text("a.test\nmissing.test\n")
    done = healthcheck("scan", file, *DNS_ONLY, env=env)
    results = await ends_whole(embedded.store, 1, ["a.test", "missing.test"])
    assert [result.dns.status for result in results.values()] == ["served", "undelegated"]
    assert "ERROR" in done.stdout.upper() and "--resume 1" in done.stderr

    file.write_text("a.test\n")
    healthcheck("scan", file, *DNS_ONLY, env=env)
    await ends_whole(embedded.store, 2, ["a.test"])
    (name,) = {run.domainset for run in await embedded.store.runs.all()}

    file.write_text("# emptied by mistake\n")
    healthcheck("scan", file, *DNS_ONLY, env=env, status=2)
    assert await embedded.store.sets.size(name) == 1


async def test_an_optouts_reason_stays_out_of_results(site, healthcheck, tree):
    tree.zone("a.test", "@ A 127.80.0.1")
    for target, level in ("a.test", "dns-only"), ("b.test", "no-contact"):
        await site.store.optouts.add(OptOut("domain", target, level, "Ann's complaint", 1))
    healthcheck("scan", "a.test", "b.test", env=tree.env | site.env)
    results = await ends_whole(site.store, 1, ["a.test", "b.test"])
    assert [result.excluded for result in results.values()] == ["dns-only", "no-contact"]
    assert "Ann" not in repr(results)


async def test_scan_makes_no_run_if_no_root_answers(embedded, healthcheck, tree):
    for server in tree.servers_of("."):
        server.listen(udp=False, tcp=False)
    done = healthcheck("scan", "a.test", *DNS_ONLY, env=tree.env | embedded.env, status=3)
    assert "root" in done.stderr
    assert await embedded.store.runs.all() == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_scan_goes_on_as_its_message_says(embedded, how):
    domains = [*names("a", 30), *names("held", 5)]
    scan = embedded.start("scan", *domains, "--collect", "mail", "--rate", 7)

    async def only_the_held_are_left():
        return await embedded.store.results.count(1) == 30 and await embedded.store.queue.counts() == {
            (5, 1): 5
        }

    await until(only_the_held_are_left)
    if how == signal.SIGINT:
        rival = embedded.start("scan", "--resume", "latest")
        assert await exit_status(rival) == 2
        assert f"already being scanned, by process {scan.pid}" in rival.log()
    scan.send_signal(how)
    assert await exit_status(scan) == (130 if how == signal.SIGINT else -9)

    embedded.gatherer.gate.touch()
    del embedded.values["store.url"]
    resumed = embedded.start(*shlex.split(re.findall("o on with: healthcheck (.*)", scan.log())[-1]))
    assert await exit_status(resumed) == 0
    results = await ends_whole(embedded.store, 1, domains)
    assert results["held00000.test"].skipped == ["mail"]
    assert len(embedded.gatherer.tried()) == 40


async def test_a_resumed_scan_has_the_network_settings_that_it_began_with(embedded, healthcheck, tree):
    tree.zone("a.test")
    await queue(embedded.store, ["a.test"], settings=tree.settings({"crawl.collect": ["dnscheck"]}))
    healthcheck("scan", "--resume", 1, env=embedded.env)
    assert (await results_of(embedded.store, 1))["a.test"].dns.status == "served"


async def test_scan_refuses_what_it_cannot_resume(embedded, healthcheck):
    await lifecycle.cancel(embedded.store, await queue(embedded.store, ["a.test"]))
    assert "is cancelled" in healthcheck("scan", "--resume", 1, env=embedded.env, status=2).stderr
    assert "Give either" in healthcheck("scan", status=2).stderr


async def test_enqueue_waits_for_the_daemon_and_status_shows_the_way(site, healthcheck):
    await site.store.sets.add("mine", {domain: {} for domain in names("held", 3)})
    enqueue = site.start("enqueue", "mine", "--priority", 2, "--collect", "web", "--wait", program=REAL)
    await until(lambda: "mine: 3 queued" in enqueue.log())
    shown = healthcheck("status", env=site.env).stdout
    assert "3 at priority 2" in shown and "No workers" in shown
    assert re.search(r"1 +mine +running +0 +3 +0 +0 +0.0 +unknown", shown)

    site.start("daemon")
    (worker,) = await site.workers(1, busy=True)
    assert re.search(rf"{worker.name} .* dispatcher", healthcheck("status", env=site.env).stdout)
    assert enqueue.poll() is None
    site.gatherer.gate.touch()
    assert await exit_status(enqueue) == 0
    assert (await results_of(site.store, 1))["held00000.test"].skipped == ["web"]
    status = json.loads(healthcheck("status", "--json", env=site.env).stdout)
    assert (status["queue"], status["runs"]) == ({}, [])


def test_enqueue_names_a_missing_set(healthcheck):
    assert "there is no set 'nothing'" in healthcheck("enqueue", "nothing", status=2).stderr


async def test_doctor_passes_a_fit_host_and_says_where_to_get_geoip(fleet, healthcheck, tree):
    shown = healthcheck("doctor", env=tree.env | fleet.env).stdout
    for subject in "IPv4 UDP", "IPv4 TCP", "Redis", "Clock skew":
        assert re.search(f"^ok +{subject} ", shown, re.MULTILINE)
    assert re.search("^(ok +Store |warning +Store .* garbles )", shown, re.MULTILINE)  # as its build may
    assert "dbip-city-lite" in shown
    assert "admin:" not in shown


def test_doctor_names_every_problem(healthcheck, tree):
    for server in tree.servers_of("."):
        server.listen(udp=False, tcp=False)
    services = [f"--{name}={scheme}://u:hunter2@127.0.0.1:{free_port()}" for name, scheme in SCHEMES.items()]
    done = healthcheck("doctor", *services, env=tree.env | {"HEALTHCHECK_GEOIP__FILE": "nowhere"}, status=3)
    for subject in "IPv4 UDP", "Store", "Redis", "geoip.file":
        assert re.search(f"^problem +{subject} ", done.stdout, re.MULTILINE)
    assert "hunter2" not in done.stdout + done.stderr
