"""The real command line around a stand-in gatherer, whose domains do what their names say.

Tests of the fleet need domains that hang, fail or kill their worker on cue, and thousands that cost nothing.
"""

import asyncio
import os
import signal
import time
from contextlib import asynccontextmanager
from pathlib import Path

from healthcheck.errors import NetworkLost
from healthcheck.model.look import Look
from healthcheck.model.result import Result


class StandIn:
    """`held…` waits until the file `gate` exists, and `…silent…` needs a second look.

    `…-at-NAME` has the name server `ns.NAME`. Each attempt is noted in the file `attempts`.
    """

    def __init__(self, folder):
        self.gate, self._attempts = Path(folder, "gate"), Path(folder, "attempts")
        self._attempts.touch()
        self.online = asyncio.Event()
        self.online.set()
        self.optouts, self.missing = None, []
        self.obeyed = {}

    def attempts(self):
        """(pid, run, domain, time) in the order of their start."""
        rows = (line.split() for line in self._attempts.read_text().split("\n")[:-1])
        return [(int(pid), int(run), domain, float(at)) for pid, run, domain, at in rows]

    def tried(self):
        return [domain for _, _, domain, _ in self.attempts()]

    async def ready(self):
        await self.online.wait()

    def obey(self, optouts):
        self.optouts = optouts

    def trouble(self):
        return None if self.online.is_set() else "the network is down"

    async def give_up(self):
        await asyncio.Event().wait()

    def gaps(self):
        return self.missing

    def objection(self, run):
        return "its rules are foreign" if run.rule_version == "foreign" else None

    async def look(self, domain, run, earlier, admit):
        if "-at-" in domain:
            admit({f"ns.{domain.partition('-at-')[2]}": ()})
        start, testrun = time.time(), run.testrun
        self.obeyed[domain] = self.optouts
        with self._attempts.open("a") as file:
            file.write(f"{os.getpid()} {testrun} {domain} {start}\n")
        await asyncio.sleep(0.2 if domain.startswith("slow") else 0.01)
        if domain.startswith("poison"):
            os.kill(os.getpid(), signal.SIGKILL)
        if domain.startswith("failing") or (domain.startswith("flaky") and self.tried().count(domain) < 3):
            raise RuntimeError("it broke \x1b[31m\nagain")
        if domain.startswith("late"):
            raise TimeoutError
        if domain.startswith("cancelled"):
            raise asyncio.CancelledError
        while domain.startswith("held") and not self.gate.exists() and self.online.is_set():
            await asyncio.sleep(0.1)
        if not self.online.is_set():
            raise NetworkLost
        result = Result(domain, testrun, start, time.time(), skipped=list(run.collect))
        if "silent" in domain and not earlier:
            return Look(result, doubts={"dnscheck": 1})
        result.looked_again = {"dnscheck": [earlier.host]} if earlier else {}
        return Look(result)


if __name__ == "__main__":
    from healthcheck.cli.main import main
    from healthcheck.crawl import dispatcher, process
    from healthcheck.crawl.daemon import supervisor
    from healthcheck.services import crawling

    @asynccontextmanager
    async def open_gatherer(*_):
        yield StandIn(os.environ["RIGGED_FOLDER"])

    if host := os.environ.get("RIGGED_HOST"):
        process.host = lambda: host
    supervisor.FIRST_PAUSE, dispatcher.LOOK_AGAIN = 0.05, 0.2  # waits that only make tests slow
    crawling.open_gatherer = open_gatherer
    main()
