"""Runs: their figures and the domains behind each, and starting and cancelling them."""

from healthcheck.dashboard.refusal import Refusal, missing
from healthcheck.dashboard.rendering import url
from healthcheck.dashboard.routing import RUN, Data, Done, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import heading, info, with_verdicts
from healthcheck.dashboard.views.sets import one_set
from healthcheck.dashboard.views.status import status
from healthcheck.model.run import DEFAULT_PRIORITY
from healthcheck.services import runs
from healthcheck.store.repositories.runs import IN_PROGRESS, latest

routes = Routes()


@routes.page("/runs", "runs")
async def list_runs(visit: Visit, set: Text | None = None, offset: Offset = 0, limit: Limit = 50) -> Data:
    return {"set": set, "runs": page_of([info(run) for run in await visit.runs(set)], offset, limit)}


@routes.page(RUN, "run")
async def one_run(visit: Visit, run: str) -> Data:
    report = await visit.report(run)
    fixes = await report.fixes(limit=3) if report.run.has_results else None
    return {**heading(report), "summary": report.summary, "fixes": fixes}


@routes.page(f"{RUN}/domains", "domains")
async def domains(
    visit: Visit, run: str, key: Text = "", q: Text = "", offset: Offset = 0, limit: Limit = 50
) -> Data:
    """Those behind a figure's row, or else those whose names hold some text."""
    report = await visit.report(run)
    name, _, value = key.partition(":")
    data = {**heading(report), "figure": None, "value": value, "row": None}
    if not key:
        found = await report.search(q.strip().lower(), offset, limit)
    elif figure := report.summary.figures.get(name):
        found = await report.domains(key, offset, limit)
        data |= {"figure": figure.title, "row": figure.row(value)}
    else:
        raise missing("figure")
    return {**data, "domains": await with_verdicts(report, found)}


@routes.action("/set/enqueue", one_set)
async def enqueue(visit: Visit, name: Text, priority: int = DEFAULT_PRIORITY) -> Done:
    visit.require_operator(name)
    if priority < DEFAULT_PRIORITY and not visit.visitor.is_admin:
        raise Refusal(403, f"only an administrator may go ahead of priority {DEFAULT_PRIORITY}")
    site, session = visit.site, visit.visitor.session
    async with site.enqueueing:
        _, earlier = await visit.set(name)
        if (run := latest(earlier, IN_PROGRESS)) is None or not run.in_progress:
            run = await runs.create(visit.store, visit.settings, name, priority)
            site.starters[name] = run.testrun, session
            site.background.start(runs.fill(visit.store, run), f"queueing run {run.testrun}")
        elif not session or site.starters.get(name) != (run.testrun, session):  # or else it is a double click
            raise Refusal(409, f"run {run.testrun} of this set is in progress; let it end, or cancel it")
    return Done({"run": info(run)}, url("/status", started=run.testrun), "")


@routes.action(f"{RUN}/cancel", status)
async def cancel(visit: Visit, run: str) -> Done:
    found = await visit.run(run, prefer=IN_PROGRESS)
    visit.require_operator(found.domainset)
    cancelled = await runs.cancel(visit.store, found)
    return Done(
        {"run": info(cancelled)}, "/status", f"Run {found.testrun} is cancelled. Its results are kept."
    )
