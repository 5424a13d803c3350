from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.which_run import set_option
from healthcheck.errors import BadInput

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.command()
@click.argument("domain")
@format_option("text", "json", "csv")
@set_option("Only the runs of this set.")
@with_settings("store")
async def command(settings: "Settings", domain: str, form: str, domainset: str | None) -> None:
    """Show a domain's health in each run, and what changed."""
    from healthcheck.names import normalise
    from healthcheck.report.history import history
    from healthcheck.report.render import data, text
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.stores import open_store

    domain = normalise(domain)
    async with open_store(settings.store, reading=True, seeking=f"result for {domain}") as store:
        runs = [run for run in await store.runs.all() if domainset in (None, run.domainset)]
        steps = await history(store, catalogue(settings), domain, runs)
    if not steps:
        raise BadInput(f"no run{f' of set {domainset!r}' if domainset else ''} has a result for {domain}")
    if form == "json":
        Output().json({"domain": domain, "runs": steps})
    elif form == "csv":
        Output().rows(data.history_rows(domain, steps))
    else:
        Output().lines(text.history(domain, steps))
