"""What a fleet costs beside an embedded scan, how fast it enqueues, and how soon it replaces a dead host.

python -m benchmarks.fleet [cost] [enqueue] [takeover] [commands]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from benchmarks import lab
from benchmarks.made_up import add_opt_outs, in_another_process
from benchmarks.timing import HEALTHCHECK, Timing, compile_package, cpu_of, print_table, timed
from tests.crawl.support import children_of, kill_host
from tests.support.services import CouchDB, Redis

ROUNDS, FEW, OPT_OUTS = 2, 10, 10_000
NEVER_REACHED = 1_000_000  # a rate at which every query passes the limiter, and none is held back


class Fleet:
    def __init__(self, zones, folder, couchdb, redis):
        self.folder, self.couchdb, self.redis = Path(folder), couchdb, redis
        self.domains = zones / "domains.txt"
        self.embedded = lab.settings(zones) | {"HEALTHCHECK_DAEMON__PORT": "null", "XDG_DATA_HOME": folder}
        self.env = self.embedded | {
            "HEALTHCHECK_STORE__URL": couchdb.url,
            "HEALTHCHECK_REDIS__URL": redis.url,
        }

    def run(self, *arguments):
        return timed(*HEALTHCHECK, *arguments, env=self.env)

    def status(self):
        return json.loads(self.run("status", "--json").output)

    @contextmanager
    def daemon(self, rate):
        command = [*HEALTHCHECK, "daemon", "--rate", str(rate)]
        with subprocess.Popen(command, env=os.environ | self.env, stderr=subprocess.DEVNULL) as daemon:
            try:
                wait_for(lambda: children_of(daemon))
                wait_for(lambda: any(w["name"].endswith(f":{worker_of(daemon).pid}") for w in self.workers()))
                yield daemon
            finally:
                daemon.terminate()

    def workers(self):
        return self.status()["workers"]


def worker_of(daemon):
    return SimpleNamespace(pid=children_of(daemon)[0])


def wait_for(condition, seconds=300):
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > seconds:
            sys.exit(f"gave up after {seconds} seconds")
        time.sleep(0.2)
    return time.monotonic() - began


def cost(fleet):
    """Start-up counts for the scan and for the worker. The servers' figures include the enqueue."""
    size = len(fleet.domains.read_text().split())
    fleet.run("set", "add", "lab", fleet.domains)
    rows = []
    for rate in 0, NEVER_REACHED:
        rounds = [cpu_seconds(fleet, rate) for _ in range(ROUNDS)]
        scan, worker, couchdb, redis = (1000 * min(column) / size for column in zip(*rounds, strict=True))
        feeds = worker / couchdb, worker / redis
        rows.append(["on" if rate else "off", scan, worker, worker / scan, couchdb, f"{redis:.3f}", *feeds])
    print(f"CPU ms a domain, the least of {ROUNDS} rounds of {size:,}; workers that a server's core feeds\n")
    headings = "Rate limiter", "Scan", "Worker", "Ratio", "CouchDB", "Redis", "CouchDB feeds", "Redis feeds"
    print_table(headings, rows)


def cpu_seconds(fleet, rate):
    store = Path(tempfile.mkdtemp(dir=fleet.folder), "scan.sqlite")
    scan = timed(*HEALTHCHECK, "scan", fleet.domains, "--store", store, "--rate", rate, env=fleet.embedded)
    with fleet.daemon(rate) as daemon:
        couchdb, redis = cpu_of(fleet.couchdb), cpu_of(fleet.redis)
        fleet.run("enqueue", "lab", "--wait")
        return (
            scan.cpu,
            cpu_of(worker_of(daemon)),
            cpu_of(fleet.couchdb) - couchdb,
            cpu_of(fleet.redis) - redis,
        )


def enqueue(fleet):
    """With a daemon at work, at the default rate."""
    rows = []
    for size in 10_000, 100_000:
        file = fleet.folder / "list.txt"
        file.write_text("".join(f"n{n}.test\n" for n in range(size)))
        fleet.run("set", "add", f"n{size}", file)
        with fleet.daemon(200), ThreadPoolExecutor() as threads:
            queueing = threads.submit(fleet.run, "enqueue", f"n{size}")
            first = wait_for(lambda: any(run["done"] for run in fleet.status()["runs"]))
            rows.append([size, *queueing.result().cells, first])
            fleet.run("run", "cancel", "latest")
    print_table(["Enqueue", *Timing.HEADINGS, "First result seen, s"], rows)


def takeover(fleet):
    """On the default lease. The host that dies has the dispatcher, which is the slower case."""
    fleet.run("set", "add", "lab", fleet.domains)
    with fleet.daemon(200) as dying, fleet.daemon(200):
        fleet.run("enqueue", "lab")
        wait_for(lambda: all(worker["in_flight"] for worker in fleet.workers()))
        kill_host(dying)
        seconds = wait_for(lambda: "6" in fleet.status()["queue"])
        print(f"A dead host's domains were requeued after {seconds:.0f} s")
        fleet.run("run", "cancel", "latest")


def commands(fleet):
    """Those that need a network, on both stores. It comes last, since it leaves opt-outs."""
    domains, columns = fleet.domains.read_text().split(), []
    embedded = fleet.embedded | {"HEALTHCHECK_STORE__URL": str(fleet.folder / "commands.sqlite")}
    for env in embedded, fleet.env:
        run, python = partial(timed, *HEALTHCHECK, env=env), partial(timed, sys.executable, "-c", env=env)
        run("set", "add", "few", *domains[:FEW])
        run("set", "add", "lab", fleet.domains)
        column = {
            "`doctor`": run("doctor", statuses=(0, 3)),
            "`check`": run("check", domains[0], statuses=(0, 1)),
            "Python: `check`": python(f"import healthcheck; healthcheck.check({domains[0]!r})"),
            f"`scan --set`, {FEW} domains": run("scan", "--set", "few"),
            f"Python: `scan`, {FEW} domains": python("import healthcheck; healthcheck.scan(set='few')"),
            f"`scan --set`, {len(domains):,} domains": run("scan", "--set", "lab"),
        }
        in_another_process(add_opt_outs, env["HEALTHCHECK_STORE__URL"], OPT_OUTS)
        column[f"The same, with {OPT_OUTS:,} opt-outs"] = run("scan", "--set", "lab")
        column[f"`check`, with {OPT_OUTS:,} opt-outs"] = run("check", domains[0], statuses=(0, 1))
        columns.append(column)
    rows = [[title, *(cell for each in columns for cell in each[title].cells[:2])] for title in columns[0]]
    print_table(["DNS alone", "SQLite, s", "CPU s", "CouchDB and Redis, s", "CPU s"], rows)


def main():
    parts = {part.__name__: part for part in (cost, enqueue, takeover, commands)}
    lab.enter_namespace()
    compile_package()
    with ExitStack() as stack:
        zones = stack.enter_context(lab.served(lab.DOMAINS, lab.SEED))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        fleet = Fleet(zones, folder, stack.enter_context(CouchDB(folder)), stack.enter_context(Redis(folder)))
        for name in sys.argv[1:] or parts:
            parts[name](fleet)


if __name__ == "__main__":
    main()
