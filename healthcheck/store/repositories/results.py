"""One result for each run and domain."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import suppress
from functools import partial

from msgspec import DecodeError, Struct, json

from healthcheck.errors import Unavailable
from healthcheck.model.dns import NameServer
from healthcheck.model.result import Result
from healthcheck.model.run import RunFailure
from healthcheck.store.backends.documents import Part, id_pages, pages, require_stored
from healthcheck.store.perl import results as perl
from healthcheck.store.repositories.nameservers import NameServers
from healthcheck.store.repositories.run_databases import RESULTS, RunDatabases

_encode = json.Encoder().encode
_decode = json.Decoder(Result).decode

Completion = Callable[[Result], None]  # adds to an old result, in place, what today's results hold


class _Heading(Struct):
    domain: str
    testrun: int


class _Failed(Struct, gc=False):
    failed: str | None = None


class _Servers(Struct, gc=False):
    nameservers: list[NameServer] = []


class _Delegated(Struct, gc=False):
    dns: _Servers | None = None


def _servers_in(body: bytes) -> list[NameServer]:
    try:
        return dns.nameservers if (dns := json.decode(body, type=_Delegated).dns) else []
    except (DecodeError, UnicodeDecodeError):
        return []


def _has_failed(body: bytes) -> bool:
    """Whether a stored result is a failure, at a fraction of the cost of decoding it."""
    try:
        return json.decode(body, type=_Failed).failed is not None
    except (DecodeError, UnicodeDecodeError):
        return True


def decode(body: bytes) -> Result:
    """One document that makes no sense must not stop a report on a million, so it reads as a failure."""
    try:
        return _decode(body)
    except (DecodeError, UnicodeDecodeError) as error:
        with suppress(DecodeError, UnicodeDecodeError):
            return perl.read_result(body)
        heading = _heading_of(body)
        return Result(heading.domain, heading.testrun, 0, 0, failed=RunFailure.UNREADABLE(error=error))


def _completed(complete: Completion | None, body: bytes) -> Result:
    """A stored document as a result of today, whichever version wrote it."""
    result = decode(body)
    if result.causes is None and complete:
        complete(result)
    return result


def _heading_of(body: bytes) -> _Heading:
    try:
        return json.decode(body, type=_Heading, strict=False)
    except (DecodeError, UnicodeDecodeError):
        raise Unavailable(f"the store holds a result that cannot be read: {body[:80]!r}") from None


def _id(run: int, domain: str) -> str:
    return f"{run}-{domain}"


def _domain_of(id: str) -> str:
    return id.partition("-")[2]


def _by_domain(read: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
    return {_domain_of(id): body for id, body in read().items()}


def _unstorable(result: Result, error: object) -> bytes:
    failed = RunFailure.UNSTORABLE(error=error)
    return _encode(Result(result.domain, result.testrun, result.start, result.finish, failed=failed))


class Results:
    def __init__(
        self, databases: RunDatabases, nameservers: NameServers, complete: Completion | None
    ) -> None:
        self._databases, self._nameservers = databases, nameservers
        self.decode: Callable[[bytes], Result] = partial(_completed, complete)  # other processes can call it

    async def save(self, results: Collection[Result]) -> None:
        """Work may arrive twice, so a result replaces an earlier one, unless it is only a failure."""
        for run in {result.testrun for result in results}:
            await self._save(run, [result for result in results if result.testrun == run])

    async def _save(self, run: int, results: Collection[Result]) -> None:
        gathered, bodies, failures = {}, {}, {}
        for result in results:
            id = _id(run, result.domain)
            try:
                body = _encode(result)
            except (TypeError, ValueError, OverflowError, RecursionError) as error:
                failures[id] = _unstorable(result, error)
                continue
            if result.failed is None:
                gathered[id], bodies[id] = result, body
            else:
                failures[id] = body
        await self._nameservers.save(run, gathered.values())
        database = await self._databases.of(RESULTS, run)
        for id, reason in (await database.put(bodies)).items():
            failures[id] = _unstorable(gathered[id], reason)
        require_stored(await database.add(failures))

    async def get(self, run: int, domain: str) -> Result | None:
        return (await self.get_many(run, [domain])).get(domain)

    async def get_many(self, run: int, domains: Iterable[str]) -> dict[str, Result]:
        return {domain: self.decode(body) for domain, body in (await self.get_raw(run, domains)).items()}

    async def get_raw(self, run: int, domains: Iterable[str]) -> dict[str, bytes]:
        """The documents as they are stored, by domain."""
        database = await self._databases.of(RESULTS, run)
        found = await database.get([_id(run, domain) for domain in domains])
        return {_domain_of(id): body for id, body in found.items()}

    async def reader(self, run: int, domains: Iterable[str]) -> Callable[[], dict[str, bytes]]:
        """Like `get_raw`, for another process to call."""
        database = await self._databases.of(RESULTS, run)
        return partial(_by_domain, await database.reader([_id(run, domain) for domain in domains]))

    async def servers_of(self, run: int, domains: Iterable[str]) -> dict[str, list[NameServer]]:
        """The domains' name servers, at a fraction of the cost of decoding their results."""
        return {domain: _servers_in(body) for domain, body in (await self.get_raw(run, domains)).items()}

    async def history(self, domain: str, runs: Iterable[int]) -> list[Result]:
        """The domain's result in each of the runs that has one, oldest first."""
        held = await self._databases.of_each(RESULTS, list(runs))
        found = await asyncio.gather(
            *(database.get([_id(run, domain) for run in numbers]) for database, numbers in held.items())
        )
        results = [self.decode(body) for bodies in found for body in bodies.values()]
        return sorted(results, key=lambda result: result.testrun)

    async def count(self, run: int) -> int:
        return await (await self._databases.of(RESULTS, run)).count(_id(run, ""))

    async def raw(self, run: int, after: str = "") -> AsyncIterator[list[bytes]]:
        """Pages of the documents as they are stored, in the order of their domains."""
        async for rows in pages(await self._databases.of(RESULTS, run), _id(run, ""), _id(run, after)):
            yield [body for _, body in rows]

    async def parts(self, run: int, size: int) -> AsyncIterator[Part]:
        """Like `raw`, for other processes to read. A part's `last` is a domain."""
        async for part in (await self._databases.of(RESULTS, run)).parts(_id(run, ""), size):
            yield part

    async def domains(self, run: int) -> AsyncIterator[list[str]]:
        """Pages of the domains that have a result, in order."""
        async for ids in id_pages(await self._databases.of(RESULTS, run), _id(run, "")):
            yield [_domain_of(id) for id in ids]

    async def scan(self, run: int, after: str = "") -> AsyncIterator[list[Result]]:
        async for bodies in self.raw(run, after):
            yield [self.decode(body) for body in bodies]

    async def failures(self, run: int) -> AsyncIterator[list[Result]]:
        async for bodies in self.raw(run):
            if failed := [decode(body) for body in bodies if _has_failed(body)]:
                yield failed
