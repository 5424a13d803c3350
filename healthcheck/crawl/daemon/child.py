"""A worker process's side of the pipes: settings come in, and a line of status goes out each second."""

import asyncio
import signal
import sys
from contextlib import suppress

from msgspec import json

from healthcheck.config import Settings
from healthcheck.crawl.crawler import Crawler
from healthcheck.crawl.tasks import alongside

REPORT_SECONDS = 1.0


def receive_settings() -> Settings:
    return json.decode(sys.stdin.buffer.readline(), type=Settings)


async def work(crawler: Crawler, drain: float) -> None:
    """Drains on SIGTERM. If the supervisor goes, it hands everything back at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    serving = asyncio.create_task(crawler.serve(stop, drain))

    def orphaned() -> None:
        loop.remove_reader(sys.stdin)
        serving.cancel()

    loop.add_reader(sys.stdin, orphaned)
    async with alongside(_report(crawler)):
        with suppress(asyncio.CancelledError):
            await serving


async def _report(crawler: Crawler) -> None:
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as pipe:
        while True:
            pipe.write(json.encode(crawler.status()) + b"\n")
            await asyncio.sleep(REPORT_SECONDS)
