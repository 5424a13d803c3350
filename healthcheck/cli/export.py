from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import LEVELS, format_option, label_option
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, reports_of, run_argument
from healthcheck.names import server_named
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run
    from healthcheck.report.export import Filter
    from healthcheck.store import Store


@click.command()
@run_argument
@format_option("jsonl", "csv", "html")
@click.option("--level", type=LEVELS, help="Only domains with a finding of this level or worse.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only domains with this finding. Repeats.")
@click.option(
    "--server",
    "servers",
    metavar="NAME|IP",
    multiple=True,
    help="Only domains that use this server. Repeats.",
)
@label_option
@garbage_collected_seldom()
@with_settings("store")
async def command(
    settings: "Settings",
    which: str,
    domainset: str | None,
    form: str,
    level: str | None,
    tags: tuple[str, ...],
    servers: tuple[str, ...],
    labels: list[tuple[str, str]],
) -> None:
    """Write out a run's results. RUN is a number or `latest`.

    jsonl is each result as it is stored, csv has a row for each finding, and html is the report.
    """
    from healthcheck.report.reading import require_results
    from healthcheck.report.render.words import caveat

    async with open_run(settings, which, domainset, reading=True) as (store, run):
        out = Output()
        unfiltered = not (level or tags or servers or labels)
        if form != "html" or not unfiltered:
            require_results(run)
        if warning := caveat(run):
            say(warning)
        if form == "jsonl" and unfiltered:
            async for bodies in store.results.raw(run.testrun):
                out.write(b"\n".join([*bodies, b""]))
            return

        from healthcheck.model.finding import Level
        from healthcheck.report.export import Filter
        from healthcheck.report.labels import labelled

        wanted = Filter(
            Level(level) if level else None,
            {tag.upper() for tag in tags},
            set(map(server_named, servers)),
            await labelled(store, run.domainset, labels) if labels else None,
        )
        await {"jsonl": _jsonl, "csv": _csv, "html": _html}[form](settings, store, run, wanted, out)


async def _jsonl(_settings: "Settings", store: "Store", run: "Run", wanted: "Filter", out: Output) -> None:
    from healthcheck.report.export import matching

    async for page in matching(store, run, wanted):
        out.write(b"".join([body + b"\n" for body, _ in page]))


async def _csv(settings: "Settings", store: "Store", run: "Run", wanted: "Filter", out: Output) -> None:
    from healthcheck.report.export import table
    from healthcheck.services.catalogue import catalogue

    async for rows in table(store, run, catalogue(settings), wanted):
        out.rows(rows)


async def _html(settings: "Settings", store: "Store", run: "Run", wanted: "Filter", out: Output) -> None:
    from healthcheck.report.export import matching
    from healthcheck.report.labels import positions_of, summaries_of
    from healthcheck.report.render import html

    report = await reports_of(store, settings).open(run)
    part, subject = report.summary, ""
    if wanted:
        domains = {domain async for page in matching(store, run, wanted) for _, domain in page}
        [part], subject = await summaries_of(report, [await positions_of(report, domains)]), "A selection"
    out.write(html.page("report", run=run, whole=report.summary, summary=part, subject=subject, groups={}))
