"""Run a command and say what it cost."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

HEALTHCHECK = [sys.executable, "-m", "healthcheck"]


@dataclass(frozen=True)
class Timing:
    """CPU time includes the children that the command waited for. Memory is its largest process's peak."""

    clock: float
    cpu: float
    megabytes: float
    output: str
    server_cpu: float = 0

    HEADINGS = ("Clock s", "CPU s", "Peak MB")

    @property
    def cells(self) -> tuple[float, float, int]:
        return self.clock, self.cpu, round(self.megabytes)


def timed(
    *command: object,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
    keep: bool = True,
    server=None,
) -> Timing:
    """`env` adds to the environment. Without `keep`, the output is thrown away.

    Linux counts a child's peak from its parent's size at the fork, so keep the calling process small.
    """
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, served = time.perf_counter(), cpu_of(server)
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=output if keep else subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, **(env or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        clock = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{' '.join(words)} ended with status {process.returncode}:\n{errors.read()}")
        cpu = usage.ru_utime + usage.ru_stime
        return Timing(clock, cpu, usage.ru_maxrss / 1024, output.read(), cpu_of(server) - served)


def compile_package() -> None:
    """An installed package has its bytecode, which a work tree may lack."""
    compileall.compile_dir(Path(__file__).parents[1] / "healthcheck", quiet=1)


def cpu_of(server) -> float:
    """The CPU seconds so far of whatever has a `pid`, and 0 for None."""
    if server is None:
        return 0.0
    user, system = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, for docs/performance.md."""
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    first, *widths = (max(3, *map(len, column)) for column in zip_longest(*lines, fillvalue=""))
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    for title, *cells in lines:
        print("|", " | ".join([title.ljust(first), *map(str.rjust, cells, widths)]), "|")
    print(flush=True)


def print_small_and_large(timings: Mapping[str, Mapping[str, Timing]], couchdb: bool) -> None:
    """By size and title. All but the clock is of the large one."""
    small, large = timings.values()
    headings = ["CouchDB" if couchdb else "SQLite", *(f"{size}, s" for size in timings), "CPU s", "Peak MB"]
    rows = [
        [title, small[title].clock, *each.cells, *[each.server_cpu] * couchdb]
        for title, each in large.items()
    ]
    print_table(headings + ["Server's CPU s"] * couchdb, rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{(value < 10) + (value < 100)}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
