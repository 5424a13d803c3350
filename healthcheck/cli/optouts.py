from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import click

from healthcheck.cli.options import json_option, with_settings, yes_option
from healthcheck.cli.progress import asking
from healthcheck.cli.tables import expiry, print_json, print_table, utc
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings


@click.group("optout")
def command() -> None:
    """Keep the crawler from domains and networks whose holders ask it."""


@command.command()
@click.argument("target", metavar="DOMAIN|NETWORK")
@click.option("--reason", required=True, help="Who asked, and why. Only administrators see it.")
@click.option(
    "--level",
    type=click.Choice(["no-contact", "dns-only"]),
    default="no-contact",
    show_default=True,
    help="dns-only still allows DNS queries.",
)
@click.option("--expires", metavar="DATE|DAYS", help="Its last day (UTC) as YYYY-MM-DD, or days such as 90d.")
@yes_option
@with_settings("store")
async def add(
    settings: Settings,
    target: str,
    reason: str,
    level: Literal["no-contact", "dns-only"],
    expires: str | None,
    yes: bool,
) -> None:
    """Opt out a domain with all below it, or an address or network.

    It asks first if that weakens an opt-out, or covers a top-level domain or more.
    """
    from healthcheck.services import optouts
    from healthcheck.services.stores import open_store

    optout = optouts.parse(target, reason, level, expires)
    async with open_store(settings.store) as store:
        replaced = await optouts.add(store, optout, asking(yes))
    note = ", in place of its earlier opt-out" if replaced else ""
    say(
        f"The {optout.kind} {optout.target} is opted out ({level}){note}. "
        "Running daemons obey within a minute."
    )


@command.command()
@click.argument("target", metavar="DOMAIN|NETWORK")
@with_settings("store")
async def remove(settings: Settings, target: str) -> None:
    """Remove an opt-out."""
    from healthcheck.services import optouts
    from healthcheck.services.stores import open_store

    async with open_store(settings.store) as store:
        say(f"The opt-out for {await optouts.remove(store, target)} is removed.")


@command.command("list")
@json_option
@with_settings("store")
async def list_optouts(settings: Settings, as_json: bool) -> None:
    """List the opt-outs, expired ones too."""
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True) as store:
        optouts = await store.optouts.all()
    if as_json:
        print_json(optouts)
    elif optouts:
        print_table(
            ("Target", "Level", "Created (UTC)", "Expires (UTC)", "Reason"),
            [(one.target, one.level, utc(one.created), expiry(one.expires), one.reason) for one in optouts],
        )
    else:
        say("There are no opt-outs.")
