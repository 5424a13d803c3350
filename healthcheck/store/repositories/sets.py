"""Named sets of domains. A set exists while it has members."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping

from msgspec import Struct, json

from healthcheck.errors import BadInput
from healthcheck.store.backends.documents import Database, id_pages, pages, past, write

MAX_NAME = 100


class Member(Struct, gc=False):
    set: str
    domain: str
    labels: dict[str, str] = {}


decode = json.Decoder(Member).decode
_encode = json.Encoder().encode


def prefix_of(name: str) -> str:
    """Hyphens are escaped, or else `a-b` with `c.se` and `a` with `b-c.se` would share an id."""
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise BadInput(f"a set's name is 1 to {MAX_NAME} printable characters, which {name[:120]!r} is not")
    return name.replace("%", "%25").replace("-", "%2D") + "-"


async def _unwatched(_name: str) -> None:
    pass


class Sets:
    def __init__(
        self, database: Database, before_change: Callable[[str], Awaitable[None]] = _unwatched
    ) -> None:
        self._database, self._before_change = database, before_change

    async def add(self, name: str, members: Mapping[str, dict[str, str]]) -> None:
        """Add a batch of domains with their labels, which replace any that they had."""
        prefix = prefix_of(name)
        if members:
            await self._before_change(name)
        await write(
            self._database,
            {prefix + domain: _encode(Member(name, domain, labels)) for domain, labels in members.items()},
        )

    async def remove(self, name: str, domains: Collection[str]) -> int:
        """Gives the number of those that were members."""
        prefix = prefix_of(name)
        if domains:
            await self._before_change(name)
        return await self._database.delete([prefix + domain for domain in domains])

    async def delete(self, name: str, progress: Callable[[int], object] = lambda _: None) -> None:
        await self._before_change(name)
        async for count in self._database.delete_range(prefix_of(name)):
            progress(count)

    async def exists(self, name: str) -> bool:
        return bool(await self._database.ids(prefix_of(name), limit=1))

    async def size(self, name: str) -> int:
        return await self._database.count(prefix_of(name))

    async def names(self) -> list[str]:
        names, after = [], ""
        while first := await self._database.page(after=after, limit=1):
            id, body = first[0]
            names.append(decode(body).set)
            after = past(id.partition("-")[0] + "-")
        return sorted(names)

    async def sizes(self) -> dict[str, int]:
        return {name: await self.size(name) for name in await self.names()}

    async def labels(self, name: str, domains: Iterable[str]) -> dict[str, dict[str, str]]:
        """The labels of those of the domains that are members."""
        prefix = prefix_of(name)
        found = await self._database.get([prefix + domain for domain in domains])
        return {member.domain: member.labels for member in map(decode, found.values())}

    async def domains(self, name: str, after: str = "") -> AsyncIterator[list[str]]:
        prefix = prefix_of(name)
        async for ids in id_pages(self._database, prefix, prefix + after):
            yield [id[len(prefix) :] for id in ids]

    async def members(self, name: str, after: str = "") -> AsyncIterator[list[Member]]:
        prefix = prefix_of(name)
        async for rows in pages(self._database, prefix, prefix + after):
            yield [decode(body) for _, body in rows]

    async def page(self, name: str, after: str, limit: int) -> list[Member]:
        prefix = prefix_of(name)
        return [decode(body) for _, body in await self._database.page(prefix, prefix + after, limit)]
