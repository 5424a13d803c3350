"""Every figure in docs/performance.md: python -m benchmarks"""

import subprocess
import sys

ALL = (
    "polite",
    "crawl",
    "web",
    "fleet cost",
    "fleet enqueue takeover commands",
    "imports",
    "imports --couchdb",
    "made_up",
    "store",
    "commands",
    "commands --couchdb",
    "reports",
    "reports --couchdb",
    "followup",
    "ondemand",
    "dashboard",
    "dashboard --couchdb",
)

for command in ALL:
    print(f"\n== {command}", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{command}".split()], check=True)
