"""A made-up DNS tree, served by Knot in a network namespace that nothing can leave.

It needs Debian's knot, ldnsutils and iproute2, and root or unprivileged user namespaces.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dns.exception
import dns.message
import dns.query

from benchmarks.lab import world

DOMAINS, SEED = 3000, 7
ROLES = ("root", "tld", "hosting")
CLIENT = "fd00:53:ffff::1"


def enter_namespace() -> None:
    """Start this program again in a network namespace of its own, unless it is there already."""
    if os.environ.get("LAB_NAMESPACE") != os.readlink("/proc/self/ns/net"):
        again = 'LAB_NAMESPACE=$(readlink /proc/self/ns/net) exec "$@"'
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c", again, "-"]
        os.execvp("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]])
    ip("link set lo up", "route add local fd00:53::/32 dev lo", f"address add {CLIENT}/128 dev lo")
    Path("/proc/sys/net/ipv6/ip_nonlocal_bind").write_text("1")


def ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def prepare(count: int, seed: int, dead: float = 0, twins: bool = False) -> Path:
    """Build the zones, once a day for the same arguments: signatures are dated from now."""
    name = f"healthcheck-lab-{time.strftime('%Y%m%d')}-{count}-{seed}-{dead}" + "-twins" * twins
    folder = Path(tempfile.gettempdir(), name)
    if not (folder / "domains.txt").exists():
        print(f"building {count} zones", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        domains = [world.customer(seed, n, dead, twins) for n in range(count)]
        _write_configs(folder, world.build(folder, domains))
        random.Random(seed).shuffle(domains)
        (folder / "domains.txt").write_text("".join(zone.name[:-1] + "\n" for zone in domains))
    return folder


@contextmanager
def served(count: int, seed: int, dead: float = 0, twins: bool = False) -> Iterator[Path]:
    """The folder, with `hints` and `domains.txt`. Another process builds it, so this one stays small."""
    build = f"from benchmarks.lab import prepare; print(prepare({count}, {seed}, {dead}, {twins}), end='')"
    folder = Path(subprocess.check_output([sys.executable, "-c", build], text=True))
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        for role in ROLES:
            knot = subprocess.Popen(["knotd", "-c", folder / f"{role}.conf"], cwd=scratch)
            stack.callback(stack.enter_context(knot).kill)
        for line in (folder / "probes.txt").read_text().splitlines():
            _wait_until_served(*line.split())
        yield folder


def location(folder: Path) -> dict[str, str]:
    """The environment that points the product at the lab."""
    return {
        "HEALTHCHECK_DNS__HINTS": str(folder / "hints"),
        "HEALTHCHECK_NET__ALLOW": "127.0.0.0/8,fd00:53::/32",
    }


def settings(folder: Path) -> dict[str, str]:
    """The environment for DNS alone, as fast as it goes."""
    return location(folder) | {
        "HEALTHCHECK_DNS__TIMEOUT": "1",
        "HEALTHCHECK_NET__RATE": "0",
        "HEALTHCHECK_CRAWL__COLLECT": "dnscheck",
    }


def _write_configs(folder: Path, zones: list[world.Zone]) -> None:
    addresses, names = defaultdict(set), defaultdict(dict)
    for zone in zones:
        for server in zone.servers:
            addresses[server.role].update(server.addresses)
            names[server.role][zone.name] = None
    for role in ROLES:
        (folder / f"{role}.conf").write_text(
            'server:\n  rundir: .\n  version: ""\n  identity: ""\n  tcp-max-clients: 4000\n'
            f"  udp-workers: 1\n  tcp-workers: 1\n  background-workers: 1\n  pidfile: {role}.pid\n"
            + "".join(f"  listen: {address}@53\n" for address in sorted(addresses[role]))
            + f"control:\n  listen: {role}.sock\ndatabase:\n  storage: .\n"
            "log:\n  - target: stderr\n    any: error\n"
            f"template:\n  - id: default\n    storage: {folder}\n    zonefile-sync: -1\n"
            '    journal-content: none\n    file: "%s.zone"\nzone:\n'
            + "".join(f"  - domain: {name}\n" for name in names[role])
        )
    probes = [f"{min(addresses[role])} {name}\n" for role in ROLES for name in names[role]]
    (folder / "probes.txt").write_text("".join(probes))


def _wait_until_served(address: str, name: str) -> None:
    for _ in range(300):
        with suppress(OSError, dns.exception.Timeout):
            if dns.query.udp(dns.message.make_query(name, "SOA"), address, timeout=0.2).answer:
                return
        time.sleep(0.2)
    sys.exit(f"{address} does not serve {name}")
