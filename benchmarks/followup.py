"""Time the ledger and letters on made-up runs: python -m benchmarks.followup [--domains N] [--runs N]"""

import argparse
import math
import shlex
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from benchmarks.made_up import FILLERS, in_another_process, made_up
from benchmarks.timing import HEALTHCHECK, Timing, print_table, timed

REGISTRARS, WEEK = 100, 7 * 86_400
FROM_NOTHING = "followup list, with the ledger built from nothing"
SAMPLE = 2500  # domains with results of their own
# A copy sorts after its original, so that a letter's examples have results.
COPIES = """SELECT {0}.* REPLACE ({run} AS testrun, if(copy = 0, domain, 'zzz' || copy || domain) AS domain)
    FROM range({1}, {2}) AS copies (copy), {0}"""
# One domain in twenty lacks its DNS faults in any one run.
MENDED = " WHERE party IN ('mail', 'web') OR hash(concat_ws(' ', domain, copy, {run})) % 20 > 0"


async def fill(url: str, count: int, runs: int) -> None:
    """Storing two million results takes many minutes, so the runs' tables are copied from a sample's."""
    from healthcheck.config import load
    from healthcheck.model.run import Run
    from healthcheck.report.tables.cache import PART, Cache
    from healthcheck.report.tables.connection import connect, files_in
    from healthcheck.services.catalogue import catalogue
    from healthcheck.store import open_store

    settings, size = load(flags={"store.url": url}), min(SAMPLE, count)
    words = catalogue(settings)
    async with open_store(settings.store) as store:
        results, labels = sample(words, size)
        await store.sets.add("zone", labels)
        made = []
        for number in range(1, runs + 1):
            began = time.time() - (runs - number) * WEEK
            done = {"collect": settings.crawl.collect, "total": count, "finished_at": began}
            made.append(Run(number, "zone", began, **done))
            await store.runs.add(made[-1])
        cache = Cache(store, words)
        folders = [await cache.published(run) for run in made]
        for run in made[-2:]:  # letters quote these results
            await store.results.save([replace(result, testrun=run.testrun) for result in results])
        sample_tables = files_in(await cache.folder(made[-1]))
    connection = connect(folders[-1], threads=FILLERS)
    for name, paths in sample_tables.items():
        connection.read_parquet(list(map(str, paths))).create(name)

    def write(number: int, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        cursor = connection.cursor()
        for part, first in enumerate(range(0, count, PART)):
            copies = range(first // size, math.ceil(min(first + PART, count) / size))
            for name in sample_tables if part == 0 else ("domains", "causes"):  # the ledger reads only these
                text = COPIES + MENDED if name == "causes" else COPIES
                query = text.format(name, copies.start, copies.stop, run=number)
                cursor.sql(query).to_parquet(str(folder / f"{name}-{part:05}.parquet"))

    with ThreadPoolExecutor(FILLERS) as pool:
        list(pool.map(write, range(1, runs + 1), folders))


def sample(words, size: int) -> tuple[list, dict[str, dict[str, str]]]:
    """Results, and their domains' labels."""
    from healthcheck.engine.checks.causes.attribution import causes_of
    from healthcheck.model.cause import TAKEOVER_RISK

    areas = {"dns": ("nameserver", "zone", "dnssec"), "mail": ("mail", "smtp"), "web": ("web", "tls")}
    problems = [
        (name, tag, info.level)
        for name, case in words.cases.items()
        for tag, info in case.tags.items()
        if info.cause and info.cause.id != TAKEOVER_RISK
    ]
    tags = {
        area: [each for each in problems if words.cases[each[0]].area in own] for area, own in areas.items()
    }
    results, labels = [made_up(number, 1, tags) for number in range(size)], {}
    for number, result in enumerate(results):
        result.causes, name = causes_of(result), f"r{number % REGISTRARS}"
        labels[result.domain] = {"registrar": name, "to": f"noc@{name}.se"}
    return results, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--domains", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--folder", help="where to keep the store; by default, it is thrown away")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.folder or temporary
        store = f"{folder}/store.sqlite"
        in_another_process(fill, store, given.domains, given.runs)
        earlier, out = given.runs - 1, shlex.quote(folder)
        letters = "--seen-in 2 --format eml --by registrar --to to --from dns@nic.se --write"
        commands = {
            "letters, with the ledger built from nothing": f"fixes {earlier} {letters} {out}/first",
            "followup notified": f"followup notified {out}/first",
            "followup list, after a new run": "followup list",
            "followup list --format json": "followup list --format json",
            "letters, with reminders": f"fixes latest {letters} {out}/second",
            FROM_NOTHING: "followup list",
        }
        rows = []
        for title, words in commands.items():
            if title == FROM_NOTHING:
                for cached in Path(folder).rglob("ledger-*.parquet"):
                    cached.unlink()
            timing = timed(*HEALTHCHECK, *shlex.split(words), "--store", store, keep=False)
            print(f"{title}: {timing.clock:.2f} s, {timing.cpu:.2f} CPU s", file=sys.stderr)
            rows.append((title, *timing.cells))
    print_table((f"{given.domains:,} domains, {given.runs} runs", *Timing.HEADINGS), rows)


if __name__ == "__main__":
    main()
