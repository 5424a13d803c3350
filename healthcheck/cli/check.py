import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings

if TYPE_CHECKING:
    from healthcheck.config import Settings

LEVELS = click.Choice(["DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False)


@click.command("check")
@click.argument("domain", required=False)
@click.option("--test", "tests", metavar="CASE|AREA", multiple=True, help="Run only this. Repeats.")
@click.option("--ns", metavar="NAME[/IP]", multiple=True, help="Test on this server, undelegated. Repeats.")
@click.option("--ds", metavar="TAG,ALG,TYPE,DIGEST", multiple=True, help="Test with this DS record. Repeats.")
@click.option("--level", type=LEVELS, metavar="LEVEL", help="The lowest level to show; default: NOTICE.")
@click.option("--verbose", "-v", is_flag=True, help="Show every finding, and not only the causes.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--list", "as_list", is_flag=True, help="List the test cases and their tags.")
@with_settings("store", "collect", *NETWORK)
async def command(
    settings: "Settings",
    domain: str | None,
    tests: tuple[str, ...],
    ns: tuple[str, ...],
    ds: tuple[str, ...],
    level: str | None,
    verbose: bool,
    as_json: bool,
    as_list: bool,
) -> None:
    """Examine one domain. Exits with 1 if it has an error, and with 3 if it could not be measured.

    It stores nothing, and reads only the store's opt-outs.
    """
    import msgspec

    from healthcheck.model.finding import Level
    from healthcheck.services import checks, optouts
    from healthcheck.services.catalogue import catalogue

    if as_list:
        from healthcheck.cli.verdict import case_list

        cases = catalogue(settings).cases
        listed = {case: cases[case] for case in checks.case_ids(tests, "--test")} or cases
        click.echo(msgspec.json.encode(listed) if as_json else case_list(listed))
        return
    if domain is None:
        raise click.UsageError("Name the domain to check, or use --list.")
    request = checks.parse_request(domain, ns, ds, tests, prefix="--")
    shown = Level(level.upper() if level else settings.checks.keep)
    outcome = await checks.check(settings, request, await optouts.in_force(settings), shown)
    if as_json:
        click.echo(msgspec.json.encode(checks.trimmed(outcome.result, shown)))
    else:
        from healthcheck.cli import verdict

        verdict.show(
            outcome.result, catalogue(settings), outcome.cases, shown, by_name=bool(tests), verbose=verbose
        )
    outcome.require_verdict()
    if outcome.has_error:
        sys.exit(1)
