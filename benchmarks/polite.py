"""A crawl with the default collectors at the default rate, and the sizing: python -m benchmarks.polite

Two lists of like domains are scanned, one with shuffled names and one sorted by operator. Neither has been
imported or crawled before. It prints the tables of docs/performance.md.
"""

import json
import sys
import tempfile
from bisect import bisect_left
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import lab, web
from benchmarks.lab import world
from benchmarks.lab.capture import captured
from benchmarks.timing import HEALTHCHECK, Timing, timed
from healthcheck.config import Settings
from healthcheck.demo.background import BackgroundLoop
from healthcheck.demo.smtp import SmtpServer, serve_smtp

DOMAINS, TLD_SIZE, SHARES = 1200, 1_500_000, (0.11, 0.29)
RATE = Settings().net.rate
LARGEST = world.provider(0)


@dataclass(frozen=True)
class Crawl:
    timing: Timing
    queries: dict[str, list[float]]  # address: when it was asked
    domains: int
    hosted: int  # by the largest operator
    others_done: float  # seconds until nine tenths of the other operators' domains had results

    def busiest(self, servers: tuple[world.Server, ...]) -> int:
        return max(len(self.queries[address]) for server in servers for address in server.addresses)

    @property
    def peak(self) -> int:
        """The most queries to one address within a second."""
        return max(
            n - bisect_left(times, at - 1) for times in self.queries.values() for n, at in enumerate(times, 1)
        )


def crawl(domains: list[str], env: dict[str, str]) -> Crawl:
    with tempfile.TemporaryDirectory() as scratch:
        env = env | {"HEALTHCHECK_STORE__URL": f"{scratch}/lab.sqlite"}
        Path(scratch, "domains.txt").write_text("\n".join(domains))
        with captured() as queries:
            timing = timed(*HEALTHCHECK, "scan", f"{scratch}/domains.txt", env=env)
        lines = timed(*HEALTHCHECK, "export", "latest", "--format", "jsonl", env=env).output.splitlines()
    results = [json.loads(line) for line in lines]
    assert len(results) == len(domains) and all(result["webinfo"]["https_works"] for result in results)
    start, first_server = min(result["start"] for result in results), LARGEST[0].name[:-1]
    others = sorted(
        result["finish"] - start
        for result in results
        if all(server["name"] != first_server for server in result["dns"]["nameservers"])
    )
    return Crawl(timing, queries, len(domains), len(domains) - len(others), others[len(others) * 9 // 10])


def print_markdown(columns: dict[str, dict[str, str]]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


def figures(crawl: Crawl) -> dict[str, str]:
    needed = crawl.busiest(LARGEST) / RATE
    return {
        "Domains, and the largest operator's": f"{crawl.domains:,} and {crawl.hosted:,}",
        "Seconds": f"{crawl.timing.clock:.1f}",
        "Seconds that the busiest address needs": f"{needed:.1f}",
        "Longer than that by": f"{crawl.timing.clock / needed - 1:.0%}",
        "Seconds until nine tenths of the others are done": f"{crawl.others_done:.1f}",
        "Queries a domain, in all": f"{sum(map(len, crawl.queries.values())) / crawl.domains:.0f}",
        "To the operator's busiest address": f"{crawl.busiest(LARGEST) / crawl.hosted:.1f}",
        "To the parent's busiest address, of four": f"{crawl.busiest(world.TLD) / crawl.domains:.2f}",
        "Most in one second to one address": str(crawl.peak),
        "Domains a CPU-second": f"{crawl.domains / crawl.timing.cpu:.0f}",
    }


def sizing(crawl: Crawl, share: float) -> dict[str, str]:
    operator = TLD_SIZE * share * crawl.busiest(LARGEST) / crawl.hosted / RATE / 3600
    parent = TLD_SIZE * crawl.busiest(world.TLD) / crawl.domains / RATE / 3600
    cpu = TLD_SIZE * crawl.timing.cpu / crawl.domains / 3600
    return {
        "Hours that the operator's busiest address needs": f"{operator:.1f}",
        "Hours that the parent's needs": f"{parent:.1f}",
        "Core-hours": f"{cpu:.1f}",
        "Workers that keep up": f"{-(-cpu // max(operator, parent)):.0f}",
    }


def main(count: int = DOMAINS) -> None:
    lab.enter_namespace()
    with ExitStack() as stack:
        zones = stack.enter_context(lab.served(2 * count, lab.SEED, twins=True))
        names = (zones / "domains.txt").read_text().split()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        mail_names = [f"mail.{world.provider(p)[0].name[4:-1]}" for p in range(world.PROVIDERS)]
        mailer = SmtpServer("mail.test", web.certify(folder, names).issue(*mail_names).context())
        stack.enter_context(web.nginx(folder, set(world.WEB_ADDRESSES)))
        mail_server = serve_smtp({world.MAIL_ADDRESS: mailer}, web.SMTP_PORT)
        BackgroundLoop().run(mail_server.__aenter__())
        env = web.settings(folder) | lab.location(zones)
        crawls = {
            "Shuffled": crawl([name for name in names if not name.startswith(world.SORTED)], env),
            "Sorted by operator": crawl(sorted(name for name in names if name.startswith(world.SORTED)), env),
        }
    print_markdown({order: figures(one) for order, one in crawls.items()})
    print_markdown({f"An operator with {share:.0%}": sizing(crawls["Shuffled"], share) for share in SHARES})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
