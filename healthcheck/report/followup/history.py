"""What a set's runs say of each domain and cause, as the table `ledger`.

The table after a run follows from an earlier table and the runs since then. It is cached beside the run's
other tables. Before a run is archived it is put in the store, and later runs go on from there.
"""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from healthcheck.errors import Unavailable
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.followup.advance import MOST_STEPS, advance, write_empty
from healthcheck.report.tables.cache import Cache, digest
from healthcheck.store import Store
from healthcheck.store.repositories.summaries import Summaries

VERSION = 2  # raise it when the same runs would give other rows
PART_BYTES = 2_000_000  # of a stored table, in each document


def counted(runs: Sequence[Run], upto: Run | None = None) -> list[Run]:
    """A set's runs that have ended. With `upto`, the last are that run and the rechecks that follow it."""
    ended = [run for run in runs if run.state != "deleting" and not run.in_progress]
    if upto is None:
        return ended
    later = [run for run in ended if run.testrun > upto.testrun]
    rechecks = takewhile(lambda run: run.recheck_of, later)
    return [*(run for run in ended if run.testrun < upto.testrun), upto, *rechecks]


class History:
    def __init__(self, store: Store, catalogue: Catalogue, cache: Cache) -> None:
        self._store, self._catalogue, self._cache = store, catalogue, cache
        self._stored = Summaries(store)

    async def is_cached(self, runs: Sequence[Run]) -> bool:
        start, _ = await self._last_kept(runs)
        return (await self._files(start, _after(start, runs)))[-1].exists()

    async def file(self, runs: Sequence[Run]) -> Path:
        """The table after these runs of one set, which are at least one and come oldest first."""
        start, kept = await self._last_kept(runs)
        known, runs = {run.testrun: run for run in runs}, _after(start, runs)
        files = await self._files(start, runs)
        if files[-1].exists():
            return files[-1]
        cached = [(n, file) for n, file in enumerate(files, 0 if start else 1) if file.exists()]
        done, base = cached[-1] if cached else (0, None)
        steps = [(run, await self._cache.folder(run)) for run in runs[done:] if run.has_results]
        try:
            files[-1].parent.mkdir(0o770, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="draft-", dir=self._store.cache) as name:
                if start and not base:
                    base = Path(name, "kept.parquet")
                    parts = await self._stored.get(ids := [_id(start, n) for n in range(kept)])
                    base.write_bytes(b"".join(parts[id] for id in ids))
                draft = await asyncio.to_thread(self._build, base, steps, known, Path(name))
                for stale in files[-1].parent.glob("ledger-*"):
                    if stale != files[-1]:
                        stale.unlink(missing_ok=True)
                return draft.replace(files[-1])
        except OSError as error:
            raise Unavailable(f"cannot write the ledger in {self._store.cache}: {error.strerror}") from None

    async def keep(self, runs: Sequence[Run]) -> None:
        """Store the table after the last of the runs, which is about to be archived."""
        data, run = (await self.file(runs)).read_bytes(), runs[-1]
        starts = range(0, len(data), PART_BYTES)
        for number, first in enumerate(starts):
            await self._stored.put({_id(run, number): data[first : first + PART_BYTES]})
        await self._stored.put({_id(run, "parts"): str(len(starts)).encode()})

    async def _files(self, start: Run | None, runs: list[Run]) -> list[Path]:
        """Where the table after each run is cached, if it is."""
        key, files = digest(VERSION, self._cache.rules), []
        for run in [start, *runs] if start else runs:
            key = digest(
                key, await self._cache.stamp(run), run.has_results, run.in_progress and os.urandom(8)
            )
            files.append(self._store.cache / str(run.testrun) / f"ledger-{key}.parquet")
        return files

    async def _last_kept(self, runs: Sequence[Run]) -> tuple[Run | None, int]:
        """The newest archived run whose table is stored, and the number of its parts."""
        archived = {_id(run, "parts"): run for run in runs if not run.has_results}
        found = await self._stored.get(archived)
        return next(((archived[id], int(found[id])) for id in reversed(archived) if id in found), (None, 0))

    def _build(
        self, base: Path | None, steps: list[tuple[Run, Path]], runs: dict[int, Run], folder: Path
    ) -> Path:
        for first in range(0, len(steps), MOST_STEPS):
            target = folder / f"{first}.parquet"
            advance(base, steps[first : first + MOST_STEPS], target, runs, self._catalogue)
            base = target
        return base or write_empty(folder / "empty.parquet")


def _after(start: Run | None, runs: Sequence[Run]) -> list[Run]:
    """The runs that add to the stored table. If there is neither, the last run names an empty one."""
    later = [run for run in runs if run.has_results and (not start or run.testrun > start.testrun)]
    return later or ([] if start else list(runs[-1:]))


def _id(run: Run, part: object) -> str:
    return f"{run.testrun}-ledger-{part}"
