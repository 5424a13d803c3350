"""Time a crawl of all DNS test cases in the lab: python -m benchmarks.crawl [--seed N] [PART]...

peer   beside Debian's Zonemaster (libzonemaster-perl), with all test cases and with four areas
delay  with 50 ms added to every reply
scale  at ten times the size, with a tenth of the domains on dead servers, and with 1,024 open files
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks import lab
from benchmarks.lab.delay import delayed_replies
from benchmarks.timing import HEALTHCHECK, print_table, timed

PEER_SAMPLE = 60
HEADINGS = ["Crawl", "Domains", "A CPU-second", "A second", "UDP", "TCP", "KB sent and received", "Peak MB"]
FOUR_AREAS = {"HEALTHCHECK_CHECKS__DISABLED": "address,dnssec,nameserver,syntax,zone"}
FEW_FILES = ("prlimit", "--nofile=1024")
# One warm process that keeps its caches between domains, with its start-up left out: the peer at its best.
PEER = """
use Zonemaster::Engine; use Zonemaster::Engine::Util; use File::Slurp; use Time::HiRes 'time';
my $hints = Zonemaster::Engine::Util::parse_hints(scalar read_file(shift));
Zonemaster::Engine::Recursor->remove_fake_addresses('.');
Zonemaster::Engine::Recursor->add_fake_addresses('.', $hints);
my ($cpu, $clock) = ((times)[0] + (times)[1], time);
for (@ARGV) { Zonemaster::Engine->test_zone($_); Zonemaster::Engine->logger->clear_history }
print join ' ', Zonemaster::Engine->VERSION, (times)[0] + (times)[1] - $cpu, time - $clock;
"""


def traffic() -> list[float]:
    """UDP exchanges, TCP connections and kilobytes so far in this namespace."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    v4 = {
        (names[0], name): value
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
    v6 = dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    loopback = next(line for line in Path("/proc/net/dev").read_text().splitlines() if "lo:" in line)
    datagrams = int(v4["Udp:", "OutDatagrams"]) + int(v6["Udp6OutDatagrams"])
    return [datagrams / 2, int(v4["Tcp:", "ActiveOpens"]), int(loopback.partition(":")[2].split()[0]) / 1000]


def row(
    name: str, count: int, cpu: float, clock: float, before: list[float], megabytes: float
) -> list[object]:
    each = [(after - start) / count for start, after in zip(before, traffic(), strict=True)]
    return [name, count, count / cpu, count / clock, *each, round(megabytes)]


def zonemaster(folder: Path) -> list[object]:
    before, sample = traffic(), (folder / "domains.txt").read_text().split()[:PEER_SAMPLE]
    run = timed("perl", "-e", PEER, folder / "hints", *sample)
    version, cpu, clock = run.output.split()
    return row(f"Zonemaster {version}", len(sample), float(cpu), float(clock), before, run.megabytes)


def scan(
    name: str, folder: Path, env: dict[str, str] | None = None, under: Sequence[str] = ()
) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        env = lab.settings(folder) | {"HEALTHCHECK_STORE__URL": f"{scratch}/lab.sqlite"} | (env or {})
        before, count = traffic(), len((folder / "domains.txt").read_text().split())
        run = timed(*under, *HEALTHCHECK, "scan", folder / "domains.txt", env=env)
        measured = row(name, count, run.cpu, run.clock, before, run.megabytes)
        export = [*HEALTHCHECK, "export", "latest", "--store", env["HEALTHCHECK_STORE__URL"]]
        with subprocess.Popen([*export, "--format", "jsonl"], stdout=subprocess.PIPE) as process:
            states = Counter(json.loads(line).get("dns", {}).get("status") for line in process.stdout or ())
        stored = sum(file.stat().st_size for file in Path(scratch).iterdir()) / count / 1000
    print(f"{name}: {dict(states)}, {stored:.1f} KB stored a domain", flush=True)
    return measured


def check_seconds(folder: Path) -> float:
    """The slowest of ten domains, at the default timeout and rate."""
    env = lab.settings(folder) | {"HEALTHCHECK_DNS__TIMEOUT": "3", "HEALTHCHECK_NET__RATE": "200"}
    domains = (folder / "domains.txt").read_text().split()[:10]
    return max(timed(*HEALTHCHECK, "check", domain, env=env, statuses=(0, 1)).clock for domain in domains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=lab.SEED)
    parser.add_argument("parts", nargs="*", default=["peer", "delay", "scale"])
    options = parser.parse_args()
    lab.enter_namespace()
    with lab.served(lab.DOMAINS, options.seed) as folder:
        rows = [scan("All test cases", folder)]
        if "peer" in options.parts:
            rows += [scan("Four areas", folder, FOUR_AREAS), zonemaster(folder)]
        if "delay" in options.parts:
            print(f"check: {check_seconds(folder):.2f} s")
            with delayed_replies(0.05):
                rows.append(scan("50 ms on every reply", folder))
                print(f"check with 50 ms on every reply: {check_seconds(folder):.2f} s")
    if "scale" in options.parts:
        with lab.served(10 * lab.DOMAINS, options.seed) as folder:
            rows.append(scan("All test cases", folder))
        for count in lab.DOMAINS, 10 * lab.DOMAINS:
            with lab.served(count, options.seed, dead=0.1) as folder:
                rows.append(scan("A tenth dead, 1,024 files", folder, under=FEW_FILES))
    print_table(HEADINGS, rows)


if __name__ == "__main__":
    main()
