"""The supervisor keeps worker processes running. It opens neither the store nor Redis, which may be down."""

import asyncio
import logging
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

from msgspec import json

from healthcheck.config import Settings
from healthcheck.crawl.daemon.systemd import notify, watchdog_seconds
from healthcheck.crawl.tasks import alongside, set_within
from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.reason import in_words
from healthcheck.model.status import WorkerStatus

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0
HUNG_SECONDS = 120
EXIT_SECONDS = 20  # after the drain, for the last writes
TELL_SECONDS = 5
# Exit statuses of a worker that will not start however often it is tried, and the daemon's for each.
HOPELESS = {BadInput.exit_status: BadInput.exit_status, os.EX_NOPERM: Unavailable.exit_status}


class Child:
    """One place for a worker process."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self.status: WorkerStatus | None = None
        self.heard = 0.0
        self.restarts = 0

    def signal(self, number: int) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                self.process.send_signal(number)

    def hurry(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()


class Supervisor:
    def __init__(self, settings: Settings, command: Sequence[str]) -> None:
        if settings.daemon.workers > 1 and not settings.redis.url:
            raise BadInput("several workers share their work and the rate limit through Redis: give --redis")
        self._settings, self._command = settings, command
        self._stopping = asyncio.Event()
        self._ready = False
        self._exit_status = 0
        self.children = [Child() for _ in range(settings.daemon.workers)]

    async def run(self) -> int:
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, self._stop)
        async with alongside(self._tell_systemd(), self._enforce_drain()):
            await asyncio.gather(*map(self._keep_running, self.children))
        return self._exit_status

    def troubles(self) -> list[str]:
        """What is wrong with the daemon, in words for /health and systemd."""
        if self._stopping.is_set():
            return ["stopping"]
        found = (self._trouble_of(child) for child in self.children)
        return [f"worker {number}: {trouble}" for number, trouble in enumerate(found, 1) if trouble]

    def _trouble_of(self, child: Child) -> str | None:
        if child.status is None:
            return "not running"
        if monotonic() - child.heard > self._settings.crawl.lease:
            return "silent"
        return child.status.trouble and in_words(child.status.trouble)

    def _stop(self) -> None:
        """A second signal cuts the drain short."""
        for child in self.children:
            if self._stopping.is_set():
                child.hurry()
            else:
                child.signal(signal.SIGTERM)
        self._stopping.set()
        notify("STOPPING=1")

    async def _enforce_drain(self) -> None:
        await self._stopping.wait()
        await asyncio.sleep(self._settings.daemon.drain + EXIT_SECONDS)
        for child in self.children:
            child.signal(signal.SIGKILL)

    async def _keep_running(self, child: Child) -> None:
        pause = FIRST_PAUSE
        while True:
            pid, status = await self._run_once(child)
            pause = FIRST_PAUSE if child.status else min(2 * pause, LONGEST_PAUSE)
            child.process = child.status = None
            if self._stopping.is_set():
                return
            if status in HOPELESS and not self._ready:
                self._exit_status = HOPELESS[status]
                self._stop()
                return
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            log.error("worker %d %s; starting another", pid, how)
            child.restarts += 1
            if await set_within(self._stopping, pause):
                return

    async def _run_once(self, child: Child) -> tuple[int, int]:
        # The settings go through the pipe, so that a restarted worker does not read a changed file.
        environment = {name: value for name, value in os.environ.items() if name != "HEALTHCHECK_CONFIG"}
        process = child.process = await asyncio.create_subprocess_exec(
            *self._command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.encode(self._settings) + b"\n")
        if self._stopping.is_set():
            child.signal(signal.SIGTERM)
        try:
            while (line := await _next_line(process.stdout)).endswith(b"\n"):
                child.status, child.heard = json.decode(line, type=WorkerStatus), monotonic()
                if not self._ready:
                    self._ready = True
                    notify("READY=1")
                    log.info("ready")
        except TimeoutError:
            log.error("worker %d has been silent for %d seconds", process.pid, HUNG_SECONDS)
            child.signal(signal.SIGKILL)
        return process.pid, await process.wait()

    async def _tell_systemd(self) -> None:
        while True:
            busy = sum(child.status.in_flight for child in self.children if child.status)
            state = "; ".join(self.troubles()) or f"{busy} domains in flight"
            notify("WATCHDOG=1", f"STATUS={' '.join(state.split())}")
            await asyncio.sleep(min(TELL_SECONDS, watchdog_seconds()))


async def _next_line(stream: asyncio.StreamReader) -> bytes:
    async with asyncio.timeout(HUNG_SECONDS):
        return await stream.readline()
