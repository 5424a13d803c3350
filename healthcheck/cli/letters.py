"""The options of `fixes --format eml`, and what it says."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from healthcheck.cli.options import Command
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.model.run import Run
    from healthcheck.report.followup.selection import Selection
    from healthcheck.store import Store

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    click.option("--from", "sender", metavar="ADDRESS", help="Letters: as in 'Registry <dns@nic.example>'."),
    click.option("--to", metavar="LABEL", help="Letters: the label that holds each recipient's address."),
    click.option("--contacts", metavar="FILE", type=_FILE, help="Letters: a table of names and addresses."),
    click.option(
        "--top", metavar="N", type=click.IntRange(1), help="Letters: only to the N worst recipients."
    ),
    click.option("--due", metavar="DATE|DAYS", help="Letters: when it should be fixed. Default: 14."),
    click.option("--template", metavar="FILE", type=_FILE, help="Letters: a Jinja template for their text."),
)


def letter_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        option(command)
    return command


def check_letter_options(
    form: str, folder: Path | None, by: str | None, limit: int | None, options: dict[str, Any]
) -> None:
    if form != "eml":
        if any(value is not None for value in options.values()):
            raise click.UsageError(
                "--from, --to, --contacts, --top, --due and --template go with --format eml"
            )
    elif not (folder and options["sender"]):
        raise click.UsageError("--format eml needs --write FOLDER and --from ADDRESS")
    elif limit:
        raise click.UsageError("--limit does not apply to letters; --top N writes to the N worst recipients")
    elif options["to"] and not by:
        raise click.UsageError("--to goes with --by; operators' addresses come from --contacts or the SOA")
    elif by and not (options["to"] or options["contacts"]):
        raise click.UsageError("letters --by a label need addresses: give --to LABEL or --contacts FILE")


async def write_letters(
    store: "Store", settings: "Settings", run: "Run", selection: "Selection", folder: Path, **options: Any
) -> None:
    from healthcheck.cli.which_run import show_progress
    from healthcheck.report.render.words import caveat, plural, some_of
    from healthcheck.services import letters

    if warning := caveat(run):
        say(warning)
    by = options["by"]
    outcome = await letters.write(
        store, settings, run, selection, folder, letters.Options(**options), show_progress
    )
    say(f"Wrote {plural(outcome.written, 'letter')} to {folder}. Nothing was sent.")
    if outcome.waived:
        say(f"Left out: {plural(outcome.waived, 'waived cause')}.")
    if outcome.nobodys:
        why = (
            f"without the label {by}, or only the registry can fix"
            if by
            else "for the registrar or at a bare address"
        )
        say(f"Left out: {plural(outcome.nobodys, 'cause')} {why}.")
    if names := outcome.no_address:
        say(
            f"Left out: {plural(len(names), 'recipient')} with no usable address ({some_of(names)}). "
            "--contacts can give one."
        )
    if outcome.beyond_top:
        say(f"Left out: {plural(outcome.beyond_top, 'recipient')} beyond --top.")
    if names := outcome.several_addresses:
        say(f"The domains of {some_of(names)} give several addresses; each letter goes to the commonest.")
    if outcome.written:
        say(f"Once they are sent: healthcheck followup notified {shlex.quote(str(folder))}")
