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
from healthcheck.dashboard.views.common import Labels, as_stored, having, label_pairs, narrowed, to_fix
from healthcheck.dashboard.views.diff import Changed, Since, both_runs, compared, diff_between
from healthcheck.dashboard.views.fixes import entry_of
from healthcheck.dashboard.views.followup import Chosen, ledger_of
from healthcheck.dashboard.waiting import patiently
from healthcheck.errors import HealthcheckError
from healthcheck.model.run import Run
from healthcheck.report.board import board_report
from healthcheck.report.export import COLUMNS, Filter, matching, table
from healthcheck.report.followup.ledger import Entry
from healthcheck.report.group_diff import GroupedDiff
from healthcheck.report.labels import label_names
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.reading import require_results
from healthcheck.report.render import data
from healthcheck.report.render.escaping import csv_of
from healthcheck.report.run_report import RunReport, behind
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
            with patiently():
                return await _send(request, await call(request, request.query))

        routes.both(Operation("GET", path, call, tuple(TYPES[each] for each in formats)), answer)

    return register


def _name_of(run: Run) -> str:
    """A part of a run never has a whole run's name."""
    state = "-unfinished" if run.in_progress else "-cancelled" if run.state == "cancelled" else ""
    return f"run-{run.testrun}{state}"


@download(f"{RUN}/export", "jsonl", "csv", "html")
async def results(
    visit: Visit,
    run: str,
    format: Literal["jsonl", "csv", "html"] = "jsonl",
    label: Labels = [],  # noqa: B006
) -> File:
    """As `healthcheck export` writes it."""
    found, summaries = await visit.run(run), visit.site.summaries
    if format != "html":
        require_results(found)
    if format == "jsonl" and not label:
        chunks = _shown(visit, visit.store.results.raw(found.testrun))
        return File(_name_of(found), format, _whole(visit, found, chunks))
    report = await summaries.open(found, current=True)
    where = await having(visit, report, label)
    if format == "html":
        subject = ", ".join(" = ".join(pair) for pair in label_pairs(label))
        return File(_name_of(found), format, await board_report(summaries.reports, report, where, subject))
    if format == "csv":
        chunks = table(report.tables, Filter(labelled=where))
    else:
        chunks = _shown(visit, matching(visit.store, found, report.tables, Filter(labelled=where)))
    return File(_name_of(found), format, _whole(visit, found, chunks))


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
    chosen = await to_fix(visit, report, label)
    found, waived = await report.entries(entries, chosen.where), chosen.waived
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
        await narrowed(visit, report, label, operator),
    ]
    if fix:
        _, rows, _ = await entry_of(visit, report, fix, label)
        conditions.append(Sql("domain IN (?)", rows))
    return File(f"{_name_of(report.run)}-domains", "csv", _domain_rows(report, all_of(*conditions)))


async def _domain_rows(report: RunReport, where: Sql) -> AsyncIterator[bytes]:
    names = await label_names(report.tables)
    columns = {
        "domain": "domain",
        "unicode": "unicode",
        "worst_level": COLUMNS["worst_level"],
        "score": "score",
    }
    yield csv_of([(*columns, *(f"label {name}" if name in columns else name for name in names))])
    query = f"SELECT {', '.join(columns.values())}, labels FROM domains WHERE ? ORDER BY domain"
    async for page in report.tables.pages(query, where, size=ROWS):
        yield csv_of((*cells, *map(labels.get, names)) for *cells, labels in page)


@download(f"{RUN}/diff/export", "csv")
async def diff(
    visit: Visit,
    run: str,
    since: Since = "previous",
    by: Text = "",
    label: Labels = [],  # noqa: B006
) -> File:
    """As `healthcheck diff --format csv` writes it."""
    earlier, later = await both_runs(visit, run, since)
    found = await diff_between(visit, earlier, later, by, label, all=False)
    rows = data.group_diff_rows(found) if isinstance(found, GroupedDiff) else data.diff_rows(found)
    body = await asyncio.to_thread(csv_of, rows)
    return File(f"{_name_of(later.run)}-since-{_name_of(earlier.run)}", "csv", body)


@download(f"{RUN}/diff/domains/export", "csv")
async def changed(visit: Visit, run: str, which: Changed) -> File:
    """A row for each domain with one `kind` of change."""
    earlier, later = await both_runs(visit, run, which.since)
    changes, _ = await compared(visit, earlier, later)
    found = [domain for (domain,) in await changes.tables.rows("?", await which.rows(changes))]
    rows = _domain_rows(which.run_with_all(earlier, later), among("domain", found))
    return File(f"{_name_of(later.run)}-since-{_name_of(earlier.run)}-{which.kind}", "csv", rows)


@download("/set/domains/export", "csv")
async def members(visit: Visit, name: Text) -> File:
    """A row for each member with its labels, which `healthcheck set add` reads back."""
    await visit.set(name)
    names: dict[str, None] = {}
    async for page in visit.store.sets.members(name):
        names |= {label: None for member in page for label in member.labels}
        await asyncio.sleep(0)

    async def rows() -> AsyncIterator[bytes]:
        yield csv_of([("domain", *names)])
        async for page in visit.store.sets.members(name):
            yield csv_of((member.domain, *map(member.labels.get, names)) for member in page)

    return File("members", "csv", rows())


@download("/followup/export", "csv")
async def ledger(visit: Visit, name: Text, chosen: Chosen) -> File:
    """As `healthcheck followup list --format csv` writes it."""
    if (found := await ledger_of(visit, name)) is None:
        return File("followup", "csv", csv_of([Entry.__struct_fields__]))
    return File("followup", "csv", found.csv(await chosen.selection(visit, found), chosen.states))


async def _shown(visit: Visit, pages: AsyncIterator[list[bytes]]) -> AsyncIterator[bytes]:
    async for bodies in pages:
        yield b"\n".join([*(bodies if visit.visitor.sees_all else map(without_optout_reasons, bodies)), b""])


async def _whole(visit: Visit, run: Run, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield chunk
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
            await asyncio.sleep(
                0
            )  # neither the embedded store nor a quick client gives way to other requests
    except Exception as error:
        if not isinstance(error, ConnectionError):
            log.error("%s was cut short: %s", name, error, exc_info=not isinstance(error, HealthcheckError))
        if request.transport:
            request.transport.abort()  # so that the client does not take a part for the whole
    return response
