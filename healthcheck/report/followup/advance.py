"""From a ledger and the tables of some later runs to the ledger after them, in one pass over all the runs.

The earlier ledger is step 0, and the runs are steps 1, 2 and so on. A set of steps is an integer with a
bit for each. Nearly all entries are in every run, so only the few absences are looked at closely.
"""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.run import Run
from healthcheck.report.followup.measured import fixes
from healthcheck.report.tables.connection import Sql, connect, files_in

MOST_STEPS = 30

# A row for each row of `causes` in the last run that saw the domain's cause. Stored tables have these
# columns, so add to them only with a migration.
_EMPTY = """
CREATE TABLE earlier (
    domain VARCHAR, cause VARCHAR, level VARCHAR, party VARCHAR, operator VARCHAR, server VARCHAR,
    servers VARCHAR[], testcases VARCHAR[], tags VARCHAR[],
    first_seen DOUBLE, last_seen DOUBLE, last_run INTEGER,
    since DOUBLE, since_run INTEGER, seen_in INTEGER, -- when it last appeared, and in how many runs since
    returned BOOLEAN, fixed DOUBLE, fixed_run INTEGER,
    rank BIGINT, rows BIGINT -- 1 in the row that stands for a domain's cause, and how many it has
)"""
_DETAILS = "domain, cause, level, party, operator, server, servers, testcases, tags"

_MACROS = """
CREATE MACRO highest(steps) AS floor(log2(nullif(steps, 0) + 0.5))::INTEGER;
CREATE MACRO lowest(steps) AS highest(steps & -steps);
CREATE MACRO up_to(step) AS (2::BIGINT << step) - 1"""

_SEEN = """
CREATE TABLE seen AS
SELECT domain, cause, bit_or(1::BIGINT << step) AS seen, count(*) > bit_count(seen) AS several
FROM found GROUP BY domain, cause"""

# The rows that an entry had when last seen, once for each later step that has the domain and lacks the cause.
_ABSENT = """
CREATE TABLE absent AS
WITH examined AS (SELECT domain, bit_or(1::BIGINT << step) AS examined FROM domains GROUP BY domain),
lacking AS (
    SELECT domain, cause, seen, examined & ~seen AS lacking FROM seen JOIN examined USING (domain)
    WHERE lacking > seen & -seen
),
absences AS (
    SELECT domain, cause, step, highest(seen & up_to(step)) AS source
    FROM lacking, (SELECT range::INTEGER AS step FROM range(1, ?))
    WHERE (lacking >> step) & 1 = 1 AND seen & up_to(step) > 0
)
SELECT absences.step, domain, cause, party, servers, testcases, tags, last_run
FROM (SELECT *, step AS source FROM found WHERE NOT was_fixed) JOIN absences USING (domain, cause, source)"""

_GONE = """
CREATE TABLE gone AS
SELECT domain, cause, bit_or(1::BIGINT << step) AS gone FROM (?) GROUP BY domain, cause"""

# At least the rows that each entry had when last seen. Most are those of the last step that is no recheck.
_LATEST = """
CREATE TABLE other_rows AS FROM (FROM found WHERE step <> {whole})
SEMI JOIN (SELECT domain, cause, highest(seen) AS step FROM seen WHERE step <> {whole})
USING (domain, cause, step);
CREATE VIEW latest AS FROM found WHERE step = {whole} UNION ALL FROM other_rows"""

# `streak` has the steps that saw an entry since it was last fixed.
_LEDGER = f"""
WITH outlined AS (
    SELECT *, highest(seen) AS step, coalesce(gone, 0) & up_to(step) AS breaks, lowest(gone - breaks) AS fix,
        breaks > 0 OR fixed IS NOT NULL AND step > 0 AS back,
        if(back, seen & ~up_to(coalesce(highest(breaks), 0)), seen) AS streak, streak & 1 = 1 AS goes_on
    FROM (FROM seen WHERE several = {{several}}) LEFT JOIN gone USING (domain, cause)
    LEFT JOIN (FROM earlier WHERE rank = 1) USING (domain, cause)
),
entries AS (
    SELECT domain, cause, step, coalesce(first_seen, began(lowest(seen))) AS first_seen,
        if(step = 0, last_seen, began(step)) AS last_seen, if(step = 0, last_run, number(step)) AS last_run,
        if(goes_on, since, began(lowest(streak))) AS since,
        if(goes_on, since_run, number(lowest(streak))) AS since_run,
        (if(goes_on, seen_in, 0) + bit_count(streak >> 1))::INTEGER AS seen_in,
        back OR coalesce(returned, false) AS returned,
        coalesce(began(fix), if(step = 0, fixed, NULL)) AS fixed,
        coalesce(number(fix), if(step = 0, fixed_run, NULL)) AS fixed_run
    FROM outlined
)
SELECT {_DETAILS}, entries.* EXCLUDE (domain, cause, step), {{ranks}}
FROM latest JOIN entries USING (domain, cause, step)"""

# A window is slow, so it is kept for the few entries that may have several rows.
_SINGLE = "1::BIGINT AS rank, 1::BIGINT AS rows"
_RANKED = f"""row_number() OVER (
    PARTITION BY domain, cause
    ORDER BY list_position({[str(each) for each in Level]}, level) DESC, operator, server
) AS rank, count(*) OVER (PARTITION BY domain, cause) AS rows"""


def advance(
    earlier: Path | None,
    steps: Sequence[tuple[Run, Path]],
    target: Path,
    runs: Mapping[int, Run],
    catalogue: Catalogue,
) -> None:
    """Write the ledger to `target`. A step is a run and its tables' folder; `runs` are all of the set."""
    with connect(target.parent, preserve_insertion_order=False) as connection:

        def execute(text: str, *values: object) -> None:
            query = Sql(text, *values)
            connection.execute(query.text, query.parameters)

        if earlier:
            connection.read_parquet(glob.escape(str(earlier))).create_view("earlier")
        else:
            execute(_EMPTY)
        found = [f"SELECT 0 AS step, {_DETAILS}, last_run, fixed IS NOT NULL AS was_fixed FROM earlier"]
        domains = []
        for step, (run, folder) in enumerate(steps, 1):
            files = files_in(folder)
            for name in "causes", "domains":
                paths = [glob.escape(str(path)) for path in files[name]]
                connection.read_parquet(paths).create_view(f"{name}_{step}")
            found.append(f"SELECT {step}, {_DETAILS}, {run.testrun}, false FROM causes_{step}")
            domains.append(
                f"SELECT {step} AS step, domain, examined, unheard, impact_dns FROM domains_{step}"
            )
        execute(f"CREATE VIEW found AS {' UNION ALL '.join(found)}")
        execute(f"CREATE VIEW domains AS {' UNION ALL '.join(domains)}")
        execute(_MACROS)
        execute(_SEEN)
        execute(_ABSENT, len(steps) + 1)
        later = [run for run, _ in steps]
        execute(_GONE, fixes(connection, later, runs, catalogue))
        whole = max((step for step, run in enumerate(later, 1) if not run.recheck_of), default=0)
        execute(_LATEST.format(whole=whole))
        execute(f"CREATE MACRO began(step) AS ({[repr(run.queued_at) for run in later]}::DOUBLE[])[step]")
        execute(f"CREATE MACRO number(step) AS {[run.testrun for run in later]}[step]")
        single, ranked = (
            Sql(_LEDGER.format(several=several, ranks=ranks))
            for several, ranks in ((False, _SINGLE), (True, _RANKED))
        )
        execute(
            "COPY ((?) UNION ALL (?)) TO ? (FORMAT parquet, COMPRESSION zstd)", single, ranked, str(target)
        )


def write_empty(target: Path) -> Path:
    with connect(target.parent) as connection:
        connection.execute(_EMPTY).table("earlier").to_parquet(str(target))
    return target
