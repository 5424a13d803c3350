"""The notices and waivers of each set."""

from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from healthcheck.model.followup import Notice, Waiver
from healthcheck.store.backends.documents import Database, delete_all, pages, write
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.sets import prefix_of

T = TypeVar("T")
DOMAINS_IN_A_DOCUMENT = 10_000  # CouchDB takes no document over 8 MB


class FollowUp:
    def __init__(self, store: Store, domainset: str) -> None:
        self._database: Database = store.database("followup")
        self._prefix = prefix_of(domainset)

    async def add_notice(self, notice: Notice) -> bool:
        """Whether it is new. One that is stored already keeps its date, and takes only a new ticket."""
        prefix = f"{self._prefix}notice-{notice.id}-"
        known = [json.decode(body, type=Notice) for _, body in await self._database.page(prefix, limit=1)]
        if known:
            notice = replace(notice, at=known[0].at, by=known[0].by, ticket=notice.ticket or known[0].ticket)
        parts = {f"{prefix}{n}": replace(notice, causes=part) for n, part in enumerate(_parts(notice.causes))}
        await write(self._database, {id: json.encode(part) for id, part in parts.items()})
        return not known

    async def notices(self) -> list[Notice]:
        """A large notice comes in several parts, which have the same id."""
        return await self._all("notice", Notice)

    async def save_waiver(self, waiver: Waiver) -> None:
        id = f"{self._prefix}waiver-{waiver.at:017.6f}-{waiver.kind}-{waiver.target}-{waiver.cause or ''}"
        await write(self._database, {id: json.encode(waiver)})

    async def waivers(self) -> list[Waiver]:
        """Oldest first, with those that have run out or were undone."""
        return await self._all("waiver", Waiver)

    async def move_to(self, other: "FollowUp | None") -> None:
        """Hand everything to another set, or with None drop it."""
        if other:
            async for rows in pages(self._database, self._prefix):
                moved = {other._prefix + id.removeprefix(self._prefix): body for id, body in rows}
                await write(self._database, moved)
        await delete_all(self._database, self._prefix)

    async def _all(self, kind: str, type: type[T]) -> list[T]:
        decode = json.Decoder(type).decode
        return [
            decode(body) async for rows in pages(self._database, f"{self._prefix}{kind}-") for _, body in rows
        ]


def _parts(causes: dict[str, str]) -> list[dict[str, str]]:
    parts: list[dict[str, str]] = [{}]
    size = 0
    for cause, joined in causes.items():
        domains = joined.split()
        for first in range(0, len(domains), DOMAINS_IN_A_DOCUMENT):
            batch = domains[first : first + DOMAINS_IN_A_DOCUMENT]
            if (size := size + len(batch)) > DOMAINS_IN_A_DOCUMENT:
                parts.append({})
                size = len(batch)
            parts[-1][cause] = " ".join(batch)
    return parts
