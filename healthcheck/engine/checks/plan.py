"""The facts that some test cases need, and their values."""

from contextlib import suppress
from typing import Any

from healthcheck.engine.checks.registry import Case, collected
from healthcheck.engine.dns.facts.zone import Fact, Zone
from healthcheck.model.result import Result


class Plan:
    """Some test cases, and the facts to fetch for them."""

    def __init__(self, cases: list[Case]) -> None:
        self.cases = cases
        self._needs: dict[Fact[Any] | None, list[Fact[Any]]] = {None: []}  # by their gate
        for case in cases:
            facts = self._needs.setdefault(case.when, [])
            facts += [need for need in case.needs if need not in facts and need is not collected]
        self.asks = len(self._needs) > 1 or bool(self._needs[None])

    async def fetch(self, zone: Zone) -> None:
        """Fetch the facts. Failures are left in them, for the cases that need them."""
        needs = self._needs
        started = [zone.get(need) for need in needs[None]]
        for gate, opened in [(gate, zone.get(gate)) for gate in needs if gate]:
            with suppress(Exception):
                if await opened:
                    started += map(zone.get, needs[gate])
        for future in reversed(started):  # cheaper than asyncio.wait, since most are done by their turn
            if not future.done():
                with suppress(Exception):
                    await future


class FactValues(dict[Fact[Any], Any]):
    """The value of each fact. Asking for one that failed or is unfinished raises the reason."""

    def __init__(self, zone: Zone, result: Result) -> None:
        self[collected] = result
        self._zone = zone

    def __missing__(self, fact: Fact[Any]) -> Any:
        future = self._zone.facts.get(fact)
        if future is None or not future.done():
            raise self._zone.budget.out_of_time()
        value = self[fact] = future.result()
        return value
