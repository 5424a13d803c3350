"""A made-up registry: hosting providers, their customers' zones, and the zones above them."""

import functools
import ipaddress
import random
import shutil
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

DAY = 86400
PROVIDERS = 300
WEB_ADDRESSES, MAIL_ADDRESS = [f"127.40.0.{n}" for n in range(1, 251)], "127.41.0.1"
SORTED = "0"  # what the names start with that sort by provider


@dataclass(frozen=True)
class Server:
    """A name server. `role` is the Knot instance that answers at its addresses, if any does."""

    name: str
    addresses: tuple[str, ...]
    role: str = "hosting"
    asn: int = 64500


@dataclass(frozen=True)
class Signing:
    algorithm: str = "ECDSAP256SHA256"
    bits: int = 2048
    nsec3: tuple[str, ...] = ()  # arguments for ldns-signzone; empty means NSEC
    cds: bool = False


@dataclass
class Zone:
    name: str
    servers: tuple[Server, ...]  # as the parent lists them
    records: str = ""
    signing: Signing | None = None
    serial: int = 2026010101
    ds: str = field(default="", init=False)


def pair(label: str, block: int, role: str, domain: str) -> tuple[Server, ...]:
    return tuple(
        Server(f"{x}.{label}{domain}", (f"127.{block}.{k}.1", f"fd00:53:{block}:{k}::1"), role, 64490 + k)
        for k, x in enumerate("ab", 1)
    )


ROOT = pair("root.", 10, "root", "infra.example.")
TLD = pair("nic.", 11, "tld", "infra.example.")
INFRA = pair("ns.", 12, "hosting", "infra.example.")
DEAD = pair("dead.", 13, "nobody", "infra.example.")


def provider(p: int) -> tuple[Server, ...]:
    """Two or three servers. Half of the providers sit under another TLD, so they have no glue."""
    domain = f"host{p}.{'example' if p % 2 else 'test'}."
    return tuple(
        Server(
            f"ns{k + 1}.{domain}",
            (
                f"127.{20 + 2 * k + p // 256}.{p % 256}.1",
                *([f"fd00:53:{20 + k}:{p}::1"] if p % 5 < 3 else []),
            ),
            asn=65000 + p + (400 * k if p % 3 == 0 else 0),
        )
        for k in range(3 if p % 4 == 1 else 2)
    )


def usual_records(mail_host: str, n: int = 0) -> str:
    return (
        f'@ MX 10 {mail_host}\n@ TXT "v=spf1 mx -all"\n'
        f"@ A {WEB_ADDRESSES[n % len(WEB_ADDRESSES)]}\nwww CNAME @\n"
    )


def customer(seed: int, n: int, dead: float, twins: bool) -> Zone:
    """Domain number n. A share `dead` are on dead servers: half of them wholly, and half beside live ones.

    With `twins` the largest provider has 29%, and each odd domain is like the one before it, but has a name
    that sorts by its provider.
    """
    rng = random.Random(f"{seed}/{n // 2 if twins else n}")
    p = min(int((PROVIDERS + 1) ** rng.random()), PROVIDERS) - 1  # Zipf: the largest has about 12%
    p = 0 if twins and rng.random() < 0.19 else p
    servers = provider(p)
    name = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 12))) + f"{n}.test."
    name = f"{SORTED}{p:03}{name}" if twins and n % 2 else name
    records = usual_records("mail." + servers[0].name.partition(".")[2], n)
    if rng.random() < 0.4:
        records += f'_dmarc TXT "v=DMARC1; p={rng.choice(["none", "quarantine", "reject"])}"\n'
    signing = None
    if rng.random() < 0.5:
        signing = Signing(
            algorithm="RSASHA256" if p % 7 == 3 else "ECDSAP256SHA256",
            nsec3=("-n", "-t", "0") if p % 2 else (),
            cds=p % 6 == 2,
        )
    serial = 2026000000 + rng.randrange(10**6)
    if (luck := rng.random()) < dead:
        servers = DEAD if luck < dead / 2 else (*servers, DEAD[0])
    return Zone(name, servers, records, signing, serial)


def address_records(servers: Iterable[Server], inside: str) -> str:
    return "".join(
        f"{s.name} {'AAAA' if ':' in a else 'A'} {a}\n"
        for s in dict.fromkeys(servers)
        if f".{s.name}".endswith("." + inside.lstrip("."))
        for a in s.addresses
    )


def delegation(child: Zone, parent: str) -> str:
    ns = "".join(f"{child.name} NS {s.name}\n" for s in child.servers)
    return ns + address_records(child.servers, parent) + child.ds


def run(*command: str, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@functools.cache
def key_pair(folder: Path, algorithm: str, bits: int, holder: str) -> list[Path]:
    keygen = ("ldns-keygen", "-a", algorithm, "-b", str(bits))
    return [folder / run(*keygen, *flag, holder, cwd=folder).strip() for flag in ((), ("-k",))]


def zone_keys(zone: Zone, signing: Signing, folder: Path) -> list[str]:
    """The ZSK and the KSK. RSA keys are slow to make, so a provider's zones share them."""
    holder = zone.servers[0].name if signing.algorithm.startswith("RSA") else zone.name
    names = [f"K{zone.name}+{role}+copy" for role in ("zsk", "ksk")]
    for name, key in zip(names, key_pair(folder, signing.algorithm, signing.bits, holder), strict=True):
        (folder / f"{name}.key").write_text(Path(f"{key}.key").read_text().replace(holder, zone.name, 1))
        shutil.copy(f"{key}.private", folder / f"{name}.private")
    return names


def write_zone(zone: Zone, folder: Path) -> None:
    servers = zone.servers
    text = (
        f"$ORIGIN {zone.name}\n$TTL 3600\n"
        f"@ SOA {servers[0].name} hostmaster.infra.example. {zone.serial} 14400 3600 1209600 3600\n"
        + "".join(f"@ NS {s.name}\n" for s in servers)
        + address_records(servers, zone.name)
        + zone.records
    )
    path = folder / f"{zone.name}zone"
    if s := zone.signing:
        zsk, ksk = zone_keys(zone, s, folder)
        zone.ds = run("ldns-key2ds", "-n", "-2", f"{ksk}.key", cwd=folder)
        if s.cds:
            key = (folder / f"{ksk}.key").read_text()
            text += zone.ds.replace("\tDS\t", "\tCDS\t") + key.replace("\tDNSKEY\t", "\tCDNSKEY\t")
        path.write_text(text)
        start, end = (time.strftime("%Y%m%d%H%M%S", time.gmtime(time.time() + d * DAY)) for d in (-2, 21))
        text = run(
            "ldns-signzone", "-f", "-", "-i", start, "-e", end, *s.nsec3, path.name, zsk, ksk, cwd=folder
        )
    path.write_text(text)


def lookup_zones(servers: Iterable[Server]) -> list[Zone]:
    """Reverse DNS and a Cymru-style origin service for every server address."""
    ptr, origin = {}, {}
    for server in servers:
        for address in map(ipaddress.ip_address, server.addresses):
            labels = address.reverse_pointer.split(".")[:-2]
            ptr.setdefault(address, f"{address.reverse_pointer}. PTR {server.name}\n")
            bits, host, service = (24, 1, "origin") if address.version == 4 else (64, 16, "origin6")
            prefix = ipaddress.ip_network((address, bits), strict=False)
            owner = ".".join(["*", *labels[host:], service])
            origin.setdefault(owner, f'{owner} TXT "{server.asn} | {prefix} | SE | ripencc | 2020-01-01"\n')
    names = ("asn.cymru.com.", "asnlookup.zonemaster.net.")
    return [
        Zone("arpa.", INFRA, records="".join(ptr.values())),
        *(Zone(name, INFRA, records="".join(origin.values())) for name in names),
    ]


def build(folder: Path, domains: list[Zone]) -> list[Zone]:
    """Write every zone file and return all zones: the given domains and what they need."""
    mail = f"@ MX 10 mail\nmail A {MAIL_ADDRESS}\n"
    hosts = [Zone(s[0].name.partition(".")[2], s, records=mail) for s in map(provider, range(PROVIDERS))]
    servers = list(dict.fromkeys([*ROOT, *TLD, *INFRA, *(s for z in hosts + domains for s in z.servers)]))
    infra = Zone("infra.example.", INFRA, records=mail + address_records(servers, "infra.example."))
    leaves = [*domains, *hosts, infra]
    lookups = lookup_zones(servers)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda z: write_zone(z, folder), leaves + lookups))
    tlds = [
        Zone(
            tld,
            TLD,
            signing=Signing(),
            records="".join(delegation(z, tld) for z in leaves if z.name.endswith("." + tld)),
        )
        for tld in ("test.", "example.")
    ]
    for tld in tlds:
        write_zone(tld, folder)
    root = Zone(".", ROOT, signing=Signing(), records="".join(delegation(z, ".") for z in tlds + lookups))
    write_zone(root, folder)
    (folder / "root.ds").write_text(root.ds)
    hints = "".join(f". NS {s.name}\n" for s in ROOT) + address_records(ROOT, ".")
    (folder / "hints").write_text(
        "".join(line.replace(" ", " 3600000 ", 1) for line in hints.splitlines(True))
    )
    for key in folder.glob("K*+*+*"):
        key.unlink()
    return [root, *tlds, *lookups, *leaves]
