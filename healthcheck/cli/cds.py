from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.tables import print_table, utc
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, run_argument

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.services.cds import DsRequest


@click.command()
@run_argument
@format_option("text", "json", "csv")
@with_settings("store")
async def command(settings: "Settings", which: str, domainset: str | None, form: str) -> None:
    """List the DS changes that domains ask for with CDS and CDNSKEY."""
    from msgspec.structs import asdict

    from healthcheck.services.cds import DsRequest, ds_requests

    async with open_run(settings, which, domainset, reading=True) as (store, run):
        requests = await ds_requests(store, run)
    if form == "json":
        Output().json(requests)
    elif form == "csv":
        cells = [
            asdict(each)
            | {
                "ds": "; ".join(each.ds),
                "authenticated": str(each.authenticated).lower(),
                "stable_since": utc(each.stable_since),
            }
            for each in requests
        ]
        Output().rows([DsRequest.__struct_fields__, *(row.values() for row in cells)])
    elif requests:
        print_table(
            ("Domain", "Action", "Authenticated", "Stable since (UTC)", "DS, or why not"),
            [*map(_row, requests)],
        )
    else:
        say(f"No domain in run {run.testrun} asks for a change of its DS records.")
    if unmeasured := sum(each.action == "unmeasured" for each in requests):
        say(
            f"{unmeasured:,} of the requests could not be checked, so do not act on them yet. Each needs an "
            "answer from every address of its name servers, so crawl from a host with both IPv4 and IPv6: "
            "`healthcheck doctor` tests that."
        )


def _row(request: "DsRequest") -> tuple[str, ...]:
    authenticated = "yes" if request.authenticated else "no"
    detail = request.explanation or "; ".join(request.ds)
    return request.domain, request.action, authenticated, utc(request.stable_since), detail
