"""How each zone's file ended at its last import. That shows when the next one is cut short."""

from msgspec import Struct, json

from healthcheck.store.backends.documents import write
from healthcheck.store.repositories import Store


class FileEnd(Struct):
    last_delegation: str = ""
    closing_soa: bool = False


class ZoneFiles:
    def __init__(self, store: Store) -> None:
        self._misc = store.database("misc")

    async def end_of(self, apex: str) -> FileEnd:
        found = await self._misc.get([_id(apex)])
        return json.decode(found.get(_id(apex), b"{}"), type=FileEnd)

    async def record(self, apex: str, end: FileEnd) -> None:
        await write(self._misc, {_id(apex): json.encode(end)})


def _id(apex: str) -> str:
    return f"zone-file-{apex}"
