from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import by_option, format_option, label_option, labels_in_words
from healthcheck.cli.which_run import open_run, reports_of, run_argument
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.catalogue import Catalogue
    from healthcheck.store import Store

ROWS = 10


@click.command()
@run_argument
@format_option()
@by_option("A league table")
@click.option(
    "--groups",
    "most",
    metavar="N",
    type=click.IntRange(1, 5000),
    default=50,
    show_default=True,
    help="With --by: the largest N groups, and the others as one.",
)
@label_option
@garbage_collected_seldom()
@with_settings("store")
async def command(
    settings: "Settings",
    which: str,
    domainset: str | None,
    form: str,
    by: str | None,
    most: int,
    labels: list[tuple[str, str]],
) -> None:
    """Show how healthy a run's domains are. RUN is a number or `latest`."""
    from healthcheck.report.labels import labelled
    from healthcheck.report.league import league
    from healthcheck.report.render import data, text
    from healthcheck.report.render.league import lines
    from healthcheck.report.tables.connection import EVERY

    out, subject = Output(), labels_in_words(labels)
    async with open_run(settings, which, domainset, reading=True) as (store, run):
        reports = reports_of(store, settings)
        report = await reports.open(run)
        where = await labelled(report.tables, labels) if labels else EVERY
        table = await league(reports, report, by, labels, most, brief=form == "text") if by else None
        if form == "html":
            from healthcheck.report.board import board_report

            out.write(await board_report(reports, report, where, subject, table))
            return
        summary = await report.summary_of(where)

    if form == "json":
        out.json(data.report(run, report.summary, summary, table))
    elif form == "csv":
        out.rows(data.report_rows(run, summary, table))
    else:
        out.lines(text.heading(run, report.summary))
        if subject:
            out.lines(text.group(subject, summary))
        out.lines([*text.scores(summary), *(lines(table) if table else text.figures(summary, ROWS))])


async def print_overview(store: "Store", number: int, catalogue: "Catalogue") -> None:
    """How the run went, its domains by level, and their most common problems."""
    from healthcheck.report.overview import overview
    from healthcheck.report.render import text

    run = await store.runs.find(str(number))
    summary = await overview(store, run, catalogue)
    Output().lines([*text.heading(run, summary), *text.figures(summary, ROWS)])
