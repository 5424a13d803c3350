"""What the stores cost: the way of each domain from its set to its result, and reading a whole run.

python -m benchmarks.store [--domains N] [--results N]
"""

import argparse
import tempfile
import time
from contextlib import contextmanager, nullcontext

import aiohttp
import uvloop

from benchmarks.made_up import LARGE, made_up_store
from benchmarks.timing import cpu_of, print_table
from healthcheck.config import load
from healthcheck.model.dns import Dns, Dnssec, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.store import open_store
from healthcheck.store.maintenance import lifecycle, retention
from healthcheck.store.repositories.run_databases import LARGE_RUN
from tests.support.services import CouchDB

BATCH, WINDOW, PULLS, RUNS, PART = 100, 500, 20, 52, 5000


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


class Steps:
    def __init__(self, server):
        self.server, self.rows = server, []

    @contextmanager
    def __call__(self, title, times):
        began, ours, theirs = time.perf_counter(), time.process_time(), cpu_of(self.server)
        yield
        each = [(time.process_time() - ours) * 1e6 / times, (cpu_of(self.server) - theirs) * 1e6 / times]
        self.rows.append([title, times, time.perf_counter() - began, *each[: 2 if self.server else 1]])

    def print(self):
        headings = "Times", "Seconds", "Our CPU µs each", *["Server's CPU µs each"] * bool(self.server)
        print_table(("CouchDB" if self.server else "SQLite", *headings), self.rows)


async def write(url, size, step):
    settings = load(flags={"store.url": url})
    async with open_store(settings.store) as store:
        with step("Add to a set", size):
            for start in range(0, size, 2000):
                await store.sets.add(
                    "all", {f"d{n}.example": {} for n in range(start, min(start + 2000, size))}
                )
        with step("Enqueue", size):
            run = await lifecycle.create(store, "all", settings, "rules")
            await lifecycle.fill(store, run.testrun)
        with step(f"Pull a window of {WINDOW}", PULLS):
            for _ in range(PULLS):
                await store.queue.window(WINDOW)
        with step("Count the queue", PULLS):
            for _ in range(PULLS):
                assert await store.queue.counts() == {(run.priority, run.testrun): size}
        with step("Pull, store and dequeue a result of 1.5 kB", size):
            done = 0
            while window := await store.queue.window(WINDOW):
                for start in range(0, len(window), BATCH):
                    items = window[start : start + BATCH]
                    await store.complete(items, [result_for(item, n) for n, item in enumerate(items, done)])
                    done += len(items)
        [run] = await lifecycle.settle(store)
        with step("Delete the run", size):
            await retention.drop(store, run, "deleting")
        numbers = [await store.runs.next_number() for _ in range(RUNS)]
        for number in numbers:
            await store.run_databases.reserve(number, LARGE_RUN)
            await store.results.save([Result("a.example", number, 1, 2)])
    async with open_store(settings.store, reading=True) as store:
        with step(f"A domain's history in {RUNS} large runs", 1):
            assert len(await store.results.history("a.example", numbers)) == RUNS


async def read(url, size, step):
    settings = load(flags={"store.url": url})
    async with open_store(settings.store, reading=True) as store:
        if step.server:
            database = "zonestat-results-1" if size >= LARGE_RUN else "zonestat"
            query = {"include_docs": "true", "start_key": '"1-"', "end_key": '"1."'}
            with step("The server alone: results of 6 kB in one reply, thrown away", size):
                async with aiohttp.request(
                    "GET", f"{url}/{database}/_all_docs", params=query, timeout=aiohttp.ClientTimeout()
                ) as reply:
                    assert sum([len(chunk) async for chunk in reply.content.iter_any()]) > 1000 * size
        else:
            with step("Hand out results of 6 kB for other processes to read", size):
                assert [part async for part in store.results.parts(1, PART)]
        with step("Read those results, undecoded", size):
            assert sum([len(page) async for page in store.results.raw(1)]) == size
        with step("Read their labels", size):
            assert sum([len(page) async for page in store.labels.of(await store.runs.get(1))]) == size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--domains", type=int, default=50_000, help="that are queued and get a result")
    parser.add_argument("--results", type=int, default=LARGE, help="in the made-up run that is read")
    arguments = parser.parse_args()
    for couchdb in False, True:
        with tempfile.TemporaryDirectory() as folder, CouchDB(folder) if couchdb else nullcontext() as server:
            step = Steps(server)
            uvloop.run(write(server.url if server else f"{folder}/store.sqlite", arguments.domains, step))
        with (
            tempfile.TemporaryDirectory() as folder,
            made_up_store(folder, arguments.results, couchdb=couchdb) as (url, step.server),
        ):
            uvloop.run(read(url, arguments.results, step))
        step.print()


if __name__ == "__main__":
    main()
