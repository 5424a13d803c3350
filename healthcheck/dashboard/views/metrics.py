"""Prometheus metrics of the last finished run of each set that the visitor may see."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from healthcheck.dashboard.access import METRICS
from healthcheck.dashboard.routing import Call, Operation, Routes
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.waiting import Summarising, patiently
from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.report.news import Health, health_of
from healthcheck.store.repositories.runs import latest

PATIENCE = 5  # seconds, half of Prometheus's default timeout

routes = Routes()


class SetMetrics(Collector):
    def __init__(self, runs: list[tuple[Run, Health | None]]) -> None:
        self._runs = runs

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"healthcheck_set_{name}", meaning, labels=["set", *labels])

        number = gauge("run", "The number of the set's last finished run")
        ended = gauge("run_finished_timestamp_seconds", "When that run finished")
        took = gauge("run_duration_seconds", "How long it took, from being queued")
        domains = gauge("domains", "The domains that it has a result for")
        impact = gauge("domains_by_impact", "Its domains by what clients meet", "service", "state")
        levels = gauge("domains_by_level", "Its domains by their worst level", "level")
        score = gauge("mean_score", "The mean score of its domains, from 0 to 100", "area")
        for run, health in self._runs:
            name = run.domainset
            number.add_metric([name], run.testrun)
            ended.add_metric([name], run.finished_at or run.queued_at)
            if run.finished_at:
                took.add_metric([name], run.finished_at - run.queued_at)
            if health:
                domains.add_metric([name], health.domains)
                for service, states in health.impact.items():
                    for state, count in states.items():
                        impact.add_metric([name, service, state], count)
                for level, count in health.levels.items():
                    levels.add_metric([name, level], count)
                for area, mean in health.scores.items():
                    if mean is not None:
                        score.add_metric([name, area], mean)
        yield from (number, ended, took, domains, impact, levels, score)


@Call
async def _metrics(visit: Visit) -> bytes:
    """Prometheus metrics of each set's last finished run."""
    runs = [run for runs in (await visit.runs_by_set()).values() if (run := latest(runs))]
    healths = await asyncio.gather(*(_health(visit, run) for run in runs))
    return generate_latest(SetMetrics(list(zip(runs, healths, strict=True))))


async def _health(visit: Visit, run: Run) -> Health | None:
    """None while a large run is being summarised, and for one that was archived without these figures."""
    with suppress(TimeoutError, Summarising, BadInput, KeyError):
        async with asyncio.timeout(PATIENCE):
            with patiently():
                return health_of((await visit.site.summaries.open(run)).summary)
    return None


async def metrics(request: web.Request) -> web.Response:
    body = await _metrics(request, request.query)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


routes.both(Operation("GET", METRICS, _metrics, ("text/plain",)), metrics)
