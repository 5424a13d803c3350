"""Time every page and API route on two large made-up runs: python -m benchmarks.dashboard [--couchdb]

The later run is timed as finished, and then as in progress, with results arriving. The set has waivers and
a letter. Each line has the slowest of its pages, and * marks a first visit that said "One moment".
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import aiohttp
from msgspec.structs import replace

from benchmarks.made_up import made_up_store, name_of
from benchmarks.ondemand import cpu_seconds
from benchmarks.timing import print_table
from healthcheck.config.store import Store as StoreSettings
from healthcheck.dashboard.access import API, SESSION_COOKIE
from healthcheck.dashboard.routing import RUN
from healthcheck.dashboard.views import OPERATIONS
from healthcheck.store import Store, open_store
from healthcheck.store.repositories.users import User, Users
from tests.support.dashboard import Serve

REPEATS, ARRIVING = 3, 100  # requests; results a second
DOMAIN = name_of(7, random.Random(7))
PAGES = {
    "Sets, runs, status": f"""/sets /set?name=zone /set/domains?name=zone&after=m /runs /status /optouts
        /metrics /domain?name={DOMAIN}""",
    "A run's figures": "/runs/2",
    "Lists of domains": """/runs/2/domains?offset=100000 /runs/2/domains?key=dnssec:valid&offset=40000
        /runs/2/domains?key=sole-operator:provider150.net /runs/2/domains?operator=provider1.net""",
    "What to fix, operators": """/runs/2/fixes /runs/2/fixes?offset=100000 /runs/2/fixes?order=domains
        /runs/2/fixes?operator=provider1.net /runs/2/fixes?operator=provider1 /runs/2/fixes?operator=11.0.0.2
        /runs/2/fix?id={fix} /runs/2/operators /runs/2/operators?q=provider1&order=weight""",
    "A server": """/runs/2/server?name=ns1.provider1.net /runs/2/server?name=ns1.provider150.net
        /runs/2/server?name=11.0.0.1""",
    "Search": f"/search?q=www.{DOMAIN} /search?q=no-such-name /search?q=e /runs/2/servers?q=ns",
    "League tables": "/runs/2/league /runs/2/league?by=registrar /runs/2/league?by=web-operator",
    "What changed": """/runs/2/diff /runs/2/diff?by=registrar /runs/2/diff/domains
        /runs/2/diff/domains?kind=persisting""",
    "Follow-up": f"""/followup?name=zone /followup?name=zone&state=notified&offset=500
        /followup?name=zone&operator=provider1.net /followup?name=zone&domain={DOMAIN}""",
    **{
        f"{group}, for one label": " ".join(
            f"/runs/2{path}?label=registrar={name}" for name in ("R1", "R40") for path in paths
        )
        for group, paths in {
            "Figures": [""],
            "Lists": ["/domains", "/fixes", "/operators"],
            "League and changes": ["/league", "/diff", "/diff/domains"],
        }.items()
    },
}
DOWNLOADS = """/runs/2/export /runs/2/export?format=csv /runs/2/export?format=html /runs/2/fixes/export
    /runs/2/domains/export /runs/2/diff/export /runs/2/diff/domains/export
    /set/domains/export?name=zone /followup/export?name=zone"""
ZONE, EXTRA = {"name": "zone"}, {"name": "extra", "domains": [f"extra{n}.se" for n in range(100)]}
ACTIONS = [
    ("/set/create", EXTRA),
    ("/set/add", EXTRA),
    ("/set/enqueue", {"name": "extra"}),
    ("/runs/latest/cancel", {"set": "extra"}),
    ("/set/remove", EXTRA),
    ("/optouts/add", {"target": "extra.se", "reason": "asked"}),
    ("/optouts/remove", {"target": "extra.se"}),
    ("/followup/notified", ZONE | {"operator": "provider1.net"}),
    ("/followup/waive", ZONE | {"operator": "provider3.net", "until": "300", "reason": "known"}),
    ("/followup/waive", ZONE | {"domain": DOMAIN, "until": "300", "reason": "known"}),
    ("/followup/unwaive", ZONE | {"domain": DOMAIN}),
]


class Timing(NamedTuple):
    """In milliseconds."""

    first: int  # until it came with its content
    again: int  # the median after that, of the page or of the API if that is slower
    cpu: int  # of serve, for the first
    waited: bool = False  # whether it said "One moment" before


def require_every_route() -> None:
    timed = {re.sub(r"\?.*", "", path) for path in " ".join([*PAGES.values(), DOWNLOADS]).split()}
    timed |= {path.replace("latest", "2") for path, _ in ACTIONS} | {"/check"}  # see ondemand.py
    if untimed := {each.path.replace(RUN, "/runs/2") for each in OPERATIONS} - timed:
        sys.exit(f"these routes are not timed: {', '.join(sorted(untimed))}")


def since(began: float) -> int:
    return round(1000 * (time.perf_counter() - began))


class Visitor:
    def __init__(self, client: aiohttp.ClientSession, session: str, token: str, pid: int) -> None:
        self._client, self._pid = client, pid
        self._person = {"Cookie": f"{SESSION_COOKIE}={session}"}
        self._program = {"Authorization": f"Bearer {token}"}

    async def get(self, path: str) -> tuple[int, bool]:
        """How long it took, and whether it had its content."""
        began = time.perf_counter()
        async with self._client.get(path, headers=self._person) as answer:
            async for _ in answer.content.iter_any():
                pass
            if "Retry-After" not in answer.headers:
                answer.raise_for_status()
            return since(began), answer.ok

    async def post(self, path: str, body: dict) -> Timing:
        began, cpu = time.perf_counter(), cpu_seconds(self._pid)
        async with self._client.post(API + path, json=body, headers=self._program, raise_for_status=True):
            return Timing(*[since(began)] * 2, round(1000 * (cpu_seconds(self._pid) - cpu)))

    async def time(self, path: str, repeats: int = REPEATS) -> Timing:
        began, cpu = time.perf_counter(), cpu_seconds(self._pid)
        tries = [await self.get(path)]
        while not tries[-1][1]:
            tries.append(await self.get(path))
        first, cpu = since(began), cpu_seconds(self._pid) - cpu
        again = [[(await self.get(prefix + path))[0] for _ in range(repeats)] or [0] for prefix in ("", API)]
        return Timing(first, max(map(statistics.median_low, again)), round(1000 * cpu), len(tries) > 1)

    async def first_fix(self) -> str:
        await self.time("/runs/2/fixes", 0)
        async with self._client.get(f"{API}/runs/2/fixes?limit=1", headers=self._person) as answer:
            return (await answer.json())["fixes"]["items"][0]["id"]

    async def _settled(self) -> int:
        """Wait until `serve` is idle. Gives the longest that a simple page took meanwhile."""
        times, busy = [], 1.0
        while busy > 0.1:
            cpu = cpu_seconds(self._pid)
            times += [(await self.get(path))[0] for path in ("/", "/status")]
            await asyncio.sleep(3)
            busy = (cpu_seconds(self._pid) - cpu) / 3
        return max(times)

    async def until_idle(self, what: str) -> None:
        """Let `serve` prepare what it does unasked."""
        began = time.perf_counter()
        await self.time("/runs/2", 0)
        ready, slowest = since(began), await self._settled()
        print(
            f"{what}: its figures came after {ready / 1000:.0f} s, and serve was idle after "
            f"{since(began) / 1000:.0f} s. Meanwhile, other pages took at most {slowest} ms."
        )

    async def until_refreshed(self) -> None:
        async def built() -> float:
            async with self._client.get(f"{API}/runs/2/fixes?limit=1", headers=self._person) as answer:
                return (await answer.json())["built"]

        first, times = await built(), []
        while (last := await built()) == first:
            times.append((await self.get("/runs/2"))[0])
            await asyncio.sleep(1)
        print(
            f"Its new results were taken in within {time.time() - last:.0f} s, {last - first:.0f} s after "
            f"the last. Meanwhile, its figures took at most {max(times, default=0)} ms."
        )
        await self._settled()

    async def every_page(self, only: str) -> dict[tuple[str, str], Timing]:
        fix = await self.first_fix()
        return {
            (group, path): await self.time(path.format(fix=fix))
            for group, paths in PAGES.items()
            for path in paths.split()
            if re.search(only, path)
        }


async def set_state(store: Store, state: str) -> None:
    await store.runs.change(
        2, lambda run: replace(run, state=state, finished_at=run.queued_at if state == "finished" else None)
    )


async def crawl(store: Store) -> None:
    """Add results to the run in progress, under new names."""
    prefix = f"n{time.time_ns():x}"
    async for page in store.results.scan(1):
        for first in range(0, len(page), ARRIVING):
            batch = page[first : first + ARRIVING]
            await store.results.save(
                [replace(each, testrun=2, domain=prefix + each.domain) for each in batch]
            )
            await asyncio.sleep(1)


async def measure(folder: str, url: str, arguments: argparse.Namespace) -> list[dict]:
    async with open_store(StoreSettings(url=url)) as store:
        users, user = Users(store), User(f"benchmark{time.time_ns()}", admin=True)
        await users.add(user)
        keys = [await users.issue(user, kind, None) for kind in ("session", "token")]
        await set_state(store, "finished")
        with Serve(folder, url) as server:
            async with aiohttp.ClientSession(server.url, timeout=aiohttp.ClientTimeout()) as client:
                visitor = Visitor(client, *keys, server.process.pid)
                await visitor.until_idle("The finished run")
                changes = {("Forms", path): await visitor.post(path, body) for path, body in ACTIONS}
                await visitor.until_idle("After a waiver")
                timings = [await visitor.every_page(arguments.only) | changes]
                for path in DOWNLOADS.split() if arguments.downloads else ():
                    print(f"Downloading {path}: {(await visitor.time(path, 0)).first / 1000:.1f} s")
                if not arguments.finished:
                    await set_state(store, "running")
                    await visitor.until_idle("The run in progress")
                    crawling = asyncio.create_task(crawl(store))
                    await visitor.until_refreshed()
                    timings.append(await visitor.every_page(arguments.only))
                    crawling.cancel()
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            print(f"At its peak, serve took {int(status.split('VmHWM:')[1].split()[0]) // 1024} MB.")
            server.stop()
        await set_state(store, "finished")
    return timings


def show(timings: list[dict], each: bool) -> None:
    """Of each group of pages, the slowest."""
    rows = defaultdict(lambda: [[] for _ in timings])
    for column, found in enumerate(timings):
        for (group, path), timing in found.items():
            rows[path if each else group][column].append(timing)

    def cells(own: list[Timing]) -> list[object]:
        if not own:
            return [""] * (2 + each)
        first, again, cpu, waited = map(max, zip(*own, strict=True))
        return [f"{first:,}{'*' * waited}", again, *[cpu] * each]

    headings = [["First", "Again", "CPU"], ["In progress: first", "Again", "CPU"]][: len(timings)]
    print_table(
        ["Milliseconds", *(name for names in headings for name in names[: 2 + each])],
        [[name, *(cell for own in columns for cell in cells(own))] for name, columns in rows.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=200_000, help="in each run")
    parser.add_argument("--couchdb", action="store_true", help="in place of the embedded store")
    parser.add_argument("--store", metavar="URL", help="one that benchmarks.made_up has filled")
    parser.add_argument("--downloads", action="store_true", help="time the downloads too")
    parser.add_argument("--each", action="store_true", help="a line for each request, with serve's CPU time")
    parser.add_argument("--only", metavar="PATTERN", default="", help="only the pages whose paths match")
    parser.add_argument("--finished", action="store_true", help="leave out the run in progress")
    arguments = parser.parse_args()
    require_every_route()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ |= dict.fromkeys(("XDG_CACHE_HOME", "XDG_DATA_HOME"), folder)  # for CouchDB's tables
        made = made_up_store(folder, arguments.results, 2, arguments.couchdb)
        url = arguments.store or stack.enter_context(made)[0]
        timings = asyncio.run(measure(folder, url, arguments))
    show(timings, arguments.each)


if __name__ == "__main__":
    main()
