"""What is known of a domain between one look and the next. It waits in the queue, and is never published."""

from msgspec import Struct

from healthcheck.model.result import Result


class Look(Struct, omit_defaults=True):
    """`result` is final once no collector is in doubt."""

    result: Result
    doubts: dict[str, int] = {}  # each collector in doubt: how many failures it met
    skipped: dict[str, list[str]] = {}  # each collector's share of `result.skipped`
    number: int = 1
    host: str = ""  # that took the latest look
