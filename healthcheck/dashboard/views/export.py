"""A run's results as a download."""

import logging
from collections.abc import AsyncIterator
from typing import Literal

from aiohttp import web

from healthcheck.dashboard.routing import RUN, Call, Operation, Routes
from healthcheck.dashboard.site import Visit
from healthcheck.errors import HealthcheckError
from healthcheck.model.run import Run
from healthcheck.report.board import board_report
from healthcheck.report.export import Filter, table
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.reading import require_results

TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8", "html": "text/html; charset=utf-8"}

log = logging.getLogger(__name__)
routes = Routes()


@Call
async def _export(
    visit: Visit, run: str, format: Literal["jsonl", "csv", "html"] = "jsonl"
) -> tuple[str, str, bytes | AsyncIterator[bytes]]:
    found = await visit.run(run)
    name = f"healthcheck-run-{found.testrun}{'-unfinished' if found.in_progress else ''}"
    if format == "html":
        summaries = visit.site.summaries
        return name, format, await board_report(summaries.reports, await summaries.open(found))
    require_results(found)
    return name, format, _chunks(visit, found, format)


async def _chunks(visit: Visit, run: Run, format: str) -> AsyncIterator[bytes]:
    if format == "jsonl":
        async for bodies in visit.store.results.raw(run.testrun):
            shown = bodies if visit.visitor.sees_all else map(without_optout_reasons, bodies)
            yield b"\n".join([*shown, b""])
    else:
        async for lines in table(await visit.site.summaries.tables(run), Filter()):
            yield lines
    require_results(await visit.store.runs.find(str(run.testrun)))  # or some were deleted under us


async def download(request: web.Request) -> web.StreamResponse:
    name, format, body = await _export(request, request.query)
    headers = {
        "Content-Type": TYPES[format],
        "Content-Disposition": f'attachment; filename="{name}.{format}"',
    }
    if isinstance(body, bytes):
        return web.Response(body=body, headers=headers)
    response = web.StreamResponse(headers=headers)
    if request.method == "HEAD":
        return response
    await response.prepare(request)
    try:
        async for chunk in body:
            await response.write(chunk)
    except Exception as error:
        if not isinstance(error, ConnectionError):
            log.error("%s was cut short: %s", name, error, exc_info=not isinstance(error, HealthcheckError))
        if request.transport:
            request.transport.abort()  # so that the client does not take a part for the whole
    return response


routes.both(Operation("GET", f"{RUN}/export", _export, tuple(TYPES.values())), download)
