"""Lists of domains as arguments, for `set` and `scan`."""

import functools
from typing import TYPE_CHECKING, Any

import click

from healthcheck.cli.options import Command
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.importers.sets import SetChange

encoding_option = click.option(
    "--encoding", default="utf-8", metavar="NAME", help="Of a file with no byte-order mark. Default: utf-8."
)


def with_lists(command: Command, required: bool = True) -> Command:
    """Add FILE|DOMAIN... and the options that settle a list's format, as `arguments` and `form`."""

    @click.argument("arguments", metavar="FILE|DOMAIN...", nargs=-1, required=required)
    @click.option("--column", metavar="HEADING|N", help="The column of domains, where several could be.")
    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook, where several hold domains.")
    @encoding_option
    @functools.wraps(command)
    def run(column: str | None, sheet: str | None, encoding: str, **others: Any) -> Any:
        from healthcheck.importers.lists import ListFormat

        return command(form=ListFormat(column, sheet, encoding), **others)

    return run


with_optional_lists = functools.partial(with_lists, required=False)


def say_totals(name: str, outcome: "SetChange", changed: str, unchanged: str) -> None:
    tally = outcome.tally
    counts = {
        unchanged: outcome.unchanged,
        "repeated": outcome.repeated,
        "rejected": tally.rejected,
        "skipped (empty, comment, title or header)": tally.skipped,
    }
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    say(f"Set {name}: {outcome.changed:,} {changed}{others}; {tally.rows:,} read in all.")
