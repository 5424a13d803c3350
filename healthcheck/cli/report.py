from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option, label_option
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
@click.option("--by", metavar="LABEL", help="The figures for each value of this label too.")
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
    from healthcheck.report.labels import label, labelled, largest
    from healthcheck.report.render import data, text
    from healthcheck.report.tables.connection import EVERY

    async with open_run(settings, which, domainset, reading=True) as (store, run):
        report = await reports_of(store, settings).open(run)
        where = await labelled(report.tables, labels) if labels else EVERY
        summary, groups = await report.summary_of(where), {}
        if by:
            group = await largest(report.tables, await label(report.tables, by), where, most)
            groups = await report.summaries_by(group, where)

    out, subject = Output(), ", ".join(f"{name} = {value}" for name, value in labels)
    if form == "json":
        out.json(data.report(run, report.summary, summary, by, groups))
    elif form == "csv":
        out.rows(data.report_rows(run, summary, groups))
    elif form == "html":
        from healthcheck.report.render.html import page

        out.write(
            page(
                "report",
                run=run,
                whole=report.summary,
                summary=summary,
                subject=subject,
                by=by,
                groups=groups,
            )
        )
    else:
        out.lines(text.heading(run, report.summary))
        if subject:
            out.lines(text.group(subject, summary))
        out.lines(text.figures(summary, ROWS))
        for value, part in groups.items():
            out.lines([*text.group(f"{by} = {value}", part), *text.figures(part, ROWS // 2)])


async def print_overview(store: "Store", number: int, catalogue: "Catalogue") -> None:
    """How the run went, its domains by level, and their most common problems."""
    from healthcheck.report.render import text
    from healthcheck.report.reports import overview

    run = await store.runs.find(str(number))
    summary = await overview(store, run, catalogue)
    Output().lines([*text.heading(run, summary), *text.figures(summary, ROWS)])
