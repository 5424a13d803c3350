import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import LEVELS, by_option, format_option, label_option, labels_in_words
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
@click.option(
    "--fail-on",
    type=LEVELS,
    help="Exit with status 1 if a finding of this level or worse is new and not waived.",
)
@click.option(
    "--all", "everything", is_flag=True, help="List every domain, those of persisting problems too."
)
@by_option("Who fixed what")
@label_option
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
    by: str | None,
    labels: list[tuple[str, str]],
) -> None:
    """Show what changed from one run to another.

    RUN is a number or `latest`. The first may be `previous`: the set's finished run before the second.
    Beside a number, `latest` is of that run's set.
    """
    from healthcheck.cli.which_run import show_progress
    from healthcheck.model.finding import Level
    from healthcheck.report.diff import HEADINGS, compare, previous
    from healthcheck.report.group_diff import GroupedDiff, diff_of
    from healthcheck.report.render import data, text
    from healthcheck.report.render.words import caveat, plural
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.followup import new_causes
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
        words = catalogue(settings)
        changes = await compare(store, words, before, after, show_progress)
        found = await diff_of(changes, words, by, labels, list_persisting=everything)
        failing, waived = await new_causes(store, changes, Level(fail_on), labels) if fail_on else (0, 0)

    out, caveats = Output(), [warning for run in (before, after) if (warning := caveat(run))]
    for warning in caveats:
        say(warning)
    if form == "json":
        out.json(found)
    elif form == "csv":
        out.rows(data.group_diff_rows(found) if isinstance(found, GroupedDiff) else data.diff_rows(found))
    elif form == "html":
        from healthcheck.report.render.html import page

        out.write(
            page(
                "diff",
                diff=found,
                headings=HEADINGS,
                before=before,
                after=after,
                caveats=caveats,
                subject=labels_in_words(labels),
            )
        )
    else:
        most = None if everything else DOMAINS_SHOWN
        out.lines(text.diff(found, HEADINGS, most))
        if isinstance(found, GroupedDiff):
            out.lines(text.who_fixed_what(found, most))
    if waived:
        say(f"--fail-on left out {plural(waived, 'waived cause')}.")
    if failing:
        sys.exit(1)
