"""Time the reports on two made-up runs: python -m benchmarks.reports [--results N] [--couchdb]"""

import argparse
import sys
import tempfile
from contextlib import ExitStack

from benchmarks.made_up import fill, in_another_process
from benchmarks.timing import HEALTHCHECK, print_table, timed
from tests.support.services import CouchDB

WARM_UP = """
import duckdb, loky.backend.popen_loky_posix, healthcheck.cli.main, healthcheck.report.render.data
import healthcheck.config, healthcheck.services.stores, healthcheck.services.catalogue as words
words.catalogue(healthcheck.config.load())
"""
# In this order: the first two build the tables that the others query.
COMMANDS = {
    "The first report": "report 1",
    "The first report on the next run": "report 2",
    "report, again": "report 2",
    "report --by": "report 2 --by registrar",
    "diff": "diff 1 2",
    "export --format csv": "export 2 --format csv",
    "The first fixes": "fixes 2",
    "fixes --format json, whole": "fixes 2 --format json",
    "export, which only reads the results": "export 2",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=200_000, help="in each run")
    parser.add_argument("--couchdb", action="store_true", help="in place of the embedded store")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        url = stack.enter_context(CouchDB(folder)).url if arguments.couchdb else f"{folder}/store.sqlite"
        in_another_process(fill, url, arguments.results, 2)
        env, rows = {"HEALTHCHECK_STORE__URL": url, "XDG_DATA_HOME": folder}, []
        # An installed package has its bytecode, which a work tree may lack.
        env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        timed(sys.executable, "-c", WARM_UP, env=env)
        for title, command in COMMANDS.items():
            timing = timed(*HEALTHCHECK, *command.split(), env=env, keep=False)
            rows.append([title, timing.clock, timing.cpu, round(timing.megabytes)])
    print_table([f"{arguments.results:,} results", "Clock s", "CPU s", "Largest process, MB"], rows)


if __name__ == "__main__":
    main()
