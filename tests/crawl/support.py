import asyncio
import inspect
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from healthcheck.config import Settings, override
from healthcheck.engine.gather import rule_version
from healthcheck.services.status import fleet_status
from healthcheck.store.maintenance import lifecycle
from tests.crawl.rigged import StandIn

RIGGED = [sys.executable, str(Path(__file__).with_name("rigged.py"))]
METERED = [sys.executable, str(Path(__file__).with_name("metered.py"))]
REAL = [sys.executable, "-m", "healthcheck"]


def names(kind, count):
    return [f"{kind}{n:05}.test" for n in range(count)]


async def until(condition, seconds=60, every=0.1):
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"still waiting for {inspect.getsource(condition).strip()}"
        await asyncio.sleep(every)


async def queue(store, domains, priority=5, settings=None, rules=None):
    name = f"set{len(await store.sets.sizes())}"
    await store.sets.add(name, {domain: {} for domain in domains})
    run = await lifecycle.create(store, name, settings or Settings(), rules or rule_version(), priority)
    return (await lifecycle.fill(store, run.testrun)).testrun


async def has_counts(store, counts):
    return await store.queue.counts() == counts


async def results_of(store, run):
    return {result.domain: result async for page in store.results.scan(run) for result in page}


async def ends_whole(store, run, domains, failed=()):
    """The run finishes with one result for each domain, and nothing is left in the queue."""

    async def finished():
        return (await store.runs.get(run)).state == "finished"

    await until(finished)
    results = await results_of(store, run)
    assert sorted(results) == sorted(domains)
    assert await store.results.count(run) == len(domains)
    assert sorted(domain for domain, result in results.items() if result.failed) == sorted(failed)
    assert not await store.queue.holds(run)
    return results


class Site:
    """An installation: its settings, and the processes that a test starts on it."""

    def __init__(self, folder, store, store_settings, redis=None):
        self.folder, self.store, self.gatherer = folder, store, StandIn(folder)
        self.values = {
            "store.url": store_settings.url,
            "store.prefix": store_settings.prefix,
            "crawl.lease": 3,
            "crawl.concurrency": 10,
            "crawl.ceiling": 40,
            "crawl.second_look": 0,
            "daemon.port": "null",
            **({"redis.url": redis.url} if redis else {}),
        }
        self._processes = []

    @property
    def settings(self):
        return override(Settings(), self.values)

    @property
    def env(self):
        return {f"HEALTHCHECK_{k.upper().replace('.', '__')}": str(v) for k, v in self.values.items()}

    def start(self, *arguments, program=RIGGED, env=None):
        log = self.folder / f"log{len(self._processes)}"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*program, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env={**os.environ, **self.env, "RIGGED_FOLDER": str(self.folder), **(env or {})},
            )
        process.log = log.read_text
        self._processes.append(process)
        return process

    async def status(self):
        return await fleet_status(self.store, self.settings)

    async def workers(self, count, busy=False):
        """The first `count` workers, once they are there; the dispatcher comes first."""

        async def present():
            workers = [w for w in (await self.status()).workers if w.in_flight or not busy]
            return len(workers) >= count and any(worker.dispatcher for worker in workers) and workers

        return sorted(await until(present), key=lambda worker: not worker.dispatcher)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                kill_host(process)
            print(process.log()[-5000:])


def pid_of(worker):
    return int(worker.name.rpartition(":")[2])


def children_of(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for thread in threads for pid in thread.read_text().split()]


def kill_host(daemon):
    """As a power cut would: no process gets to notice that another has died."""
    daemon.send_signal(signal.SIGSTOP)
    for pid in children_of(daemon):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    daemon.kill()
    daemon.wait()


async def exit_status(process, seconds=60):
    return await asyncio.to_thread(process.wait, seconds)
