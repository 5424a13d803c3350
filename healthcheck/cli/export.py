from pathlib import Path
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


@click.command()
@run_argument
@format_option("jsonl", "csv", "html", "parquet")
@click.option("--output", "folder", metavar="FOLDER", type=click.Path(path_type=Path), help="For parquet.")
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
    folder: Path | None,
    level: str | None,
    tags: tuple[str, ...],
    servers: tuple[str, ...],
    labels: list[tuple[str, str]],
) -> None:
    """Write out a run's results. RUN is a number or `latest`.

    jsonl is each result as it is stored, csv has a row for each finding, and html is the report.
    parquet writes the run's tables to a folder.
    """
    from healthcheck.report.reading import require_results
    from healthcheck.report.render.words import caveat

    if (form == "parquet") != (folder is not None):
        raise click.UsageError("--format parquet needs --output FOLDER. Other formats go to standard output.")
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
        from healthcheck.report.export import Filter, matching, table
        from healthcheck.report.labels import labelled

        reports = reports_of(store, settings)
        report = await reports.open(run) if form == "html" else None
        wanted = Filter()
        if run.has_results:
            tables = report.tables if report else await reports.cache.open(run)
            wanted = Filter(
                Level(level) if level else None,
                {tag.upper() for tag in tags},
                set(map(server_named, servers)),
                await labelled(tables, labels),
            )
        if report:
            from healthcheck.report.board import board_report

            out.write(
                await board_report(reports, report, wanted.domains, "" if unfiltered else "A selection")
            )
        elif folder:
            from healthcheck.report.query import write_parquet

            await write_parquet(tables, folder, wanted.domains)
            say(f"Wrote {', '.join(f'{name}.parquet' for name in tables.files)} to {folder}.")
        elif form == "csv":
            async for lines in table(tables, wanted):
                out.write(lines)
        else:
            async for bodies in matching(store, run, tables, wanted):
                out.write(b"\n".join([*bodies, b""]))
