"""How many domains of one DNS operator are examined at a time.

An operator's addresses take `net.rate` queries a second, so more of its domains in flight would only wait in
our limiter, and take the places of others. A worker that meets one too many defers it to the operator's lane
of the queue. The dispatcher offers all lanes in the order of rank, and passes over those that have their
fill. A lane that has fallen behind thus goes first whenever it has room, and never holds up the rest.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from math import inf

from healthcheck.config.dns import Net
from healthcheck.model.run import Item, operator_key

FEWEST = 16
BUSY_SHARE = 1 / 4  # of the most; at a dozen queries each, they are three seconds' work for an address

Admit = Callable[[Mapping[str, Collection[str]]], None]


class Deferred(Exception):
    """The domain is to wait in the lane of the operator that the argument names."""


def most_in_flight(net: Net) -> float:
    """Enough to fill the rate, unless a domain takes more seconds than it sends an address queries."""
    return max(FEWEST, net.rate, *net.rates.values()) if net.rate else inf


class OperatorLoad:
    """Counts one worker's domains in flight by their operator."""

    def __init__(self, most: float) -> None:
        self._busy = most * BUSY_SHARE
        self._in_flight = Counter[str]()

    @contextmanager
    def examining(self, item: Item) -> Iterator[Admit]:
        """Gives what to call with the domain's name servers. That raises Deferred if they are busy."""
        admitted = ""

        def admit(servers: Mapping[str, Collection[str]]) -> None:
            nonlocal admitted
            if operator := operator_key(item.domain, servers):
                if not item.operator and self._in_flight[operator] >= self._busy:
                    raise Deferred(operator)
                self._in_flight[admitted := operator] += 1

        try:
            yield admit
        finally:
            if admitted:
                self._in_flight[admitted] -= 1
                if not self._in_flight[admitted]:
                    del self._in_flight[admitted]
