"""The crawling process: its name in the fleet, and its limit on open files."""

import os
import resource
import socket
from contextlib import suppress

OPEN_FILES_WANTED = 65_536


def host() -> str:
    return socket.gethostname()


def name() -> str:
    return f"{host()}:{os.getpid()}"


def raise_open_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES_WANTED)
    with suppress(ValueError, OSError):  # a kernel may have a lower cap of its own
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
