"""What imports replace as a whole: the names of autonomous systems, and the delegations of a zone."""

from collections.abc import AsyncIterator, Collection, Iterable

import msgspec

from healthcheck.store.repositories import Store
from healthcheck.store.repositories.snapshot import Snapshot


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


GENERATED = "time_t"  # the field of the apex's document
FIRST_SERVER = "ns"  # that of a delegation's


class ImportedZone(Snapshot):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "zone")

    async def domains(self) -> AsyncIterator[list[str]]:
        async for rows in self.pages():
            yield [name for name, document in rows if GENERATED not in document]

    async def first_servers(self, domains: Collection[str]) -> dict[str, str]:
        """The name server that sorts first, for those of the domains that the import knows it of."""
        found = await self.get(domains)
        return {name: document[FIRST_SERVER] for name, document in found.items() if FIRST_SERVER in document}

    async def size(self) -> int:
        return sum([len(domains) async for domains in self.domains()])
