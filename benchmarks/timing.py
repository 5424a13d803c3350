"""Run a command and say what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.markup import escape
from rich.table import Column, Table

HEALTHCHECK = [sys.executable, "-m", "healthcheck"]


@dataclass(frozen=True)
class Timing:
    """CPU time includes the children that the command waited for. Memory is its largest process's peak."""

    clock: float
    cpu: float
    megabytes: float
    output: str

    HEADINGS = ("Clock s", "CPU s", "Peak MB")

    @property
    def cells(self) -> tuple[float, float, int]:
        return self.clock, self.cpu, round(self.megabytes)


def timed(
    *command: object, env: Mapping[str, str] | None = None, statuses: Sequence[int] = (0,), keep: bool = True
) -> Timing:
    """`env` adds to the environment. Without `keep`, the output is thrown away.

    Linux counts a child's peak from its parent's size at the fork, so keep the calling process small.
    """
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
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
        return Timing(clock, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(headings[0], *(Column(heading, justify="right") for heading in headings[1:]), box=None)
    for row in rows:
        table.add_row(*map(_cell, row))
    Console(width=160).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else escape(str(value))
