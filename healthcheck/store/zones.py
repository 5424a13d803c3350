"""The imported zone: an empty document for each delegation, and perhaps `time_t` at the apex."""

from collections.abc import AsyncIterator

from healthcheck.store.repositories import Store
from healthcheck.store.snapshot import Snapshot

GENERATED = "time_t"


class ImportedZone(Snapshot):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "zone")

    async def domains(self) -> AsyncIterator[list[str]]:
        async for rows in self.pages():
            yield [name for name, document in rows if GENERATED not in document]

    async def size(self) -> int:
        return sum([len(domains) async for domains in self.domains()])
