"""A test case that had nothing to judge has not passed."""

from healthcheck.checks.registry import Inapplicable
from healthcheck.zone.zone import Replies


def require_reply(replies: Replies) -> None:
    for reply in replies.values():
        if reply.received:
            return
    raise Inapplicable
