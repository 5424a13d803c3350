"""Where in the queue a run's domains go, so that the order of their names does not matter.

Stretches of neighbouring names get ranks that scatter them evenly over the run. Every operator then has work
from the start to the end, and the stores still write neighbouring ids together. An operator that is known to
be large gets its own lane at once. Others get theirs when a worker finds them busy.
"""

from collections import Counter
from collections.abc import Sequence

from healthcheck.model.run import RANKS, Item, Run, operator_key
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.imported import ImportedZone

STRETCHES, SHORTEST_STRETCH = 4096, 16
GOLDEN_STEP = 40503  # RANKS over the golden ratio, whose multiples keep apart best
LARGE = 25  # domains in one batch of a thousand
MOST_LARGE = 12  # since the dispatcher reads every lane


class Placement:
    """Makes the items for the batches of one run, in turn. `earlier` is the last run of the same set."""

    def __init__(self, store: Store, run: Run, earlier: Run | None) -> None:
        self._store, self._run, self._earlier = store, run, earlier
        self._stretch = max(SHORTEST_STRETCH, (run.total or 0) // STRETCHES)
        self._placed = 0
        self._large: set[str] = set()

    async def items(self, domains: Sequence[str]) -> list[Item]:
        operators = await self._operators_of(domains)
        for operator, count in Counter(operators.values()).most_common(MOST_LARGE):
            if count >= LARGE and len(self._large) < MOST_LARGE:
                self._large.add(operator)
        items = [
            Item(
                domain,
                self._run.testrun,
                self._run.priority,
                operator=operators[domain] if operators.get(domain) in self._large else "",
                rank=position // self._stretch * GOLDEN_STEP % RANKS,
            )
            for position, domain in enumerate(domains, self._placed)
        ]
        self._placed += len(domains)
        return items

    async def _operators_of(self, domains: Sequence[str]) -> dict[str, str]:
        """As the imported zone has them, or else the earlier run."""
        imported = await ImportedZone(self._store).first_servers(domains)
        operators = {domain: operator_key(domain, {name: ()}) for domain, name in imported.items()}
        if self._earlier:
            rest = [domain for domain in domains if domain not in operators]
            for domain, found in (await self._store.results.servers_of(self._earlier.testrun, rest)).items():
                servers: dict[str, list[str]] = {}
                for server in found:
                    servers.setdefault(server.name, []).extend(filter(None, [server.address]))
                if servers:
                    operators[domain] = operator_key(domain, servers)
        return operators
