"""Each run's Parquet files, in a folder that is named for what they were made from."""

import hashlib
import os
import shutil
import time
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from msgspec import json

from healthcheck.errors import Unavailable
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.reading import require_results
from healthcheck.report.score import Scorer
from healthcheck.report.tables.connection import Incomplete, Tables, files_in
from healthcheck.report.tables.growing import link_whole_parts, new_parts
from healthcheck.report.tables.rows import Labels, Read, write_part
from healthcheck.report.tables.schema import TABLES
from healthcheck.report.workers import in_order
from healthcheck.store import Store

VERSION = 5  # raise it when the same results would give other rows or figures
CONNECTIONS = 16  # that are kept open
PART = 5000  # results in each file
ABANDONED = 86_400  # seconds after which an unpublished folder is taken for that of a process that died

ShowProgress = Callable[[Run], AbstractContextManager[Callable[[int], object]]]


def no_progress(_run: Run) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(int)


def digest(*values: object) -> str:
    return hashlib.sha256(json.encode(values, order="deterministic")).hexdigest()[:16]


class Cache:
    def __init__(self, store: Store, catalogue: Catalogue, progress: ShowProgress = no_progress) -> None:
        self._store, self._catalogue, self._progress = store, catalogue, progress
        self.rules = digest(catalogue.cases, TABLES, [question[:3] for question in QUESTIONS])
        self._snapshots: dict[int, Path] = {}
        self._connected: dict[tuple[Path, ...], Tables] = {}

    async def open(self, *runs: Run) -> Tables:
        """The tables, with the rows of all these runs. Those that are missing or stale are built first."""
        found = [files_in(await self.folder(run)) for run in {run.testrun: run for run in runs}.values()]
        return Tables({name: [file for files in found for file in files[name]] for name in TABLES}, self)

    def connected(self, folder: Path, *others: Path) -> Tables:
        """A connection that its callers share, to one run's tables and any other Parquet files."""
        key = folder, *others
        tables = self._connected.pop(key, None) or Tables(
            files_in(folder) | {each.stem: [each] for each in others}
        )
        self._connected = {**dict(list(self._connected.items())[-CONNECTIONS:]), key: tables}
        return tables

    async def stamp(self, run: Run) -> str:
        """It changes whenever the run's results may have, and differs between stores."""
        # A batch that was being written when a run was cancelled still arrives.
        late = await self._store.results.count(run.testrun) if run.state == "cancelled" else None
        return digest(VERSION, run.queued_at, run.finished_at, late, Scorer(run).version)

    async def published(self, run: Run) -> Path:
        return self._store.cache / str(run.testrun) / digest(await self.stamp(run), self.rules)

    async def folder(self, run: Run, base: Path | None = None) -> Path:
        """That of a run in progress is never published, and lasts as long as this object.

        It may add to an earlier one, the `base`. Its parts are then not in the order of their domains.
        """
        require_results(run)
        if run.in_progress and run.testrun in self._snapshots:
            return self._snapshots[run.testrun]
        target = await self.published(run)
        if not run.in_progress and target.is_dir():
            return target
        try:
            return await self._build(run, target, base)
        except OSError as error:
            raise Unavailable(f"cannot write tables in {self._store.cache}: {error.strerror}") from None

    async def _build(self, run: Run, target: Path, base: Path | None) -> Path:
        await self.prune()
        self._store.cache.mkdir(0o770, parents=True, exist_ok=True)
        target.parent.mkdir(exist_ok=True)
        draft = target.with_name(f"draft-{os.urandom(8).hex()}")
        draft.mkdir()
        discard = weakref.finalize(self, shutil.rmtree, draft, ignore_errors=True)
        try:
            with self._progress(run) as advance:
                copied = not (self._store.path or run.in_progress)
                shared = run, self._catalogue, self._store.results.decode, copied
                async for count in in_order(write_part, self._parts(run, draft, base), *shared):
                    advance(count)
            now = await self._store.runs.get(run.testrun)
            if not (now and now.has_results and (run.in_progress or await self.published(now) == target)):
                raise Incomplete
        except BaseException:
            discard()
            raise
        if run.in_progress:
            return self._snapshots.setdefault(run.testrun, draft)
        with suppress(OSError):  # another process was quicker
            draft.rename(target)
        discard()
        for other in target.parent.iterdir():
            if other != target and not other.name.startswith("draft-"):
                shutil.rmtree(other, ignore_errors=True)
        return target

    async def _parts(
        self, run: Run, folder: Path, base: Path | None
    ) -> AsyncIterator[tuple[Path, Read, Labels]]:
        """Results and labels both come in the order of their domains. A run without results has one part."""
        labels, coming = dict[str, dict[str, str]](), aiter(self._store.labels.of(run))
        number, results = link_whole_parts(base, folder) if base else 0, self._store.results
        parts = new_parts(results, run, folder, PART) if number else results.parts(run.testrun, PART)
        async for last, read in parts:
            while next(reversed(labels), "") < last and (page := await anext(coming, None)) is not None:
                labels.update(page)
            own = {domain: labels.pop(domain) for domain in list(labels) if domain <= last}
            yield folder / f"{number:05}", read, own
            number += 1
        if not number:
            yield folder / "00000", list, {}

    async def prune(self) -> None:
        """Remove the tables of runs that another host has archived or deleted."""
        folders = list(self._store.cache.glob("[0-9]*"))
        runs = await self._store.runs.get_many([int(each.name) for each in folders if each.name.isdecimal()])
        kept = {str(number) for number, run in runs.items() if run.has_results}
        for folder in folders:
            if folder.name not in kept:
                shutil.rmtree(folder, ignore_errors=True)
            for draft in folder.glob("draft-*"):
                with suppress(FileNotFoundError):
                    if draft.stat().st_mtime < time.time() - ABANDONED:
                        shutil.rmtree(draft, ignore_errors=True)
