"""A text file that was cut short is often still a valid one. What gives it away is all that it lacks."""

from healthcheck.config.prepare import Input
from healthcheck.errors import BadInput
from healthcheck.importers.source import Source

ALWAYS_MAY_GO = 100


def refuse_if_cut(source: Source, before: int, now: int, limits: Input) -> None:
    lost = before - now
    is_steep = lost > max(ALWAYS_MAY_GO, before * limits.max_shrink / 100)
    if is_steep or (lost > 0 and source.ends_mid_line):
        ending = "ends in the middle of a line, and " * source.ends_mid_line
        raise BadInput(
            f"{source.name} seems cut short: it {ending}has {now:,} entries where the last import had "
            f"{before:,}. Nothing was changed. If it is whole, repeat with --force"
        )
