"""Time 20 checks at once through the API, with 50 ms on every reply: python -m benchmarks.ondemand

It exits with 1 if any takes over 3 seconds. The timeout and the rate limit are the defaults.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks import lab
from benchmarks.lab.delay import delayed_replies
from benchmarks.timing import HEALTHCHECK, print_table

AT_ONCE, ROUNDS, LATENCY, TARGET = 20, 3, 0.05, 3.0
API = "http://127.0.0.1:8053/api/v1"


async def seconds_for(session: aiohttp.ClientSession, domain: str) -> float:
    start = time.monotonic()
    async with session.post(f"{API}/check", json={"domain": domain, "policy": "predelegation"}) as response:
        answer = await response.json()
    if answer.get("accepted") is None:
        sys.exit(f"{domain} got no verdict: {answer.get('reasons') or answer}")
    return time.monotonic() - start


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def measure(domains: list[str], pid: int) -> list[list[float]]:
    rows = []
    async with aiohttp.ClientSession() as session:
        for count in [AT_ONCE] * ROUNDS + [1]:
            batch, before = [domains.pop() for _ in range(count)], cpu_seconds(pid)
            times = await asyncio.gather(*(seconds_for(session, domain) for domain in batch))
            rows.append([count, statistics.median(times), max(times), cpu_seconds(pid) - before])
    return rows


def main() -> None:
    lab.enter_namespace()
    with lab.served(lab.DOMAINS, lab.SEED) as folder, tempfile.TemporaryDirectory() as scratch:
        env = os.environ | lab.settings(folder) | {"HEALTHCHECK_STORE__URL": f"{scratch}/lab.sqlite"}
        del env["HEALTHCHECK_DNS__TIMEOUT"], env["HEALTHCHECK_NET__RATE"]
        command = [*HEALTHCHECK, "serve"]
        with delayed_replies(LATENCY), subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as serve:
            try:
                assert serve.stderr and b"is at" in serve.stderr.readline()
                rows = asyncio.run(measure((folder / "domains.txt").read_text().split(), serve.pid))
            finally:
                serve.terminate()
    print_table(["Checks at once", "Median seconds", "Slowest", "CPU seconds of serve"], rows)
    sys.exit(max(row[2] for row in rows) > TARGET)


if __name__ == "__main__":
    main()
