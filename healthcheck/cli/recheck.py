from itertools import groupby
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.selection import with_selection
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, reports_of, run_argument
from healthcheck.services.settings import as_settings

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.catalogue import Catalogue
    from healthcheck.report.followup.selection import Selection
    from healthcheck.services.rechecks import Rechecked

HEADINGS = {"holds": "Still holds", "gone": "Gone", "unmeasured": "Not measured"}
DOMAINS_SHOWN = 12


@click.command()
@run_argument
@format_option("text", "json", "csv")
@with_settings("store", "redis", *NETWORK)
@with_selection
async def command(
    settings: "Settings", which: str, domainset: str | None, form: str, selection: "Selection"
) -> None:
    """Examine again the domains that have the chosen causes, and say what still holds.

    A daemon takes them ahead of other work. Without one they are crawled here, with RUN's settings.
    The recheck gets a run number and counts in the ledger, but it is never `latest` or part of a trend.
    """
    from healthcheck.cli.enqueue import wait_for
    from healthcheck.cli.progress import reporter
    from healthcheck.cli.scan_progress import ShownScan
    from healthcheck.report.render.words import plural
    from healthcheck.services import rechecks, runs, scans
    from healthcheck.services.catalogue import catalogue

    async with open_run(settings, which, domainset) as (store, run):
        options = click.get_current_context().params
        settings = scans.as_recorded(settings, run, as_settings({name: options[name] for name in NETWORK}))
        words, found = catalogue(settings), []
        causes, chosen = await rechecks.choose(await reports_of(store, settings).open(run), selection)
        if causes:
            recheck = await rechecks.start(store, settings, run, chosen)
            say(f"Run {recheck.testrun} rechecks {plural(len(chosen.members))} of run {run.testrun}.")
            if await rechecks.has_daemon(store, settings):
                await wait_for(store, await runs.fill(store, recheck, reporter()))
            else:
                await scans.resume(store, settings, recheck, ShownScan())
            found = await rechecks.outcomes(store, words, recheck.testrun, causes)
        else:
            say(f"Run {run.testrun} has no such cause, so nothing was examined.")
    if form == "json":
        Output().json([each._asdict() for each in found])
    elif form == "csv":
        Output().rows([rechecks.Rechecked._fields, *found])
    elif found:
        _show(found, words)


def _show(found: list["Rechecked"], catalogue: "Catalogue") -> None:
    from healthcheck.report.render.lines import Line, wrapped
    from healthcheck.report.render.words import plural

    out = Output()
    for outcome, heading in HEADINGS.items():
        own = [each for each in found if each.outcome == outcome]
        out.lines([Line(f"{heading}: {plural(len(own), 'cause')}", "heading")])
        for (level, cause), group in groupby(own, lambda each: (each.level, each.cause)):
            names = [each.domain for each in group]
            more = f" and {len(names) - DOMAINS_SHOWN:,} more" if len(names) > DOMAINS_SHOWN else ""
            out.lines([Line(f"  {catalogue.kind(cause).title} ({plural(len(names))}, {level})")])
            out.lines(wrapped(" ".join(names[:DOMAINS_SHOWN]) + more, "    ", "faint"))
