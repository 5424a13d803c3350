"""What the stores cost: enqueueing, pulling from a long queue, and the write path of each domain.

python -m benchmarks.store [DOMAINS]
"""

import resource
import sys
import tempfile
import time
from contextlib import contextmanager

import uvloop

from benchmarks.timing import cpu_of, print_table
from healthcheck.config import load
from healthcheck.model.dns import Dns, Dnssec, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.store import open_store
from healthcheck.store.maintenance import lifecycle, retention
from tests.support.services import CouchDB

BATCH, WINDOW, PULLS = 100, 500, 20


def result_for(item, n):
    """About 1.5 KB. One domain in ten has a name server of its own."""
    host = n if n % 10 == 0 else n % 500
    servers = [
        NameServer(f"ns{k}.host{host}.example", f"2001:db8:{host // 9999}:{host % 9999}::{k}") for k in (1, 2)
    ]
    names = ";".join(f"{server.name}/{server.address}" for server in servers)
    findings = [Finding(Level.NOTICE, "nameserver10", "N10_UNEXPECTED_RCODE", {"ns_list": names})] * 7
    dns = Dns("served", "example", servers, Dnssec("unsigned"))
    return Result(item.domain, item.testrun, time.time(), time.time(), dns=dns, dnscheck=findings)


async def measure(url, size, server=None):
    rows = []

    @contextmanager
    def step(name, times=size):
        began, ours, theirs = time.perf_counter(), time.process_time(), cpu_of(server)
        yield
        each = [(time.process_time() - ours) * 1e6 / times, (cpu_of(server) - theirs) * 1e6 / times]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append((name, times, time.perf_counter() - began, *map(round, each), peak))

    settings = load(flags={"store.url": url})
    async with open_store(settings.store) as store:
        with step("add to a set"):
            for start in range(0, size, 2000):
                await store.sets.add(
                    "all", {f"d{n}.example": {} for n in range(start, min(start + 2000, size))}
                )
        with step("enqueue"):
            run = await lifecycle.create(store, "all", settings, "rules")
            await lifecycle.fill(store, run.testrun)
        with step(f"pull a window of {WINDOW}", PULLS):
            for _ in range(PULLS):
                await store.queue.window(WINDOW)
        with step("count the queue", PULLS):
            for _ in range(PULLS):
                assert await store.queue.counts() == {(run.priority, run.testrun): size}
        with step("pull, store and dequeue"):
            done = 0
            while window := await store.queue.window(WINDOW):
                for start in range(0, len(window), BATCH):
                    items = window[start : start + BATCH]
                    await store.complete(items, [result_for(item, n) for n, item in enumerate(items, done)])
                    done += len(items)
        [run] = await lifecycle.settle(store)
        with step("read the results"):
            assert sum([len(page) async for page in store.results.scan(run.testrun)]) == size
        with step("delete the run"):
            await retention.drop(store, run, "deleting")
    headings = "Times", "Clock s", "Our CPU µs each", "Server CPU µs each", "Our peak MB"
    print_table(("CouchDB" if server else "SQLite", *headings), rows)


if __name__ == "__main__":
    domains = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(f"{folder}/store.sqlite", domains))
        with CouchDB(folder) as couchdb:
            uvloop.run(measure(couchdb.url, domains, couchdb))
