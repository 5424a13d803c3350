"""The names of autonomous systems."""

from collections.abc import Iterable

import msgspec

from healthcheck.store.repositories import Store
from healthcheck.store.snapshot import Snapshot


class AutonomousSystem(msgspec.Struct, frozen=True):
    asn: int
    asname: str = ""
    descr: str = ""

    @property
    def title(self) -> str:
        """One line for people, such as "LVLT-1 - Level 3 Parent, LLC"."""
        holder = self.descr.strip().partition("\n")[0].strip()
        return " - ".join(filter(None, dict.fromkeys([self.asname, holder])))


class AsData(Snapshot):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "asdata")

    async def lookup(self, numbers: Iterable[int]) -> dict[int, AutonomousSystem]:
        """Those of the systems that the table has."""
        found = await self.get({str(number) for number in numbers})
        return {int(id): msgspec.convert(found[id], AutonomousSystem, strict=False) for id in found}

    async def names(self, numbers: Iterable[int]) -> dict[int, str]:
        return {number: system.title for number, system in (await self.lookup(numbers)).items()}
