from typing import TypedDict

from healthcheck.dashboard.routing import Routes
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import RunInfo, info
from healthcheck.model.status import RunProgress, WorkerStatus
from healthcheck.services.status import fleet_status

RECENT_RUNS = 5

routes = Routes()


class StatusPage(TypedDict):
    runs: list[RunProgress]
    unattended: list[int]
    ended: list[RunInfo]
    queue: dict[int, int] | None
    workers: list[WorkerStatus] | None


@routes.page("/status", "status")
async def status(visit: Visit) -> StatusPage:
    """The queue and the workers hold every set's domains, so they are for those who see all."""
    now, visitor = await fleet_status(visit.store, visit.settings), visit.visitor
    runs = [run for run in now.runs if visitor.sees(run.domainset)]
    return {
        "runs": runs,
        "unattended": [
            run.testrun for run in runs if all(run.testrun in each.stays_out for each in now.workers)
        ],
        "ended": [info(run) for run in await visit.runs() if not run.in_progress][:RECENT_RUNS],
        "queue": now.queue if visitor.sees_all else None,
        "workers": now.workers if visitor.sees_all else None,
    }
