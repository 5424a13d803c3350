"""Which account on this machine is at the other end of a connection, as Linux's table of sockets says."""

import sys
from ipaddress import ip_address
from pathlib import Path
from typing import Any

Endpoint = tuple[Any, ...]  # an address and a port, as sockets give them


def account_at(peer: Endpoint, own: Endpoint) -> int | None:
    """None if no process has the socket: it is on another machine, or closed."""
    tables = {"tcp6": ""} if ":" in peer[0] else {"tcp": "", "tcp6": "::ffff:"}
    for table, prefix in tables.items():
        ends, path = [_as_listed(prefix + end[0], end[1]) for end in (peer, own)], Path("/proc/net", table)
        for line in path.read_text().splitlines() if path.exists() else ():
            if ends[0] in line:
                _, local, remote, _, _, _, _, account, _, inode, *_ = line.split()
                if [local, remote] == ends and inode != "0":
                    return int(account)
    return None


def _as_listed(address: str, port: int) -> str:
    packed = ip_address(address).packed
    words = (int.from_bytes(packed[first : first + 4], sys.byteorder) for first in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
