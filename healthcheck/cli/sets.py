import sys
from typing import TYPE_CHECKING

import click

from healthcheck.cli.lists import say_totals, with_lists
from healthcheck.cli.options import with_settings, yes_option
from healthcheck.cli.progress import asking, importing, reporter
from healthcheck.cli.terminal import printable, say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.importers.lists import ListFormat


@click.group("set")
def command() -> None:
    """Keep named sets of domains to crawl."""


@command.command()
@click.argument("name")
@with_lists
@with_settings("store")
async def add(settings: "Settings", name: str, arguments: tuple[str, ...], form: "ListFormat") -> None:
    """Add domains to a set, which is made if need be.

    A FILE is a plain list, CSV, TSV or xlsx, and may be packed with gzip or zip; - is standard input.
    Its other columns are kept as labels.
    """
    from healthcheck.services import sets
    from healthcheck.services.stores import open_store

    async with open_store(settings.store) as store:
        with importing() as reporter:
            name, outcome = await sets.add_lists(store, settings, name, arguments, form, reporter)
    say_totals(name, outcome, "added", "already there")


@command.command()
@click.argument("name")
@with_lists
@with_settings("store")
async def remove(settings: "Settings", name: str, arguments: tuple[str, ...], form: "ListFormat") -> None:
    """Take domains out of a set."""
    from healthcheck.services import sets
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking=f"set {name!r}") as store:
        with importing() as reporter:
            outcome = await sets.remove_lists(store, settings, name, arguments, form, reporter)
    say_totals(name, outcome, "removed", "not in the set")


@command.command()
@click.argument("name")
@with_lists
@with_settings("store")
async def label(settings: "Settings", name: str, arguments: tuple[str, ...], form: "ListFormat") -> None:
    """Attach a file's other columns to a set's members as labels, and add no members.

    Runs keep the labels that the set had when they were queued, so these are for its next runs.
    """
    from healthcheck.services import sets
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking=f"set {name!r}") as store:
        with importing() as reporter:
            outcome = await sets.label(store, settings, name, arguments, form, reporter)
    say_totals(name, outcome, "labelled", "not in the set")


@command.command("list")
@with_settings("store")
async def list_sets(settings: "Settings") -> None:
    """List the sets and their sizes."""
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True) as store:
        sizes = await store.sets.sizes()
    if not sizes:
        say("There are no sets. `healthcheck set add NAME FILE` makes one.")
    width = max(map(len, sizes), default=0)
    for name, size in sizes.items():
        shown = printable(name)
        click.echo(f"{shown:{width}}  {size:>11,}" if sys.stdout.isatty() else f"{shown}\t{size}")


@command.command()
@click.argument("name")
@click.option("--labels/--no-labels", default=None, help="Show labels too. Default: only on a terminal.")
@with_settings("store")
async def show(settings: "Settings", name: str, labels: bool | None) -> None:
    """Print a set's domains, one a line."""
    from healthcheck.importers.sets import size_of
    from healthcheck.names import with_unicode
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, reading=True, seeking=f"set {name!r}") as store:
        await size_of(store, name)
        if sys.stdout.isatty() if labels is None else labels:
            async for members in store.sets.members(name):
                shown = with_unicode if sys.stdout.isatty() else str
                rows = (
                    [shown(m.domain), *(f"{key}={value}" for key, value in m.labels.items())] for m in members
                )
                click.echo("\n".join("\t".join(map(printable, row)) for row in rows))
        else:
            async for domains in store.sets.domains(name):
                click.echo("\n".join(map(printable, domains)))


@command.command()
@click.argument("name")
@click.argument("size", metavar="COUNT|PERCENT%")
@click.option("--from", "source", metavar="SET", help="Draw from this set.")
@click.option("--zone", is_flag=True, help="Draw from the imported zone.")
@click.option("--seed", default="0", help="The same seed draws the same sample. Default: 0.")
@with_settings("store")
async def sample(
    settings: "Settings", name: str, size: str, source: str | None, zone: bool, seed: str
) -> None:
    """Make the set NAME from a random part of another set, or of the imported zone."""
    from healthcheck.services import sets
    from healthcheck.services.stores import open_store

    if zone == (source is not None):
        raise click.UsageError("Give either --from SET or --zone.")
    async with open_store(settings.store) as store:
        with importing() as reporter:
            name, count, total = await sets.sample(store, name, size, source, seed, reporter)
    say(f"Set {name}: {count:,} of {total:,} domains, drawn with seed {seed}.")


@command.command()
@click.argument("name")
@yes_option
@with_settings("store")
async def delete(settings: "Settings", name: str, yes: bool) -> None:
    """Delete a set. Its runs keep their results and labels.

    A later set of the same name starts without this one's runs and users.
    """
    from healthcheck.services import sets
    from healthcheck.services.stores import open_store

    async with open_store(settings.store, seeking=f"set {name!r}") as store:
        size = await sets.delete(store, name, asking(yes), reporter())
    say(f"Set {name}: deleted, with its {size:,} domains.")
