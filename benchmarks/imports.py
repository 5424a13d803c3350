"""Time the imports through the command line: `python -m benchmarks.imports [--scale 0.1] [--store URL]`."""

import argparse
import base64
import gzip
import random
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import HEALTHCHECK, Timing, print_table, timed

SOA = "test.\t3600\tIN\tSOA\tns.nic.test. hostmaster.nic.test. 1 3600 900 604800 300\n"


def names(count: int, first: int = 0) -> Iterator[str]:
    """In no order, which is the worst case for the spool."""
    return (f"d{n * 2654435761 % 2**32:x}-name.test" for n in range(first, first + count))


def signed_zone(count: int, first: int = 0) -> Iterator[str]:
    """As `dig AXFR` prints it: each delegation has two NS, a DS, an NSEC and two signatures."""
    chance = random.Random(1)
    yield SOA
    for name in names(count, first):
        noise = chance.randbytes(160)
        signed = (
            f"13 2 3600 20270201000000 20270101000000 12345 test. {base64.b64encode(noise[:64]).decode()}"
        )
        host = f"host{noise[0]}.example."
        yield (
            f"{name}.\t\t86400\tIN\tNS\tns1.{host}\n{name}.\t\t86400\tIN\tNS\tns2.{host}\n"
            f"{name}.\t\t3600\tIN\tDS\t4711 13 2 {noise[64:96].hex()}\n"
            f"{name}.\t\t3600\tIN\tRRSIG\tDS {signed}\n"
            f"{name}.\t\t7200\tIN\tNSEC\tz{name}. NS DS RRSIG NSEC\n"
            f"{name}.\t\t7200\tIN\tRRSIG\tNSEC {signed}\n"
        )
    yield SOA


def register(count: int) -> Iterator[str]:
    yield "Domain,Registrar,Sector\n"
    for number, name in enumerate(names(count)):
        yield f'{name},"Registrar {number % 200}, Inc.",Sector {number % 12}\n'


def write(path: Path, lines: Iterator[str]) -> Path:
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(lines)
    return path


def measure(folder: Path, store: str, scale: float) -> Iterator[tuple[object, ...]]:
    delegations, listed, systems = (round(size * scale) for size in (1_500_000, 1_000_000, 120_000))
    env = {"HEALTHCHECK_STORE__URL": store, "HEALTHCHECK_STORE__PREFIX": f"bench{secrets.token_hex(4)}"}

    def row(title: str, count: int, *arguments: object) -> tuple[object, ...]:
        return title, count, *timed(*HEALTHCHECK, *arguments, env=env, keep=False).cells

    zone = write(folder / "zone.gz", signed_zone(delegations))
    yield row("zone import, signed and gzipped", delegations, "zone", "import", zone)
    write(zone, signed_zone(delegations, first=delegations // 100))
    yield row("zone import, 1% changed, to a new set", delegations, "zone", "import", zone, "--set", "zone")
    yield row("set sample 1% of the zone", delegations, "set", "sample", "some", "1%", "--zone")
    plain = write(folder / "list.txt", (f"{name}\n" for name in names(listed)))
    yield row("set add, plain list", listed, "set", "add", "plain", plain)
    table = write(folder / "list.csv", register(listed))
    yield row("set add, CSV with labels", listed, "set", "add", "table", table)
    yield row("set show", listed, "set", "show", "table")
    yield row("set delete", listed, "set", "delete", "table", "--yes")
    asn = write(folder / "asn.txt", (f"{n} NET-{n} - Network {n}, Inc., SE\n" for n in range(systems)))
    yield row("asn update", systems, "asn", "update", asn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--store", help="a scratch CouchDB, in place of a temporary SQLite file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = arguments.store or f"{folder}/store.sqlite"
        print_table(("Command", "Names", *Timing.HEADINGS), measure(Path(folder), store, arguments.scale))


if __name__ == "__main__":
    main()
