import os
import pty
import subprocess
import sys

from healthcheck.cli.progress import Tracker

WORK = """
import sys
from healthcheck.cli import progress
progress.QUIET_SECONDS = progress.LINE_SECONDS = 0
with progress.progress("Reading [/a]", 10) as advance:
    advance(4)
print("rich" in sys.modules)
"""


def test_the_rate_leaves_out_what_was_done_before():
    tracker = Tracker("Crawling", 10_000, "domains", done=1000)
    tracker(500)
    assert tracker.figures(elapsed=10) == "1,500 of 10,000 domains, 50.0 a second, 0:02:50 left"


def test_a_pipe_gets_plain_lines_without_rich():
    done = subprocess.run([sys.executable, "-c", WORK], capture_output=True, text=True)
    assert done.stdout == "False\n"
    assert done.stderr.startswith("Reading [/a]: 4 of 10 domains, ")


def test_a_terminal_gets_a_bar():
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    done = subprocess.run([sys.executable, "-c", WORK], stdout=subprocess.PIPE, stderr=terminal, env=env)
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert done.stdout == b"True\n"
    assert b"Reading [/a]" in shown
    assert b"4 of 10 domains" in shown
