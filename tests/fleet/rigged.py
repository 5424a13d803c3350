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
from healthcheck.model.result import Result


class StandIn:
    """`held…` waits until the file `gate` exists. Each attempt is noted in the file `attempts`."""

    def __init__(self, folder):
        self.gate, self._attempts = Path(folder, "gate"), Path(folder, "attempts")
        self._attempts.touch()
        self.online = asyncio.Event()
        self.online.set()
        self.optouts, self.missing = None, []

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

    def gaps(self):
        return self.missing

    async def gather(self, domain, testrun, collectors):
        start = time.time()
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
        return Result(domain, testrun, start, time.time(), skipped=list(collectors))


if __name__ == "__main__":
    from healthcheck import app
    from healthcheck.cli.main import main

    @asynccontextmanager
    async def open_gatherer(*_):
        yield StandIn(os.environ["RIGGED_FOLDER"])

    app.open_gatherer = open_gatherer
    main()
