"""Telling whether a file was cut short. What is left of a text file is often still a valid one."""

from collections.abc import AsyncIterable, Callable
from typing import Any

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.spool import Spool

ALWAYS_MAY_GO = 100
MID_LINE = "ends in the middle of a line"


async def refuse_if_cut(
    name: str,
    new: Spool,
    known: AsyncIterable[list[str]],
    limits: Input,
    flaw: str | None,
    order: Callable[[str], Any],
) -> None:
    """Refuse a file that would lose known entries, if it has a `flaw`, has shrunk much or lacks the last one.

    `order` ranks the entries as the file is expected to have them.
    """
    before, lost, last = 0, None, list[str]()
    async for page in known:
        before += len(page)
        last = [max(last + page, key=order)] if page else last
        if flaw and not lost:
            lost = next((entry for entry in page if entry not in new), None)
    if before - len(new) > max(ALWAYS_MAY_GO, before * limits.max_shrink / 100):
        sign = f"has {len(new):,} entries where there were {before:,}"
    elif lost:
        sign = f"{flaw}, and lacks {lost}"
    elif before > ALWAYS_MAY_GO and last[0] not in new:
        sign = f"lacks {last[0]}, which came last before"
    else:
        return
    raise BadInput(
        f"{name} seems cut short: it {sign}. Nothing was changed. If it is whole, repeat with --force"
    )
