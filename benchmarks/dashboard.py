"""Time every page on a large made-up run: python -m benchmarks.dashboard [--results N] [--couchdb]"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.commands import fill, in_another_process
from benchmarks.timing import print_table
from healthcheck.config.store import Store as StoreSettings
from healthcheck.store import open_store
from healthcheck.store.repositories.users import User, Users
from tests.support.dashboard import Serve
from tests.support.services import CouchDB

REPEATS = 7


async def sign_in(store_url: str) -> str:
    async with open_store(StoreSettings(url=store_url)) as store:
        users, user = Users(store), User(f"benchmark{time.time_ns()}", admin=True)
        await users.add(user)
        return await users.issue(user, "session", None)


class Visitor:
    def __init__(self, url: str, session: str) -> None:
        self._url, self._opener = url, build_opener(ProxyHandler({}))
        self._opener.addheaders = [("Cookie", f"healthcheck_session={session}")]

    def get(self, path: str) -> bytes:
        with self._opener.open(self._url + path) as answer:
            return answer.read()

    def api(self, path: str) -> dict:
        return json.loads(self.get(f"/api/v1{path}"))

    def milliseconds(self, path: str) -> int:
        began = time.perf_counter()
        self.get(path)
        return round(1000 * (time.perf_counter() - began))

    def is_ready(self, path: str) -> bool:
        try:
            return bool(self.get(path))
        except HTTPError as error:
            if "Retry-After" not in error.headers:
                raise
            return False


def while_summarising(visitor: Visitor) -> None:
    began, times = time.perf_counter(), []
    while not visitor.is_ready("/runs/latest"):
        times += [visitor.milliseconds(path) for path in ("/", "/runs", "/status", "/set/domains?name=zone")]
    if times:
        print(
            f"The runs were summarised in {time.perf_counter() - began:.0f} s. Meanwhile, other pages took "
            f"{statistics.median(times):.0f} ms (median of {len(times)}), and {max(times)} ms at most."
        )


def pages(visitor: Visitor) -> dict[str, str]:
    fixes = visitor.api("/runs/latest/fixes?limit=1")["fixes"]
    domains = visitor.api("/runs/latest/domains?limit=1")["domains"]
    domain = domains["items"][0]["domain"]
    return {
        "sets": "/",
        "a set's trends": "/set?name=zone",
        "its members": "/set/domains?name=zone&after=m",
        "runs": "/runs",
        "a run's figures": "/runs/latest",
        "all its domains": f"/runs/latest/domains?offset={domains['total'] // 2}",
        "a large figure's domains": f"/runs/latest/domains?key=dnssec:valid&offset={domains['total'] // 5}",
        "a scattered figure's domains": "/runs/latest/domains?key=sole-operator:provider150.net",
        f"fix list of {fixes['total']:,}": "/runs/latest/fixes",
        "its last page": f"/runs/latest/fixes?offset={max(0, fixes['total'] - 20)}",
        "an operator's fixes": "/runs/latest/fixes?operator=provider1.net",
        "the fixes with the most domains": "/runs/latest/fixes?order=domains",
        "fixes by a part of an operator's name": "/runs/latest/fixes?operator=provider1",
        "operators": "/runs/latest/operators",
        "an operator's domains": "/runs/latest/domains?operator=provider1.net",
        "a league table": "/runs/latest/league",
        "what changed": "/runs/latest/diff",
        "the domains with new problems": "/runs/latest/diff/domains",
        "one registrar's figures": "/runs/latest?label=registrar=R1",
        "servers": "/runs/latest/servers?q=ns",
        "a fix": "/runs/latest/fix?" + urlencode({"id": fixes["items"][0]["id"]}),
        "the largest server": "/runs/latest/server?name=ns1.provider1.net",
        "a small server": "/runs/latest/server?name=ns1.provider150.net",
        "a domain": f"/domain?name={domain}",
        "search for a domain": f"/search?q={domain}",
        "search with no match": "/search?q=no-such-name",
        "search where all match": "/search?q=e",
        "status": "/status",
        "opt-outs": "/optouts",
    }


def measure(folder: str, store_url: str, downloads: bool) -> None:
    session = asyncio.run(sign_in(store_url))
    with Serve(folder, store_url) as server:
        visitor = Visitor(server.url, session)
        while_summarising(visitor)
        rows = []
        for name, path in pages(visitor).items():
            began = time.perf_counter()
            while not visitor.is_ready(path):
                time.sleep(0.1)
            first = round(1000 * (time.perf_counter() - began))
            times = [visitor.milliseconds(path) for _ in range(REPEATS)]
            api = [
                visitor.milliseconds("/api/v1" + ("/sets" if path == "/" else path)) for _ in range(REPEATS)
            ]
            rows.append([name, first, statistics.median(times), max(times), statistics.median(api)])
        print_table(["Page", "First ms", "Median ms", "Slowest ms", "API median ms"], rows)
        for form in ("jsonl", "csv") if downloads else ():
            seconds = visitor.milliseconds(f"/runs/latest/export?format={form}") / 1000
            print(f"Downloading {form}: {seconds:.1f} s")
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=200_000, help="in each run")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--couchdb", action="store_true", help="in place of the embedded store")
    parser.add_argument(
        "--keep", metavar="FOLDER", help="keep the store here, and fill it only the first time"
    )
    parser.add_argument("--downloads", action="store_true", help="time the exports too")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = arguments.keep or stack.enter_context(tempfile.TemporaryDirectory())
        filled = Path(folder, "couchdb" if arguments.couchdb else "store.sqlite").exists()
        url = stack.enter_context(CouchDB(folder)).url if arguments.couchdb else f"{folder}/store.sqlite"
        if not filled:
            in_another_process(fill, url, arguments.results, arguments.runs)
        measure(folder, url, arguments.downloads)


if __name__ == "__main__":
    main()
