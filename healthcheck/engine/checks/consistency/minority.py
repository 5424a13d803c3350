"""Which servers to blame when they disagree."""

from collections.abc import Iterable

from healthcheck.engine.dns.facts.zone import Server


def minority(groups: Iterable[list[Server]]) -> list[Server]:
    """The servers outside the group that has most names; none if no one group has."""
    sized = sorted(((len({server.name for server in group}), group) for group in groups), reverse=True)
    if len(sized) < 2 or sized[0][0] == sized[1][0]:
        return []
    return [server for _, group in sized[1:] for server in group]
