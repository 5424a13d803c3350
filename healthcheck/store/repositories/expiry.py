"""The expiry of an opt-out or a token, as users write it."""

import re
import time
from datetime import UTC, datetime

from healthcheck.errors import BadInput

DAY = 86_400


def parse_expiry(text: str | None) -> float | None:
    """From its last day (UTC), or from a number of days."""
    if text is None:
        return None
    if days := re.fullmatch(r"([0-9]{1,5})d", text):
        end = time.time() + int(days[1]) * DAY
    else:
        try:
            end = datetime.strptime(text, "%Y-%m-%d").replace(tzinfo=UTC).timestamp() + DAY - 1
        except ValueError:
            raise BadInput(f"an expiry is a date as YYYY-MM-DD, or days such as 90d, not {text!r}") from None
    if end <= time.time():
        raise BadInput(f"the expiry {text} is not in the future")
    return end
