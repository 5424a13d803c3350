"""Every figure in docs/performance.md: python -m benchmarks [NAME]..."""

import subprocess
import sys

for name in sys.argv[1:] or ["crawl", "web", "fleet", "imports", "commands", "dashboard"]:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
