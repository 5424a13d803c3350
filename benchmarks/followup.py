"""Time the ledger and letters on made-up runs: python -m benchmarks.followup [--domains N] [--runs N]"""

import argparse
import random
import shlex
import tempfile
import time

from msgspec.structs import replace

from benchmarks.commands import in_another_process, made_up
from benchmarks.timing import HEALTHCHECK, Timing, print_table, timed

REGISTRARS, WEEK = 100, 7 * 86_400
CHANGING = 0.05  # the share of domains that lack their DNS faults in any one run


async def fill(url: str, count: int, runs: int) -> None:
    from healthcheck.config import load
    from healthcheck.engine.checks.causes.attribution import causes_of
    from healthcheck.model.cause import TAKEOVER_RISK
    from healthcheck.model.run import Run
    from healthcheck.services.catalogue import catalogue
    from healthcheck.store import open_store

    settings, rng = load(flags={"store.url": url}), random.Random(1)
    areas = {"dns": ("nameserver", "zone", "dnssec"), "mail": ("mail", "smtp"), "web": ("web", "tls")}
    cases = catalogue(settings).cases
    problems = [
        (name, tag, info.level)
        for name in cases
        for tag, info in cases[name].tags.items()
        if info.cause and info.cause.id != TAKEOVER_RISK
    ]
    tags = {area: [each for each in problems if cases[each[0]].area in own] for area, own in areas.items()}
    async with open_store(settings.store) as store:
        for first in range(0, count, 500):
            results = [made_up(number, 1, tags) for number in range(first, min(first + 500, count))]
            registrars = {result.domain: f"r{rng.randrange(REGISTRARS)}" for result in results}
            labels = {
                domain: {"registrar": name, "to": f"noc@{name}.se"} for domain, name in registrars.items()
            }
            await store.sets.add("zone", labels)
            mended = [replace(result, dnscheck=[]) for result in results]
            for result in results + mended:
                result.causes = causes_of(result)
            for run in range(1, runs + 1):
                chosen = [pair[rng.random() < CHANGING] for pair in zip(results, mended, strict=True)]
                await store.results.save([replace(result, testrun=run) for result in chosen])
        for run in range(1, runs + 1):
            began = time.time() - (runs - run) * WEEK
            done = {"collect": settings.crawl.collect, "total": count, "finished_at": began}
            await store.runs.add(Run(run, "zone", began, **done))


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
            "the tables of all runs": "query 'SELECT 1' "
            + " ".join(f"--run {n + 1}" for n in range(given.runs)),
            "letters, with the ledger built from nothing": f"fixes {earlier} {letters} {out}/first",
            "followup notified": f"followup notified {out}/first",
            "followup list, after a new run": "followup list",
            "followup list": "followup list",
            "followup list --format json": "followup list --format json",
            "followup list --format csv": "followup list --format csv",
            "letters, with reminders": f"fixes latest {letters} {out}/second",
        }
        rows = [
            (title, *timed(*HEALTHCHECK, *shlex.split(words), "--store", store, keep=False).cells)
            for title, words in commands.items()
        ]
    print_table((f"{given.domains:,} domains, {given.runs} runs", *Timing.HEADINGS), rows)


if __name__ == "__main__":
    main()
