from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.selection import with_selection
from healthcheck.cli.tables import expiry, print_table, utc
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, set_option
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from msgspec import Struct

    from healthcheck.config import Settings
    from healthcheck.model.followup import State
    from healthcheck.report.followup.ledger import Entry, Ledger, Progress
    from healthcheck.report.followup.selection import Selection

STATES = click.Choice(["open", "notified", "waived", "fixed", "returned"], case_sensitive=False)
SHOWN = 100
which_set = set_option("By default, the set of the latest run.")
formats = format_option("text", "json", "csv")


@click.group("followup")
def command() -> None:
    """Keep track of who was told of which fault, and of what was fixed or waived."""


@command.command("list")
@which_set
@formats
@click.option("--state", "states", type=STATES, multiple=True, help="Only entries in this state. Repeats.")
@click.option("--domain", "domains", metavar="DOMAIN", multiple=True, help="Only this domain. Repeats.")
@click.option("--recipient", metavar="NAME", help="Only what this recipient was told of.")
@click.option("--all", "everything", is_flag=True, help=f"As text, more than the first {SHOWN} entries.")
@garbage_collected_seldom()
@with_settings("store")
@with_selection
async def list_entries(
    settings: Settings,
    domainset: str | None,
    form: str,
    states: Sequence[State],
    domains: Sequence[str],
    recipient: str | None,
    everything: bool,
    selection: Selection,
) -> None:
    """List each domain and cause, with its state. What is still to be fixed comes first."""
    from dataclasses import replace

    from healthcheck.names import normalise
    from healthcheck.report.followup.ledger import Entry

    selection = replace(selection, domains=[normalise(domain) for domain in domains], recipient=recipient)
    async with _open_ledger(settings, domainset) as ledger:
        if form == "csv":
            async for lines in ledger.csv(selection, states):
                Output().write(lines)
            return
        if form == "json":
            await _write(ledger.entries(selection, states), Entry, form)
            return
        counts = await ledger.counts(selection)
        pages = ledger.entries(selection, states, limit=None if everything else SHOWN)
        rows = [
            (e.domain, e.cause, e.state, e.level, e.first_seen, e.last_seen, _note(e))
            async for page in pages
            for e in page
        ]
        if rows:
            print_table(("Domain", "Cause", "State", "Level", "First seen", "Last seen", "Note"), rows)
        click.echo("\n" * bool(rows) + ", ".join(f"{count:,} {state}" for state, count in counts.items()))
        if len(rows) < sum(counts[state] for state in set(states or counts)):
            say(f"These are the first {SHOWN}; --all shows the rest.")
        if ledger_progress := await ledger.progress():
            click.echo()
            _print_progress(ledger_progress)


@command.command()
@which_set
@formats
@with_settings("store")
async def summary(settings: Settings, domainset: str | None, form: str) -> None:
    """Give, for each recipient, the share that is fixed and the median days from a letter to a fix."""
    from healthcheck.report.followup.ledger import Progress

    async with _open_ledger(settings, domainset) as ledger:
        progress = await ledger.progress()
    if form != "text":
        await _write(_one_page(progress), Progress, form)
    elif progress:
        _print_progress(progress)
    else:
        say("Nobody has been notified yet.")


@command.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--ticket", metavar="TEXT", default="", help="Your own reference, to keep with them.")
@with_settings("store")
async def notified(settings: Settings, folder: Path, ticket: str) -> None:
    """Record that the letters in FOLDER went out. First remove those that did not."""
    from healthcheck.report.render.words import plural
    from healthcheck.services import followup
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking="run that these letters are about") as store:
        new, found = await followup.record_letters(store, folder, ticket, _user())
    known = f"; {found - new:,} had been recorded before" if new < found else ""
    say(f"Recorded {plural(new, 'letter')} as sent{known}.")


@command.command()
@click.argument("domain", required=False)
@click.option("--operator", metavar="NAME", help="In place of DOMAIN: all that this operator must fix.")
@click.option("--cause", metavar="ID", help="Only this cause, such as open-recursion.")
@click.option("--until", metavar="DATE|DAYS", help="Its last day (UTC) as YYYY-MM-DD, or a number of days.")
@click.option("--reason", metavar="TEXT", help="Why the fault is accepted. The set's users can read it.")
@click.option("--undo", is_flag=True, help="End the waiver now.")
@set_option("By default the set of the latest run, or else the only one that has the domain.")
@with_settings("store")
async def waive(
    settings: Settings,
    domain: str | None,
    operator: str | None,
    cause: str | None,
    until: str | None,
    reason: str | None,
    undo: bool,
    domainset: str | None,
) -> None:
    """Accept faults for a time, so that `fixes`, letters and `diff --fail-on` leave them out."""
    from healthcheck.cli.which_run import show_progress
    from healthcheck.report.render.words import plural
    from healthcheck.services import followup
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.stores import open_store

    if not undo and (until is None or reason is None):
        raise click.UsageError("A waiver needs --until and --reason.")
    target, words = followup.target_of(domain, operator), catalogue(settings)
    cause = None if cause is None else followup.known_cause(words, cause)
    async with open_store(settings.store, seeking="set") as store:
        domainset = await followup.set_of(store, target, domainset)
        if undo:
            ended = await followup.undo_waivers(store, domainset, target, cause, _user())
            say(f"Ended {plural(ended, 'waiver')} for {target[1]} in the set {domainset}.")
        else:
            ledger = await followup.ledger_of(store, words, domainset, show_progress)
            waiver, covered = await followup.waive(
                store, words, domainset, ledger, target, cause, until or "", reason or "", _user()
            )
            what = f"{waiver.cause or 'every cause'} for the {waiver.kind} {waiver.target}"
            say(f"Waived {what} in the set {domainset}, until {utc(waiver.until)} UTC.")
            say(f"It covers {plural(covered, 'cause')} today.")


@command.command()
@which_set
@formats
@with_settings("store")
async def waivers(settings: Settings, domainset: str | None, form: str) -> None:
    """List the waivers, with those that have ended."""
    from healthcheck.model.followup import Waiver
    from healthcheck.services import followup
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True, seeking="set") as store:
        found = await followup.waivers_of(store, await followup.set_of(store, None, domainset))
    if form != "text":
        await _write(_one_page(found), Waiver, form)
    elif found:
        rows = [
            (
                *(w.target, w.kind, w.cause or "all", f"{utc(w.at)} by {w.by}"),
                f"undone {utc(w.undone_at)} by {w.undone_by}" if w.undone_at else expiry(w.until),
                w.reason,
            )
            for w in found
        ]
        print_table(("Target", "Kind", "Cause", "Made (UTC)", "Until (UTC)", "Reason"), rows)
    else:
        say("There are no waivers.")


@asynccontextmanager
async def _open_ledger(settings: Settings, domainset: str | None) -> AsyncIterator[Ledger]:
    from healthcheck.cli.which_run import show_progress
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.followup import open_ledger

    async with open_run(settings, "latest", domainset, reading=True) as (store, run):
        yield await open_ledger(store, catalogue(settings), run, show_progress, to_date=True)


def _user() -> str:
    import getpass
    import os

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return f"uid {os.getuid()}"


def _note(entry: Entry) -> str:
    notes = (
        entry.fixed and f"found fixed {entry.fixed}",
        entry.state == "waived" and f"until {entry.waived_until}, by {entry.waived_by}: {entry.reason}",
        entry.notified and f"{entry.recipient} told {entry.notified}",
        entry.ticket and f"ticket {entry.ticket}",
        entry.unmeasured and "not measured since",
    )
    return "; ".join(note for note in notes if note)


def _print_progress(progress: Sequence[Progress]) -> None:
    print_table(
        (
            "Recipient",
            "Letters",
            "Last",
            "Told of",
            "Fixed",
            "Share",
            "Median days",
            "Returned",
            "Not measured",
        ),
        [
            (
                *(each.recipient, each.letters, each.last_letter, f"{each.notified:,}", f"{each.fixed:,}"),
                "-" if each.share_fixed is None else f"{each.share_fixed:.0%}",
                "-" if each.median_days is None else each.median_days,
                f"{each.returned:,}",
                f"{each.unmeasured:,}",
            )
            for each in progress
        ],
    )


async def _one_page(rows: Sequence[Struct]) -> AsyncIterator[Sequence[Struct]]:
    if rows:
        yield rows


async def _write(pages: AsyncIterator[Sequence[Struct]], kind: type[Struct], form: str) -> None:
    """As CSV or as one JSON array, a page at a time."""
    from msgspec import json, structs

    out = Output()
    if form == "csv":
        out.rows([kind.__struct_fields__])
        async for page in pages:
            out.rows(map(structs.astuple, page))
        return
    opening = b"[\n"
    async for page in pages:
        out.write(opening + b",\n".join(map(json.encode, page)))
        opening = b",\n"
    out.write(b"[]\n" if opening == b"[\n" else b"\n]\n")
