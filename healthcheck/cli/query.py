import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import find_run, set_option

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.command()
@click.argument("sql")
@click.option(
    "--run", "which", metavar="RUN", multiple=True, help="A number or `latest`, the default. Repeats."
)
@set_option()
@format_option("text", "csv", "json")
@with_settings("store")
async def command(
    settings: "Settings", sql: str, which: tuple[str, ...], domainset: str | None, form: str
) -> None:
    """Ask about runs in SQL.

    SQL is one SELECT in DuckDB's dialect, or - for standard input. The tables are domains, findings, causes,
    servers and coverage, and `DESCRIBE domains` lists a table's columns.
    """
    from healthcheck.cli.progress import progress
    from healthcheck.report.query import answer
    from healthcheck.report.render import grid
    from healthcheck.report.render.words import caveat
    from healthcheck.services.stores import open_store
    from healthcheck.services.tables import open_tables

    sql, which = sys.stdin.read() if sql == "-" else sql, which or ("latest",)
    async with open_store(settings.store, reading=True, seeking=f"run {which[0]}") as store:
        runs = [await find_run(store, each, domainset) for each in which]
        tables = await open_tables(
            store, settings, runs, lambda run: progress(f"Reading run {run.testrun}", run.total)
        )
    for warning in filter(None, map(caveat, runs)):
        say(warning)

    out, first = Output(), True
    async for columns, rows in answer(tables, sql):
        if form == "json":
            out.write((b"[\n" if first else b",\n") + grid.json_objects(columns, rows))
        elif form == "csv":
            out.rows([*[columns] * first, *(map(grid.plain, row) for row in rows)])
        else:
            out.lines(list(grid.aligned(columns, rows, grid.numeric(columns, rows)))[not first :])
        first = False
    if form == "json":
        out.write(b"\n]\n")
