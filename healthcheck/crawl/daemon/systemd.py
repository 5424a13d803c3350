"""sd_notify(3). Without systemd, it does nothing."""

import os
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            abstract = address.startswith("@")
            message = "\n".join(assignments).encode()
            sock.sendto(message, socket.MSG_DONTWAIT, f"\0{address[1:]}" if abstract else address)


def watchdog_seconds() -> float:
    """How often systemd wants a sign of life."""
    return float(os.environ.get("WATCHDOG_USEC", "inf")) / 1e6 / 2
