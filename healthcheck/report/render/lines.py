"""Lines of plain text. They hold what servers sent, so whoever writes them makes them printable."""

import textwrap
from typing import NamedTuple

WIDTH = 100


class Line(NamedTuple):
    text: str = ""
    style: str = ""  # "heading", "faint", a tone, nothing, or "command" for what is copied as it is


def wrapped(text: str, lead: str = "", style: str = "", width: int = WIDTH, indent: int = -1) -> list[Line]:
    """The text after its lead, going on below itself or at `indent`. No text gives no line."""
    lines = textwrap.wrap(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=" " * (len(lead) if indent < 0 else indent),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [Line(line, style) for line in lines]
