"""The labels that a run's domains had when it was queued.

A set's runs get their copies before the set changes, so until a run has its copy, the set still has its
labels. Nothing is overwritten and the list of pages comes last, so a copy survives races and crashes.
"""

import zlib
from collections.abc import AsyncIterator

from msgspec import Struct, json

from healthcheck.model.run import Run
from healthcheck.store.backends.documents import Database, pages, require_stored
from healthcheck.store.repositories.runs import Runs
from healthcheck.store.repositories.sets import Sets, decode, prefix_of

Labels = dict[str, dict[str, str]]  # domain: its labels
PAGES_AT_ONCE = 50


class _Page(Struct):
    compressed: bytes


class _Contents(Struct):
    pages: int


def _contents_id(run: Run) -> str:
    return f"{run.testrun}-contents"


def _page_id(run: Run, number: int) -> str:
    return f"{run.testrun}-page-{number:06}"


def _unpack(body: bytes) -> Labels:
    return json.decode(zlib.decompress(json.decode(body, type=_Page).compressed), type=Labels)


class RunLabels:
    def __init__(self, database: Database, members: Database, runs: Runs, rechecks: Sets) -> None:
        self._database, self._members, self._runs, self._rechecks = database, members, runs, rechecks

    async def freeze(self, domainset: str) -> None:
        """Copy the set's labels to those of its runs that have no copy."""
        runs = [run for run in await self._runs.all() if run.domainset == domainset and run.has_results]
        frozen = await self._database.get([_contents_id(run) for run in runs]) if runs else {}
        if not (runs := [run for run in runs if _contents_id(run) not in frozen]):
            return
        count = 0
        async for rows in pages(self._members, prefix_of(domainset)):
            members = (decode(body) for _, body in rows)
            if labels := {member.domain: member.labels for member in members if member.labels}:
                page = json.encode(_Page(zlib.compress(json.encode(labels), 1)))
                require_stored(await self._database.add({_page_id(run, count): page for run in runs}))
                count += 1
        require_stored(
            await self._database.add({_contents_id(run): json.encode(_Contents(count)) for run in runs})
        )

    async def of(self, run: Run) -> AsyncIterator[Labels]:
        """Pages of the domains that have labels, in order. An archived run has none."""
        if run.recheck_of:  # its own list has the labels of the run that it rechecks
            async for members in self._rechecks.members(str(run.testrun)):
                yield {member.domain: member.labels for member in members if member.labels}
            return
        id = _contents_id(run)
        if not (found := await self._database.get([id])):
            await self.freeze(run.domainset)
            found = await self._database.get([id])
        count = json.decode(found[id], type=_Contents).pages if found else 0
        ids = [_page_id(run, number) for number in range(count)]
        for first in range(0, count, PAGES_AT_ONCE):
            for _, body in sorted((await self._database.get(ids[first : first + PAGES_AT_ONCE])).items()):
                yield _unpack(body)

    async def of_domain(self, run: Run, domain: str) -> dict[str, str]:
        """By bisecting the pages, so that one domain does not cost the whole run's."""
        if run.recheck_of:
            return (await self._rechecks.labels(str(run.testrun), [domain])).get(domain, {})
        if not (found := await self._database.get([_contents_id(run)])):
            members = await self._members.get([prefix_of(run.domainset) + domain])
            return next((decode(body).labels for body in members.values()), {})
        low, high = 0, json.decode(found[_contents_id(run)], type=_Contents).pages
        while low < high:
            middle = (low + high) // 2
            if not (found := await self._database.get([_page_id(run, middle)])):  # it is being archived
                break
            page = _unpack(*found.values())
            if min(page) <= domain <= max(page):
                return page.get(domain, {})
            low, high = (low, middle) if domain < min(page) else (middle + 1, high)
        return {}
