"""Time the commands on made-up runs, small and large: python -m benchmarks.commands [--couchdb] [--large N]

benchmarks.reports has the reports, benchmarks.imports the sets, and benchmarks.fleet what needs a network.
"""

import argparse
import random
import shlex
import sys
import tempfile

from benchmarks.made_up import LARGE, add_opt_outs, in_another_process, made_up_store, name_of
from benchmarks.timing import HEALTHCHECK, Timing, compile_package, print_small_and_large, timed

SMALL = 100
OPT_OUTS = 0.05  # for each result
QUERY = "SELECT labels.registrar, avg(score) FROM domains GROUP BY 1"
# In the order that they must run in. What starts with `healthcheck.` is Python.
COMMANDS = {
    "`--help`": "--help",
    "`status`": "status",
    "`run list`": "run list",
    "`run show`": "run show 1",
    "`history`": f"history {name_of(0, random.Random(0))}",
    "`optout add`, with one for every 20 results": "optout add example.se --reason asked",
    "`optout list`": "optout list",
    "`optout remove`": "optout remove example.se",
    "The first `query`, which builds the tables": f"query '{QUERY}' --run 1",
    "`query`, again": f"query '{QUERY}' --run 1",
    "`export --format parquet`": "export 1 --format parquet --output {folder}/exported",
    "`cds`": "cds 1",
    "Python: `runs`": "healthcheck.runs()",
    "Python: `tables`, and that query": f"healthcheck.tables(1).execute('{QUERY}').fetchall()",
    "Python: all `results`": "healthcheck.results(1)",
    "`enqueue`, which reads the last run's operators": "enqueue zone",
    "`run archive`": "run archive 1 --yes",
    "`run delete`": "run delete 2 --yes",
}


def words_of(command: str, folder: str) -> list[str]:
    if command.startswith("healthcheck."):
        return [sys.executable, "-c", f"import healthcheck\nfor _ in {command}: pass"]
    return [*HEALTHCHECK, *(word.format(folder=folder) for word in shlex.split(command))]


def measure(count: int, couchdb: bool) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as folder, made_up_store(folder, count, 2, couchdb) as (url, server):
        in_another_process(add_opt_outs, url, round(count * OPT_OUTS))
        env = {"HEALTHCHECK_STORE__URL": url, "XDG_DATA_HOME": folder}
        return {
            title: timed(*words_of(command, folder), env=env, keep=False, server=server)
            for title, command in COMMANDS.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=LARGE, help="results in each large run")
    parser.add_argument("--couchdb", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    compile_package()
    timings = {f"{size:,} results": measure(size, arguments.couchdb) for size in (SMALL, arguments.large)}
    print_small_and_large(timings, arguments.couchdb)


if __name__ == "__main__":
    main()
