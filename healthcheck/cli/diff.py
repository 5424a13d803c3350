import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import LEVELS, format_option
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import find_run, set_option
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings

DOMAINS_SHOWN = 12


@click.command()
@click.argument("earlier", metavar="RUN")
@click.argument("later", metavar="RUN")
@set_option()
@format_option()
@click.option("--fail-on", type=LEVELS, help="Exit with status 1 if a problem of this level or worse is new.")
@click.option(
    "--all", "everything", is_flag=True, help="List every domain, those of persisting problems too."
)
@garbage_collected_seldom()
@with_settings("store")
async def command(
    settings: "Settings",
    earlier: str,
    later: str,
    domainset: str | None,
    form: str,
    fail_on: str | None,
    everything: bool,
) -> None:
    """Show what changed from one run to another.

    RUN is a number or `latest`. The first may be `previous`: the set's finished run before the second.
    Beside a number, `latest` is of that run's set.
    """
    from healthcheck.cli.which_run import show_progress
    from healthcheck.model.finding import Level
    from healthcheck.report.diff import HEADINGS, compare, previous
    from healthcheck.report.render import data, text
    from healthcheck.report.render.words import caveat
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True, seeking=f"run {later}") as store:
        if earlier == "previous":
            after = await find_run(store, later, domainset)
            before = await previous(store, after)
        elif earlier == "latest":
            after = await find_run(store, later, domainset)
            before = await store.runs.find(earlier, after.domainset)
        else:
            before = await store.runs.find(earlier, domainset)
            after = await store.runs.find(later, before.domainset if later == "latest" else domainset)
        changes = await compare(store, catalogue(settings), before, after, show_progress)
        found = await changes.diff(list_persisting=everything)

    out, caveats = Output(), [warning for run in (before, after) if (warning := caveat(run))]
    for warning in caveats:
        say(warning)
    if form == "json":
        out.json(found)
    elif form == "csv":
        out.rows(data.diff_rows(found))
    elif form == "html":
        from healthcheck.report.render.html import page

        out.write(page("diff", diff=found, headings=HEADINGS, before=before, after=after, caveats=caveats))
    else:
        out.lines(text.diff(found, HEADINGS, None if everything else DOMAINS_SHOWN))
    if fail_on and found.has_new(Level(fail_on)):
        sys.exit(1)
