"""Time the imports, the sets and queueing: python -m benchmarks.imports [--couchdb] [--large N]"""

import argparse
import base64
import gzip
import random
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from benchmarks.timing import HEALTHCHECK, Timing, compile_package, print_small_and_large, timed
from tests.support.services import CouchDB

SMALL, LARGE_ON_SQLITE, LARGE_ON_COUCHDB = 100, 1_000_000, 100_000
MOST_SYSTEMS = 120_000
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
        host = f"host{zlib.crc32(name.encode()) % 256}.example."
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


def commands(folder: Path, count: int) -> Iterator[tuple[str, list[object]]]:
    """In the order that they must run in."""
    zone = write(folder / "zone.gz", signed_zone(count))
    yield "`zone import`, signed and gzipped", ["zone", "import", zone]
    write(zone, signed_zone(count, first=count // 100))
    yield "`zone import --set`, with 1% changed and a new set", ["zone", "import", zone, "--set", "zone"]
    yield "`set sample`, 1% of the zone", ["set", "sample", "some", "1%", "--zone"]
    plain = write(folder / "list.txt", (f"{name}\n" for name in names(count)))
    yield "`set add`, a plain list", ["set", "add", "plain", plain]
    table = write(folder / "list.csv", register(count))
    yield "`set add`, CSV with labels", ["set", "add", "table", table]
    yield "`set label`, every member", ["set", "label", "plain", table]
    yield "`set show`", ["set", "show", "table"]
    yield "`set list`", ["set", "list"]
    yield "`enqueue`", ["enqueue", "table"]
    yield "`status`, with all that queued", ["status"]
    yield "`run cancel`", ["run", "cancel", 1]
    yield "`set remove`, every member", ["set", "remove", "plain", plain]
    yield "`set delete`", ["set", "delete", "table", "--yes"]
    systems = (f"{n} NET-{n} - Network {n}, Inc., SE\n" for n in range(min(count, MOST_SYSTEMS)))
    yield f"`asn update`, of at most {MOST_SYSTEMS:,}", ["asn", "update", write(folder / "asn.txt", systems)]


def measure(count: int, couchdb: bool) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as folder, CouchDB(folder) if couchdb else nullcontext() as server:
        env = {
            "HEALTHCHECK_STORE__URL": server.url if server else f"{folder}/store.sqlite",
            "XDG_DATA_HOME": folder,
        }
        return {
            title: timed(*HEALTHCHECK, *words, env=env, keep=False, server=server)
            for title, words in commands(Path(folder), count)
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, help="names in the large zone and lists")
    parser.add_argument("--couchdb", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    compile_package()
    sizes = SMALL, arguments.large or (LARGE_ON_COUCHDB if arguments.couchdb else LARGE_ON_SQLITE)
    timings = {f"{size:,} names": measure(size, arguments.couchdb) for size in sizes}
    print_small_and_large(timings, arguments.couchdb)


if __name__ == "__main__":
    main()
