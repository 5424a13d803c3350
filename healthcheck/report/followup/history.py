"""What a set's runs say of each domain and cause, as the table `ledger`.

The table after a run follows from the table before it and that run's causes. It is cached beside the run's
other tables. Before a run is archived it is put in the store, and later runs go on from there.
"""

import asyncio
import glob
import os
import tempfile
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from healthcheck.errors import Unavailable
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.run import Run
from healthcheck.report.followup.measured import could_see
from healthcheck.report.tables.cache import Cache, digest
from healthcheck.report.tables.connection import Sql, connect, files_in
from healthcheck.store import Store
from healthcheck.store.repositories.summaries import Summaries

VERSION = 1  # raise it when the same runs would give other rows
PART_BYTES = 2_000_000  # of a stored table, in each document

# A row for each row of `causes` in the last run that saw the domain's cause. Stored tables have these
# columns, so add to them only with a migration.
_EMPTY = """
CREATE TABLE ledger (
    domain VARCHAR, cause VARCHAR, level VARCHAR, party VARCHAR, operator VARCHAR, server VARCHAR,
    servers VARCHAR[], testcases VARCHAR[], tags VARCHAR[],
    first_seen DOUBLE, last_seen DOUBLE, last_run INTEGER,
    since DOUBLE, since_run INTEGER, seen_in INTEGER, -- when it last appeared, and in how many runs since
    returned BOOLEAN, fixed DOUBLE, fixed_run INTEGER
)"""

_NEXT = """
CREATE OR REPLACE TABLE ledger AS
WITH run AS (SELECT ?::INTEGER AS number, ?::DOUBLE AS began),
earlier AS (
    SELECT domain, cause, min(first_seen) AS first_seen, bool_or(returned OR fixed IS NOT NULL) AS returned,
        min(since) FILTER (fixed IS NULL) AS since, min(since_run) FILTER (fixed IS NULL) AS since_run,
        min(seen_in) FILTER (fixed IS NULL) AS seen_in
    FROM ledger GROUP BY domain, cause
),
absent AS MATERIALIZED (FROM ledger ANTI JOIN causes USING (domain, cause)),
gone AS (
    SELECT domain, cause, true AS gone FROM (FROM absent WHERE fixed IS NULL) JOIN ? USING (domain)
    GROUP BY domain, cause HAVING bool_and(?)
)
SELECT domain, cause, level, party, operator, server, servers, testcases, tags,
    coalesce(first_seen, began) AS first_seen, began AS last_seen, number AS last_run,
    coalesce(since, began) AS since, coalesce(since_run, number) AS since_run,
    coalesce(seen_in, 0) + 1 AS seen_in, coalesce(returned, false) AS returned,
    NULL::DOUBLE AS fixed, NULL::INTEGER AS fixed_run
FROM causes LEFT JOIN earlier USING (domain, cause), run
UNION ALL
SELECT absent.* REPLACE (if(gone, began, fixed) AS fixed, if(gone, number, fixed_run) AS fixed_run)
FROM absent LEFT JOIN gone USING (domain, cause), run"""

# `rank` is 1 in the row that stands for a domain's cause, and `rows` counts them all.
_RANKED = f"""
SELECT *, row_number() OVER same AS rank, count(*) OVER (PARTITION BY domain, cause) AS rows FROM ledger
WINDOW same AS (
    PARTITION BY domain, cause
    ORDER BY list_position({[str(each) for each in Level]}, level) DESC, operator, server
)"""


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

    async def file(self, runs: Sequence[Run]) -> Path:
        """The table after these runs of one set, which are at least one and come oldest first."""
        start, kept = await self._last_kept(runs)
        runs = [run for run in runs if run.has_results and (not start or run.testrun > start.testrun)] or (
            [] if start else list(runs[-1:])
        )
        key, files = digest(VERSION, self._cache.rules), []
        for run in [start, *runs] if start else runs:
            key = digest(
                key, await self._cache.stamp(run), run.has_results, run.in_progress and os.urandom(8)
            )
            files.append(self._store.cache / str(run.testrun) / f"ledger-{key}.parquet")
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
                draft = await asyncio.to_thread(self._build, base, steps, Path(name))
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

    async def _last_kept(self, runs: Sequence[Run]) -> tuple[Run | None, int]:
        """The newest archived run whose table is stored, and the number of its parts."""
        archived = {_id(run, "parts"): run for run in runs if not run.has_results}
        found = await self._stored.get(archived)
        return next(((archived[id], int(found[id])) for id in reversed(archived) if id in found), (None, 0))

    def _build(self, base: Path | None, steps: list[tuple[Run, Path]], folder: Path) -> Path:
        with connect(folder, preserve_insertion_order=False) as connection:
            if base:
                table = connection.read_parquet(glob.escape(str(base))).select("* EXCLUDE (rank, rows)")
                table.create("ledger")
            else:
                connection.execute(_EMPTY)
            for run, tables in steps:
                for name, paths in files_in(tables).items():
                    connection.read_parquet([glob.escape(str(path)) for path in paths]).create_view(name)
                query = Sql(_NEXT, run.testrun, run.queued_at, *could_see(connection, run, self._catalogue))
                connection.execute(query.text, query.parameters)
            connection.sql(_RANKED).to_parquet(str(folder / "ledger.parquet"), compression="zstd")
        return folder / "ledger.parquet"


def _id(run: Run, part: object) -> str:
    return f"{run.testrun}-ledger-{part}"
