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

# Names take several times the time and memory of their 64-bit hashes. Among the entries of a million
# domains, two share a hash in about one set of a million.
_KEYS = "hash(domain) AS domain_key, xor(hash(domain), hash(cause)) AS key"

# Each join is written with its smaller side on the right, which is the side that is held in memory.
_PREPARE = f"""
SET disabled_optimizers = 'join_order, build_side_probe_side';
CREATE MACRO highest(steps) AS floor(log2(nullif(steps, 0) + 0.5))::INTEGER;
CREATE MACRO lowest(steps) AS highest(steps & -steps);
CREATE MACRO up_to(step) AS (2::BIGINT << step) - 1;
CREATE MACRO began(step) AS ({{times}}::DOUBLE[])[step];
CREATE MACRO number(step) AS {{numbers}}[step];
CREATE MACRO step_of(run) AS CASE run {{cases}} END;
CREATE VIEW domains AS SELECT step_of(testrun) AS step, hash(domain) AS domain_key, * FROM all_domains;
CREATE VIEW found AS SELECT *, {_KEYS} FROM (
    SELECT 0 AS step, 0 AS testrun, {_DETAILS}, last_run, fixed IS NOT NULL AS was_fixed FROM earlier
    UNION ALL SELECT step_of(testrun), testrun, {_DETAILS}, testrun, false FROM all_causes
)"""

_SEEN = """
CREATE TABLE seen AS
SELECT key, min(domain_key) AS domain_key, bit_or(1::BIGINT << step) AS seen,
    count(*) > bit_count(seen) AS several
FROM found GROUP BY key"""

# Each step that has an entry's domain and lacks its cause, with the `source`: the step that last saw it.
_ABSENCES = """
CREATE TABLE absences AS
WITH examined AS (SELECT domain_key, bit_or(1::BIGINT << step) AS examined FROM domains GROUP BY domain_key),
lacking AS (
    SELECT key, domain_key, seen, examined & ~seen AS lacking FROM seen JOIN examined USING (domain_key)
    WHERE lacking > seen & -seen
)
SELECT key, domain_key, step, highest(seen & up_to(step)) AS source
FROM lacking, (SELECT range::INTEGER AS step FROM range(1, ?))
WHERE (lacking >> step) & 1 = 1 AND seen & up_to(step) > 0"""

# The rows that are needed again. Most entries were last seen in the step `whole`, whose rows need no copy.
_SOURCES = """
CREATE TABLE sources AS FROM found SEMI JOIN (
    SELECT key, source AS step FROM absences
    UNION ALL SELECT key, highest(seen) AS step FROM seen WHERE step <> {whole}
) USING (key, step);
CREATE VIEW latest AS FROM found WHERE testrun = {whole_run} UNION ALL FROM sources WHERE step <> {whole}"""

_GONE = "CREATE TABLE gone AS SELECT key, bit_or(1::BIGINT << step) AS gone FROM (?) GROUP BY key"

# `streak` has the steps that saw an entry since it was last fixed.
_LEDGER = f"""
WITH outlined AS (
    SELECT *, highest(seen) AS step, coalesce(gone, 0) & up_to(step) AS breaks, lowest(gone - breaks) AS fix,
        breaks > 0 OR fixed IS NOT NULL AND step > 0 AS back,
        if(back, seen & ~up_to(coalesce(highest(breaks), 0)), seen) AS streak, streak & 1 = 1 AS goes_on
    FROM (FROM seen WHERE several = {{several}}) LEFT JOIN gone USING (key)
    LEFT JOIN (SELECT * EXCLUDE ({_DETAILS}), {_KEYS} FROM earlier WHERE rank = 1) USING (key)
),
entries AS (
    SELECT key, step, coalesce(first_seen, began(lowest(seen))) AS first_seen,
        if(step = 0, last_seen, began(step)) AS last_seen, if(step = 0, last_run, number(step)) AS last_run,
        if(goes_on, since, began(lowest(streak))) AS since,
        if(goes_on, since_run, number(lowest(streak))) AS since_run,
        (if(goes_on, seen_in, 0) + bit_count(streak >> 1))::INTEGER AS seen_in,
        back OR coalesce(returned, false) AS returned,
        coalesce(began(fix), if(step = 0, fixed, NULL)) AS fixed,
        coalesce(number(fix), if(step = 0, fixed_run, NULL)) AS fixed_run
    FROM outlined
)
SELECT {_DETAILS}, entries.* EXCLUDE (key, step), {{ranks}}
FROM latest JOIN entries USING (key, step)"""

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
        later, tables = [run for run, _ in steps], [files_in(folder) for _, folder in steps]
        for name in "causes", "domains":
            # The runs' first parts have much the same domains, and so on. Read together, they group quickly.
            paths = sorted((path for files in tables for path in files[name]), key=lambda path: path.name)
            connection.read_parquet([glob.escape(str(path)) for path in paths]).create_view(f"all_{name}")
        numbers, times = [run.testrun for run in later], [repr(run.queued_at) for run in later]
        cases = " ".join(f"WHEN {number} THEN {step}" for step, number in enumerate(numbers, 1))
        execute(_PREPARE.format(numbers=numbers, times=times, cases=cases))
        execute(_SEEN)
        execute(_ABSENCES, len(steps) + 1)
        whole = max((step for step, run in enumerate(later, 1) if not run.recheck_of), default=0)
        execute(_SOURCES.format(whole=whole, whole_run=[0, *numbers][whole]))
        execute(_GONE, fixes(connection, later, runs, catalogue))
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
