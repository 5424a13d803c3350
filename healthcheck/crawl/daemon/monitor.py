"""/metrics for Prometheus, and /health."""

import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from healthcheck.config.crawl import Daemon
from healthcheck.crawl.daemon.supervisor import Supervisor
from healthcheck.model.status import WorkerStatus

log = logging.getLogger(__name__)

Reading = Callable[[WorkerStatus], float]

COUNTERS: dict[str, tuple[str, Reading]] = {
    "results": ("Results stored, failed ones included", lambda worker: worker.tally.done),
    "failed": ("Domains given up on after their last attempt", lambda worker: worker.tally.failed),
    "requeued": ("Attempts that failed and were requeued", lambda worker: worker.tally.requeued),
}
GAUGES: dict[str, tuple[str, Reading]] = {
    "in_flight": ("Domains being examined", lambda worker: worker.in_flight),
    "unwritten": ("Outcomes that wait for the store", lambda worker: worker.unwritten),
    "dispatcher": ("1 if this worker is the fleet's dispatcher", lambda worker: worker.dispatcher),
}


class Metrics(Collector):
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def collect(self) -> Iterator[Metric]:
        children = self._supervisor.children
        healthy = not self._supervisor.troubles()
        yield GaugeMetricFamily("healthcheck_healthy", "1 if /health answers 200", healthy)
        restarts = sum(child.restarts for child in children)
        yield CounterMetricFamily("healthcheck_restarts", "Worker processes started anew", restarts)
        for kind, readings in (CounterMetricFamily, COUNTERS), (GaugeMetricFamily, GAUGES):
            for name, (meaning, read) in readings.items():
                family = kind(f"healthcheck_{name}", meaning, labels=["worker"])
                for number, child in enumerate(children, 1):
                    if child.status:
                        family.add_metric([str(number)], read(child.status))
                yield family


@asynccontextmanager
async def monitor(supervisor: Supervisor, settings: Daemon) -> AsyncIterator[None]:
    async def metrics(_request: web.Request) -> web.Response:
        body = generate_latest(Metrics(supervisor))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def health(_request: web.Request) -> web.Response:
        troubles = supervisor.troubles()
        return web.json_response(
            {"healthy": not troubles, "troubles": troubles}, status=503 if troubles else 200
        )

    application = web.Application()
    application.add_routes([web.get("/metrics", metrics), web.get("/health", health)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if settings.port:
            await _listen(runner, settings)
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Daemon) -> None:
    try:
        await web.TCPSite(runner, settings.address, settings.port).start()
    except OSError as error:  # most often a second daemon on this host, which can still crawl
        log.warning("no /metrics or /health: %s; set daemon.port or daemon.address", error)
