"""Downloads: a run's results, its fix list, what changed, and lists of domains."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Literal, NamedTuple

from aiohttp import web

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import RUN, Call, Operation, Routes, Text
from healthcheck.dashboard.search import entries_at, named
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import Labels, as_stored, having, to_fix
from healthcheck.dashboard.views.diff import Since, both_runs, compared
from healthcheck.errors import HealthcheckError
from healthcheck.model.run import Run
from healthcheck.report.board import board_report
from healthcheck.report.export import COLUMNS, Filter, table
from healthcheck.report.fix_list import with_id
from healthcheck.report.labels import label_names
from healthcheck.report.operators import affected_by
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.reading import require_results
from healthcheck.report.render import data
from healthcheck.report.render.escaping import csv_of
from healthcheck.report.run_report import behind
from healthcheck.report.tables.connection import EVERY, Sql, all_of, among

TYPES = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
}
ROWS = 2000  # that are written at a time, so that other requests get their turn

log = logging.getLogger(__name__)
routes = Routes()


class File(NamedTuple):
    name: str
    format: str
    body: bytes | AsyncIterator[bytes]


def download(path: str, *formats: str) -> Callable[[Callable[..., Awaitable[File]]], None]:
    def register(view: Callable[..., Awaitable[File]]) -> None:
        call = Call(view)

        async def answer(request: web.Request) -> web.StreamResponse:
            return await _send(request, await call(request, request.query))

        routes.both(Operation("GET", path, call, tuple(TYPES[each] for each in formats)), answer)

    return register


def _name_of(run: Run) -> str:
    """A part of a run never has a whole run's name."""
    state = "-unfinished" if run.in_progress else "-cancelled" if run.state == "cancelled" else ""
    return f"run-{run.testrun}{state}"


@download(f"{RUN}/export", "jsonl", "csv", "html")
async def results(visit: Visit, run: str, format: Literal["jsonl", "csv", "html"] = "jsonl") -> File:
    found, summaries = await visit.run(run), visit.site.summaries
    if format == "html":
        return File(
            _name_of(found), format, await board_report(summaries.reports, await summaries.open(found))
        )
    require_results(found)
    return File(_name_of(found), format, _chunks(visit, found, format))


@download(f"{RUN}/fixes/export", "csv", "json")
async def fixes(
    visit: Visit,
    run: str,
    format: Literal["csv", "json"] = "csv",
    operator: Text = "",
    label: Labels = [],  # noqa: B006
) -> File:
    """The fix list with each entry's domains, as `healthcheck fixes` writes it."""
    report = await visit.report(run)
    _, entries = await entries_at(report, as_stored(operator))
    where, waived = await to_fix(report, label)
    found = await report.entries(entries, where)
    listed = ((fix, domains) async for _, fix, domains in found.with_domains())

    async def rows() -> AsyncIterator[bytes]:
        waiting: list[Sequence[object]] = [data.FIX_COLUMNS]
        async for fix, domains in listed:
            for row in data.fix_rows(fix, domains):
                waiting.append(row)
                if len(waiting) == ROWS:
                    yield await asyncio.to_thread(csv_of, waiting)
                    waiting = []
        yield csv_of(waiting)

    body = (
        rows()
        if format == "csv"
        else data.fixes(report.run, report.summary, await found.total(), listed, waived)
    )
    return File(f"{_name_of(report.run)}-fixes", format, body)


@download(f"{RUN}/domains/export", "csv")
async def domains(
    visit: Visit,
    run: str,
    key: Text = "",
    q: Text = "",
    fix: Text = "",
    operator: Text = "",
    label: Labels = [],  # noqa: B006
) -> File:
    """A row for each domain of a list. `fix` is the id of an entry of the fix list."""
    report = await visit.report(run)
    if key and key.partition(":")[0] not in report.summary.figures:
        raise missing("figure")
    conditions = [
        behind(key) if key else EVERY,
        named(as_stored(q)),
        affected_by(operator),
        await having(report, label),
    ]
    if fix:
        ids = await (await report.entries(with_id(fix))).ids()
        conditions.append(Sql("domain IN (SELECT domain FROM causes WHERE ?)", among("fix", ids)))
    tables, names = report.tables, await label_names(report.tables)
    columns = {
        "domain": "domain",
        "unicode": "unicode",
        "worst_level": COLUMNS["worst_level"],
        "score": "score",
    }

    async def rows() -> AsyncIterator[bytes]:
        yield csv_of([(*columns, *(f"label {name}" if name in columns else name for name in names))])
        query = f"SELECT {', '.join(columns.values())}, labels FROM domains WHERE ? ORDER BY domain"
        async for page in tables.pages(query, all_of(*conditions), size=ROWS):
            yield csv_of((*cells, *map(labels.get, names)) for *cells, labels in page)

    return File(f"{_name_of(report.run)}-domains", "csv", rows())


@download(f"{RUN}/diff/export", "csv")
async def diff(visit: Visit, run: str, since: Since = "previous") -> File:
    """As `healthcheck diff --format csv` writes it."""
    earlier, later = await both_runs(visit, run, since)
    _, found = await compared(visit, earlier, later)
    body = await asyncio.to_thread(csv_of, data.diff_rows(found))
    return File(f"{_name_of(later.run)}-since-{_name_of(earlier.run)}", "csv", body)


async def _chunks(visit: Visit, run: Run, format: str) -> AsyncIterator[bytes]:
    if format == "jsonl":
        async for bodies in visit.store.results.raw(run.testrun):
            shown = bodies if visit.visitor.sees_all else map(without_optout_reasons, bodies)
            yield b"\n".join([*shown, b""])
    else:
        async for lines in table(await visit.site.summaries.tables(run), Filter()):
            yield lines
    require_results(await visit.store.runs.find(str(run.testrun)))  # or some were deleted under us


async def _send(request: web.Request, file: File) -> web.StreamResponse:
    name, format, body = file
    headers = {
        "Content-Type": TYPES[format],
        "Content-Disposition": f'attachment; filename="healthcheck-{name}.{format}"',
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
