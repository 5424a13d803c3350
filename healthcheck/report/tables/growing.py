"""The tables of a run in progress grow by the results that have come since they were last made."""

import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

from healthcheck.model.run import Run
from healthcheck.report.tables.connection import Tables, files_in
from healthcheck.store.backends.documents import Part
from healthcheck.store.repositories.results import Results


def link_whole_parts(base: Path, folder: Path) -> int:
    """Gives their number. The last part is made anew, or else small ones would pile up."""
    files = files_in(base) if base.is_dir() else {"domains": [base]}
    for paths in files.values():
        for path in paths[:-1]:
            os.link(path, folder / path.name)
    return len(files["domains"]) - 1


def _bodies(read: Callable[[], dict[str, bytes]]) -> list[bytes]:
    return list(read().values())


async def new_parts(results: Results, run: Run, folder: Path, size: int) -> AsyncIterator[Part]:
    """The results that the folder's tables lack. Both are gone through in the order of their domains."""
    tables = Tables({"domains": files_in(folder)["domains"]})
    coming, last = tables.pages("SELECT domain FROM domains ORDER BY 1"), ""
    known, new = set[str](), list[str]()

    async def part(domains: list[str]) -> Part:
        return Part(domains[-1], partial(_bodies, await results.reader(run.testrun, domains)))

    async for domains in results.domains(run.testrun):
        while last < domains[-1] and (rows := await anext(coming, None)):
            known.update(domain for (domain,) in rows)
            last = rows[-1][0]
        new += [domain for domain in domains if domain not in known]
        known.difference_update(domains)
        while len(new) >= size:
            yield await part(new[:size])
            del new[:size]
    if new:
        yield await part(new)
