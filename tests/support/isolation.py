"""No test may send a packet off this machine. Three guards see to it, since each has a gap.

A private network namespace covers every process, but not every kernel grants one. The environment narrows
the product's address policy, in subprocesses too. An audit hook stops this process's own Python sockets.
"""

import ctypes
import fcntl
import ipaddress
import os
import socket
import struct
import sys
import tempfile
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
LOOPBACK = ("127.0.0.0/8", "::1/128")
in_own_namespace = False


class LeftTheMachine(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


def confine_to_loopback():
    global in_own_namespace
    in_own_namespace = _enter_namespace()
    for name in list(os.environ):
        if name.startswith("HEALTHCHECK_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["HEALTHCHECK_NET__ALLOW"] = ",".join(LOOPBACK)
    os.environ["HEALTHCHECK_CRAWL__SECOND_LOOK"] = "0"
    os.environ["XDG_DATA_HOME"] = _data_home.name
    sys.addaudithook(_refuse_other_hosts)


_data_home = tempfile.TemporaryDirectory(prefix="healthcheck-tests-")


def _enter_namespace():
    uid, gid = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)) != 0:
        return False
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return True


def _refuse_other_hosts(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host and not is_loopback(host):
        raise LeftTheMachine(f"a test tried to reach {host}")


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
