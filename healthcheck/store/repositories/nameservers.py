"""The distinct name server addresses of each run."""

from collections.abc import Iterable

from msgspec import json

from healthcheck.cache import Cache
from healthcheck.model.result import Result
from healthcheck.store.backends.documents import id_pages
from healthcheck.store.repositories.run_databases import NAMESERVERS, RunDatabases

REMEMBERED, REMEMBERED_SECONDS = 50_000, 3600


def _version(address: str) -> int:
    return 6 if ":" in address else 4


class NameServers:
    def __init__(self, databases: RunDatabases) -> None:
        self._databases = databases
        self._written: Cache[str, bool] = Cache(REMEMBERED)  # most domains share their servers with others

    async def save(self, run: int, results: Iterable[Result]) -> None:
        addresses = {server.address for result in results if result.dns for server in result.dns.nameservers}
        new = {
            id: json.encode({"testrun": run, "address": address, "ipversion": _version(address)})
            for address in addresses
            if address and not self._written.get(id := f"{run}-{address}")
        }
        if new:
            await (await self._databases.of(NAMESERVERS, run)).add(new)
        for id in new:
            self._written.put(id, True, REMEMBERED_SECONDS)

    async def count_by_version(self, run: int) -> dict[int, int]:
        counts = {4: 0, 6: 0}
        async for ids in id_pages(await self._databases.of(NAMESERVERS, run), f"{run}-"):
            for id in ids:
                counts[_version(id)] += 1
        return counts
