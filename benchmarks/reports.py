"""Time the reports on two made-up runs: python -m benchmarks.reports [--results N] [--couchdb]"""

import argparse
import shlex
import tempfile

from benchmarks.made_up import LARGE, made_up_store
from benchmarks.timing import HEALTHCHECK, Timing, compile_package, print_small_and_large, timed

SMALL = 100
GRADES = "SELECT grade, count(*) FROM domains GROUP BY ALL"
# In this order: the first two build the tables that the others query.
COMMANDS = {
    "The first `report`, which builds the tables": "report 1",
    "The first `report` on the next run": "report 2",
    "`report`, again": "report 2",
    "`report --by`": "report 2 --by registrar",
    "`report --by`, as JSON with all figures": "report 2 --by registrar --format json",
    "`diff`": "diff 1 2",
    "`diff --by`": "diff 1 2 --by registrar",
    "`export --format csv`": "export 2 --format csv",
    "The first `fixes`": "fixes 2",
    "`fixes --format json`, whole": "fixes 2 --format json",
    "`report --format html`": "report 2 --format html",
    "`query`": f"query '{GRADES}'",
    "`export --format parquet`": "export 2 --format parquet --output {folder}/parquet",
    "`export`, which only reads the results": "export 2",
}


def measure(results: int, couchdb: bool) -> dict[str, Timing]:
    with (
        tempfile.TemporaryDirectory() as folder,
        made_up_store(folder, results, couchdb=couchdb) as (url, server),
    ):
        env = {"HEALTHCHECK_STORE__URL": url, "XDG_DATA_HOME": folder}
        return {
            title: timed(
                *HEALTHCHECK, *shlex.split(command.format(folder=folder)), env=env, keep=False, server=server
            )
            for title, command in COMMANDS.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=LARGE, help="in each run")
    parser.add_argument("--couchdb", action="store_true", help="in place of the embedded store")
    arguments = parser.parse_args()
    compile_package()
    timings = {f"{size:,}": measure(size, arguments.couchdb) for size in (SMALL, arguments.results)}
    print_small_and_large(timings, arguments.couchdb)


if __name__ == "__main__":
    main()
