"""Claims on a run, which tell a long job that is under way from one whose process has died.

The jobs can be repeated, so two processes that both take one up waste work and harm nothing.
"""

import os
import socket
import time

from healthcheck.model.run import Claim, Run

STALE_SECONDS = 20


def ours() -> Claim:
    return Claim(socket.gethostname(), os.getpid(), time.time())


def is_abandoned(run: Run) -> bool:
    return run.claim is None or is_stale(run.claim)


def is_stale(claim: Claim, seconds: float = STALE_SECONDS) -> bool:
    if abs(time.time() - claim.at) > seconds:
        return True
    return claim.host == socket.gethostname() and not _is_alive(claim.pid)


def _is_alive(pid: int) -> bool:
    try:
        os.getpgid(pid)
    except ProcessLookupError:
        return False
    return True
