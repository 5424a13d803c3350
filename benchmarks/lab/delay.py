"""A slow link: every packet from port 53, UDP or TCP, goes round through a TUN device that holds it back."""

import fcntl
import multiprocessing
import os
import select
import struct
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.lab import ip

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


@contextmanager
def delayed_replies(seconds: float) -> Iterator[None]:
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"slow", IFF_TUN | IFF_NO_PI))
    for setting, value in ("route_localnet", 1), ("accept_local", 1), ("rp_filter", 0):
        for interface in "all", "slow":
            Path(f"/proc/sys/net/ipv4/conf/{interface}/{setting}").write_text(str(value))
    ip("link set slow up txqueuelen 10000 mtu 65000")
    for family in "-4", "-6":
        ip(f"{family} route add default dev slow table 53", f"{family} rule add pref 2 lookup local")
        ip(f"{family} rule add pref 1 iif lo sport 53 lookup 53", f"{family} rule del pref 0")
    relay = multiprocessing.get_context("fork").Process(target=_relay, args=(device, seconds))
    relay.start()
    try:
        yield
    finally:
        relay.kill()
        for family in "-4", "-6":
            ip(
                f"{family} rule add pref 0 lookup local",
                f"{family} rule del pref 1",
                f"{family} rule del pref 2",
            )
        os.close(device)


def _relay(device: int, seconds: float) -> None:
    held: deque[tuple[float, bytes]] = deque()
    while True:
        select.select([device], [], [], max(0, held[0][0] - time.monotonic()) if held else None)
        with suppress(BlockingIOError):
            while True:
                packet = os.read(device, 65535)
                held.append((time.monotonic() + seconds, packet))
        while held and held[0][0] <= time.monotonic():
            os.write(device, held.popleft()[1])
