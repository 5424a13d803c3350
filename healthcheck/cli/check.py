import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli import nagios
from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings

FAULTS = ["NOTICE", "WARNING", "ERROR", "CRITICAL"]
LEVELS = click.Choice(["DEBUG", "INFO", *FAULTS], case_sensitive=False)


@click.command("check", cls=nagios.Plugin)
@click.argument("domain", required=False)
@click.option("--test", "tests", metavar="CASE|AREA", multiple=True, help="Run only this. Repeats.")
@click.option("--ns", metavar="NAME[/IP]", multiple=True, help="Test on this server, undelegated. Repeats.")
@click.option("--ds", metavar="TAG,ALG,TYPE,DIGEST", multiple=True, help="Test with this DS record. Repeats.")
@click.option("--level", type=LEVELS, metavar="LEVEL", help="The lowest level to show; default: NOTICE.")
@click.option("--verbose", "-v", is_flag=True, help="Show every finding, and not only the causes.")
@click.option(
    "--fail-on",
    type=click.Choice(FAULTS, case_sensitive=False),
    metavar="LEVEL",
    help="Exit with 1 if a finding has this level or a worse one.",
)
@click.option("--policy", metavar="NAME", help="Accept or reject the domain, as by predelegation.")
@click.option(
    "--format", type=click.Choice(["text", "json", "nagios"]), default="text", help="Default: text."
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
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
    fail_on: str | None,
    policy: str | None,
    format: str | None,
    as_json: bool,
    as_list: bool,
) -> None:
    """Examine one domain. Exits with 1 if it has an error or is rejected, and with 3 if it was not measured.

    It stores nothing, and reads only the store's opt-outs.
    """
    import msgspec

    from healthcheck.model.finding import Level
    from healthcheck.services import checks, optouts
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.policies import Policy

    if as_json and format == "nagios":
        raise click.UsageError("Give --json or --format nagios, and not both.")
    as_json = as_json or format == "json"
    if as_list:
        from healthcheck.cli.verdict import case_list

        cases = catalogue(settings).cases
        listed = {case: cases[case] for case in checks.case_ids(tests, "--test")} or cases
        click.echo(msgspec.json.encode(listed) if as_json else case_list(listed))
        return
    if domain is None:
        raise click.UsageError("Name the domain to check, or use --list.")
    rules = None if policy is None else Policy.named(policy, settings, catalogue(settings))
    collect = click.get_current_context().params["collect"] or ()
    request = checks.parse_request(domain, ns, ds, tests, "--", rules, collect)
    lowest_failing = Level(fail_on.upper()) if fail_on else None
    shown = Level(level.upper() if level else settings.checks.keep)
    async with checks.open_quota(settings) as quota:
        outcome = await checks.check(settings, request, await optouts.in_force(settings), shown, quota)
    if format == "nagios":
        nagios.report(outcome, catalogue(settings), lowest_failing)
    elif as_json:
        fields = msgspec.to_builtins(checks.trimmed(outcome.result, shown))
        click.echo(msgspec.json.encode(fields | (msgspec.to_builtins(outcome.decision) or {})))
    else:
        from healthcheck.cli import verdict

        verdict.show(
            outcome.result, catalogue(settings), outcome.cases, shown, by_name=bool(tests), verbose=verbose
        )
        if outcome.decision:
            verdict.show_decision(outcome.decision)
    if outcome.fails(lowest_failing):
        failing = lowest_failing or Level.ERROR
        if outcome.has_finding(failing) and not (as_json or outcome.has_cause(failing)):
            tags = {f.tag for f in outcome.result.findings() if f.level.rank >= failing.rank}
            say(
                f"The exit status is 1 for advice with a finding of {failing} or worse: "
                f"{', '.join(sorted(tags))}. The setting checks.levels can lower that."
            )
        sys.exit(1)
