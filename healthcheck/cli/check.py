import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.engine.dns.resolve.hints import Hosts
    from healthcheck.engine.dns.wire.records import Ds
    from healthcheck.model.optout import OptOut
    from healthcheck.model.result import Result

LEVELS = click.Choice(["DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False)


@click.command("check")
@click.argument("domain", required=False)
@click.option("--test", "tests", metavar="CASE|AREA", multiple=True, help="Run only this. Repeats.")
@click.option("--ns", metavar="NAME[/IP]", multiple=True, help="Test on this server, undelegated. Repeats.")
@click.option("--ds", metavar="TAG,ALG,TYPE,DIGEST", multiple=True, help="Test with this DS record. Repeats.")
@click.option("--level", type=LEVELS, metavar="LEVEL", help="The lowest level to show; default: NOTICE.")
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
    as_json: bool,
    as_list: bool,
) -> None:
    """Examine one domain. Exits with 1 if it has an error, and with 3 if it could not be measured.

    It stores nothing, and reads only the store's opt-outs.
    """
    import msgspec

    from healthcheck.cli import verdict
    from healthcheck.config import override
    from healthcheck.engine import gather
    from healthcheck.engine.checks.registry import select
    from healthcheck.engine.dns.facts.zone import Proposal
    from healthcheck.model.finding import Level

    chosen = select(tests, "--test")
    if as_list:
        cases = gather.catalogue(settings).cases
        listed = {case.id: cases[case.id] for case in chosen} or cases
        click.echo(msgspec.json.encode(listed) if as_json else verdict.case_list(listed))
        return
    if domain is None:
        raise click.UsageError("Name the domain to check, or use --list.")
    name = _name_in(domain)
    proposal = Proposal(_hosts(ns), tuple(_ds_record(name, text) for text in ds))
    shown = Level(level.upper() if level else settings.checks.keep)
    # Errors decide the exit status even when they are not shown.
    keep = min(shown, Level.ERROR, key=lambda level: level.rank)
    collectors = list(dict.fromkeys(case.collector for case in chosen)) or settings.crawl.collect
    optouts = await _optouts(settings)
    async with gather.open_gatherer(override(settings, {"checks.keep": keep.value}), tests=tests) as gatherer:
        gatherer.obey(optouts)
        try:
            result = await gatherer.examine(name, 0, collectors, proposal)
        except TimeoutError:
            raise Unavailable("not measured: budget.seconds ran out on the way to the parent zone") from None
    worst = result.worst_level()
    if as_json:
        for findings in result.dnscheck, result.mailcheck, result.webcheck:
            if findings:
                findings[:] = [finding for finding in findings if finding.level.rank >= shown.rank]
        click.echo(msgspec.json.encode(result))
    else:
        on = [case for case in select(gather.case_versions(settings), "") if case.collector in collectors]
        cases = [case.id for case in chosen or on]
        verdict.show(result, gather.catalogue(settings), cases, shown, by_name=bool(tests))
    if worst and worst.rank >= Level.ERROR.rank:
        sys.exit(1)
    asked = [case.id for case in chosen] or collectors
    if not (chosen and worst) and (reason := _blind_spot(result, asked)):
        raise Unavailable(f"not measured: {reason}")


def _name_in(argument: str) -> str:
    from healthcheck.names import normalise

    if "://" not in argument:
        return normalise(argument)
    from healthcheck.importers.cells import domain_in

    return domain_in(argument)


async def _optouts(settings: "Settings") -> list["OptOut"]:
    from healthcheck.store import file_of, open_store

    if (file := file_of(settings.store)) and not os.path.exists(file):
        return []
    try:
        async with open_store(settings.store, reading=True) as store:
            return await store.optouts.active()
    except Unavailable as error:
        raise Unavailable(f"cannot read the opt-outs: {error}") from None


def _blind_spot(result: "Result", asked: Sequence[str]) -> str | None:
    """Why the domain's servers, or all that was asked for, could not be measured."""
    reasons = {what: reason for reason, affected in result.unmeasured.items() for what in affected}
    if result.dns:
        return None if result.dns.status else reasons.get("basic02")
    return reasons[asked[0]] if asked and all(what in reasons for what in asked) else None


def _hosts(options: tuple[str, ...]) -> "Hosts":
    from healthcheck.engine.net.addresses import canonical
    from healthcheck.names import normalise

    hosts: Hosts = {}
    for option in options:
        name, _, address = option.partition("/")
        try:
            name = normalise(name)
            hosts[name] = tuple({*hosts.get(name, ()), *([canonical(address)] if address else [])})
        except BadInput as error:
            raise BadInput(f"--ns {option}: {error}") from None
    return hosts


def _ds_record(name: str, option: str) -> "Ds":
    from healthcheck.engine.dns.facts.dnssec.anchor import ds_record

    try:
        return ds_record(name, option.split(","))
    except ValueError:
        raise BadInput(
            f"--ds {option}: expected a key tag, an algorithm, a digest type and a digest in hex"
        ) from None
