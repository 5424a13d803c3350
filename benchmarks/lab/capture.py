"""Counts the DNS queries that reach each address. It needs tcpdump."""

import socket
import struct
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FILE_HEADER, RECORD_HEADER, ETHERNET_HEADER = 24, 16, 14


@contextmanager
def captured() -> Iterator[dict[str, list[float]]]:
    """Once the block has ended, each address has the times of its queries."""
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.NamedTemporaryFile() as file:
        tap = ["tcpdump", "-i", "lo", "-B", "65536", "-Z", "root", "-w", file.name, "dst port 53"]
        with subprocess.Popen(tap, stderr=subprocess.PIPE) as tcpdump:
            tcpdump.stderr.readline()
            try:
                yield times
                time.sleep(1.5)  # the kernel hands packets over once a second
            finally:
                tcpdump.terminate()
        for moment, address in _queries(Path(file.name).read_bytes()):
            times[address].append(moment)


def _queries(pcap: bytes) -> Iterator[tuple[float, str]]:
    at = FILE_HEADER
    while at < len(pcap):
        second, micros, size, _ = struct.unpack_from("=4I", pcap, at)
        packet = pcap[at + RECORD_HEADER + ETHERNET_HEADER : at + RECORD_HEADER + size]
        at += RECORD_HEADER + size
        if packet[0] >> 4 == 4:
            protocol, address, rest = packet[9], socket.inet_ntoa(packet[16:20]), packet[20:]
        else:
            protocol, address, rest = packet[6], socket.inet_ntop(socket.AF_INET6, packet[24:40]), packet[40:]
        if protocol == socket.IPPROTO_UDP:
            yield second + micros / 1e6, address
            continue
        stream = rest[(rest[12] >> 4) * 4 :]
        while stream:
            yield second + micros / 1e6, address
            stream = stream[2 + int.from_bytes(stream[:2]) :]
