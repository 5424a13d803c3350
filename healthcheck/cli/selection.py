"""The options that choose causes, for `fixes`, `recheck` and `followup list`."""

import functools
from typing import TYPE_CHECKING, Any

import click

from healthcheck.cli.options import Command
from healthcheck.cli.report_options import LEVELS, label_option

if TYPE_CHECKING:
    from healthcheck.config import Settings

_OPTIONS = (
    click.option(
        "--seen-in",
        metavar="N",
        type=click.IntRange(1, 1_000_000),
        default=1,
        help="Only causes that were there in the set's last N runs that measured them.",
    ),
    click.option("--level", type=LEVELS, metavar="LEVEL", help="Only causes of this level or worse."),
    click.option(
        "--tag",
        "--cause",
        "tags",
        metavar="TAG",
        multiple=True,
        help="Only causes with a finding of this tag, or with this id. Repeats.",
    ),
    click.option(
        "--operator",
        "operators",
        metavar="NAME",
        multiple=True,
        help="Only what this operator can fix. Repeats.",
    ),
    label_option,
)


def with_selection(command: Command) -> Command:
    """Pass the command a `selection`. It goes below `with_settings`."""

    @functools.wraps(command)
    async def run(settings: "Settings", **given: Any) -> Any:
        from healthcheck.services.catalogue import catalogue
        from healthcheck.services.followup import selection_of

        chosen = {name: given.pop(name) for name in ("seen_in", "level", "tags", "operators", "labels")}
        return await command(settings, selection=selection_of(catalogue(settings), **chosen), **given)

    for option in reversed(_OPTIONS):
        option(run)
    return run
