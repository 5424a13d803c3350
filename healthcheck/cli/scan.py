from typing import TYPE_CHECKING

import click

from healthcheck.cli.lists import say_totals, with_optional_lists
from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.progress import importing
from healthcheck.cli.which_run import find_run, set_option
from healthcheck.services.settings import as_settings

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.importers.lists import ListFormat


@click.command("scan")
@with_optional_lists
@click.option(
    "--resume", metavar="RUN", help="Go on with an interrupted scan, with the settings that it had."
)
@set_option("Crawl this stored set. With --resume: the set whose run is meant.")
@with_settings("store", "redis", "collect", *NETWORK)
async def command(
    settings: "Settings",
    arguments: tuple[str, ...],
    form: "ListFormat",
    resume: str | None,
    domainset: str | None,
) -> None:
    """Crawl some domains here and now, store the results and print a summary.

    A FILE is a plain list, CSV, TSV or xlsx, and may be packed with gzip or zip; - is standard input.
    Scans of the same file are runs of one set, so that `diff` and trends can compare them.
    """
    from healthcheck.cli.report import print_overview
    from healthcheck.cli.scan_progress import ShownScan
    from healthcheck.services import scans, sets
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.stores import open_store
    from healthcheck.store.repositories.runs import IN_PROGRESS

    if bool(arguments) == (resume is not None or domainset is not None):
        raise click.UsageError("Give either FILE|DOMAIN..., --set NAME or --resume RUN.")
    seeking = f"run {resume}" if resume else domainset and f"set {domainset!r}"
    async with open_store(settings.store, seeking=seeking) as store:
        if resume is not None:
            run = await find_run(store, resume, domainset, IN_PROGRESS)
            options = click.get_current_context().params
            given = as_settings({name: options[name] for name in ("collect", *NETWORK)})
            settings = scans.as_recorded(settings, run, given)
            await scans.resume(store, settings, run, ShownScan())
        else:
            if domainset is None:
                with importing() as reporter:
                    domainset, outcome = await sets.for_lists(store, settings, arguments, form, reporter)
                say_totals(domainset, outcome, "added", "already there")
            run = await scans.scan(store, settings, domainset, ShownScan())
        await print_overview(store, run.testrun, catalogue(settings))
