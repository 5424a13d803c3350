"""Stores of made-up runs, for other benchmarks. Each is filled once a day, and then copied.

python -m benchmarks.made_up [RESULTS] fills them ahead.
"""

import asyncio
import hashlib
import multiprocessing
import random
import shutil
import string
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from benchmarks.timing import HEALTHCHECK, timed
from healthcheck.services.process import garbage_collected_seldom
from tests.support.services import CouchDB

LARGE = 200_000
FILLERS = 2  # processes
PROVIDERS, HOSTERS = 5000, 20_000
SELF_HOSTED = 0.1  # the share of domains whose name, mail and web servers no other domain uses


def zipf(rng: random.Random, size: int) -> int:
    return int(size ** rng.random())


def address(block: int, number: int) -> str:
    return f"{block}.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def name_of(number: int, rng: random.Random) -> str:
    return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 12))) + f"{number}.se"


@cache
def arguments_of(testcase: str, tag: str) -> list[str]:
    from healthcheck.config import Settings
    from healthcheck.services.catalogue import catalogue

    sentence = catalogue(Settings()).tag(testcase, tag).sentence
    return [name for _, name, _, _ in string.Formatter().parse(sentence) if name]


def made_up(number: int, run: int, tags: dict[str, list[tuple[str, str, object]]]):
    """A result of all the default collectors, as large as a crawl's: 7 kB, with six or seven findings.

    The largest provider has a lame server in run 2.
    """
    from healthcheck.model import dns, mail, web
    from healthcheck.model.finding import Finding, Level
    from healthcheck.model.impact import Impact
    from healthcheck.model.result import Place, Result

    rng = random.Random(number)
    domain = name_of(number, rng)
    alone = rng.random() < SELF_HOSTED
    provider, hoster = (HOSTERS + number,) * 2 if alone else (zipf(rng, PROVIDERS), zipf(rng, HOSTERS))
    operator, asn = domain if alone else f"provider{provider}.net", (64500 + provider % 900,)
    servers = [
        dns.NameServer(f"ns{k}.{operator}", ip, asn)
        for k in (1, 2)
        for ip in (address(10 + k, provider), f"2001:db8:{k}::{provider >> 16:x}:{provider & 0xFFFF:x}")
    ]
    named = [f"{server.name}/{server.address}" for server in servers]
    mx, mx_ip, site = f"mx.{operator}", address(20, provider), address(30, hoster)

    def findings(area: str, seed: int, most: int, **args: str) -> list[Finding]:
        """Most faults come with the host, and a few are the domain's own."""
        choices, host = tags[area], random.Random(seed)
        picks = {zipf(host, len(choices)) for _ in range(host.randint(1, most))}
        picks |= {zipf(rng, len(choices))} if rng.random() < 0.2 else set()
        return [
            Finding(level, case, tag, {name: args.get(name, seed % 7) for name in arguments_of(case, tag)})
            for case, tag, level in (choices[n - 1] for n in picks if choices)
        ]

    found = findings("dns", provider, 5, ns_list=";".join(named), ns=named[0], domain=domain)
    if run == 2 and provider == 1:
        lame = "connectivity01", "CN01_NO_RESPONSE_UDP"
        found += [Finding(Level.WARNING, *lame, {"ns": server}) for server in named[:2]]
    signed, now = rng.random() < 0.5, time.time()
    digest, expires = f"{rng.getrandbits(256):064x}", now + rng.randint(-5, 90) * 86400
    details = now - 86400 * 30, None, (domain, f"www.{domain}"), "EC", 256, "sha256", digest
    certificate = web.Certificate(f"CN=www.{domain}", "CN=Example CA", expires, True, True, *details)
    keys = [dns.Key(rng.getrandbits(16), 13, flags, 256) for flags in (256, 257)]
    ds, signers = [dns.ParentDs(keys[1].tag, 13, 2, digest)], {"DNSKEY": [keys[1].tag], "SOA": [keys[0].tag]}
    dnssec = dns.Dnssec("valid", (13,), ds, keys, signers, int(expires), "nsec3")
    answers = dict.fromkeys(("A", "AAAA", "MX", "TXT", "www", "_dmarc"), "working")
    software = rng.choice(["nginx", "Apache", "Microsoft IIS", "LiteSpeed"])
    page = {
        "raw_type": f"{software}/1.2",
        "content_length": 33_000,
        "redirect_urls": [f"https://www.{domain}/"],
    }
    visits = [
        web.Visit(f"{scheme}://{host}/", site, 200, software, "1.2", "text/html", "utf-8", **page)
        for host in (f"www.{domain}", domain)
        for scheme in ("http", "https")
    ]
    places = [("nameserver", server.name, server.address) for server in servers]
    places += [("mailserver", mx, mx_ip), ("webserver", f"www.{domain}", site)]
    return Result(
        domain,
        run,
        now,
        now,
        unmeasured={"dkim-not-found": ["dkim"]},
        inapplicable=[f"dnssec{n:02}" for n in range(13 if signed else 1, 19)] + ["caa", "mta-sts", "dane"],
        impact=Impact("working", "working", "working"),
        dns=dns.Dns(
            "served",
            "se",
            servers,
            dnssec if signed else dns.Dnssec("unsigned"),
            answers,
            1,
            f"noc.{operator}",
            ds_change=None if number % 500 else dns.DsChange("add", (f"4711 13 2 {digest}",)),
        ),
        dnscheck=found,
        dkim=mail.MailPolicy(
            spf=mail.Spf("valid", "v=spf1 mx -all"),
            dmarc=mail.Dmarc("valid", policy="reject") if rng.random() < 0.4 else mail.Dmarc("absent"),
            mta_sts=mail.MtaSts("absent"),
            tls_rpt=mail.Policy("absent"),
            mx=[mail.Exchanger(mx, 10, [mx_ip])],
        ),
        mailservers=[
            mail.MailServer(mx, mx_ip, f"{mx} ESMTP", starttls=True, certificate=certificate, dane="absent")
        ],
        mailcheck=findings("mail", provider, 3, host=mx, ip=mx_ip),
        webinfo=web.WebInfo(*visits[:2], True, True, rng.random() < 0.3, f"www.{domain}", *visits[2:]),
        whatweb=[web.WhatWeb(visits[1].url, f"Welcome to {domain}", [software])],
        sslscan_web=web.TlsScan(f"www.{domain}", site, "TLSv1.3", certificate, issuers=[certificate]),
        webcheck=findings("web", hoster, 3, host=f"www.{domain}", ip=site),
        geoip=[Place(*place, 6 if ":" in place[2] else 4, asn, None, "SE", "Sweden") for place in places],
    )


async def fill(url: str, count: int, runs: int) -> None:
    from healthcheck.config import load
    from healthcheck.model.run import Run
    from healthcheck.store import open_store

    settings = load(flags={"store.url": url})
    async with open_store(settings.store) as store:
        for first in range(0, count, 5000):
            rngs = map(random.Random, range(first, min(first + 5000, count)))
            labels = {
                name_of(n, rng): {"registrar": f"R{zipf(rng, 200)}"} for n, rng in enumerate(rngs, first)
            }
            await store.sets.add("zone", labels)
        for _ in range(runs):
            run = await store.runs.next_number()
            await store.run_databases.reserve(run, count)
            done = {"collect": settings.crawl.collect, "total": count, "finished_at": time.time()}
            await store.runs.add(Run(run, "zone", time.time(), **done))
        await store.labels.freeze("zone")  # as queueing does
    with ProcessPoolExecutor(FILLERS) as pool:
        shares = [pool.submit(fill_share, url, range(n, count, FILLERS), runs) for n in range(FILLERS)]
    for share in shares:
        share.result()


def fill_share(url: str, numbers: range, runs: int) -> None:
    from msgspec import json
    from msgspec.structs import replace

    from healthcheck.config import load
    from healthcheck.engine.checks.causes.attribution import causes_of
    from healthcheck.model.result import Result
    from healthcheck.services.catalogue import catalogue
    from healthcheck.store import open_store

    settings = load(flags={"store.url": url})
    tags = {"dns": [], "mail": [], "web": []}
    for name, case in catalogue(settings).cases.items():
        area = {"mail": "mail", "smtp": "mail", "web": "web", "tls": "web"}.get(case.area, "dns")
        if case.area != "basic" and not name.startswith(("connectivity01", "nameserver06", "takeover")):
            tags[area] += [(name, tag, info.level) for tag, info in case.tags.items() if info.cause]
    json.decode(json.encode(made_up(0, 1, tags)), type=Result)  # an unreadable one would be quick to count

    def result_of(number: int, run: int, first: Result | None = None) -> Result:
        if first and first.dns.nameservers[0].name != "ns1.provider1.net":
            return replace(first, testrun=run)
        result = made_up(number, run, tags)
        result.causes = causes_of(result)
        return result

    async def save() -> None:
        async with open_store(settings.store) as store:
            for start in range(0, len(numbers), 500):
                firsts = {number: result_of(number, 1) for number in numbers[start : start + 500]}
                await store.results.save(firsts.values())
                for run in range(2, runs + 1):
                    await store.results.save([result_of(n, run, first) for n, first in firsts.items()])

    with garbage_collected_seldom():
        asyncio.run(save())


async def add_opt_outs(url: str, count: int) -> None:
    from msgspec import json

    from healthcheck.config.store import Store
    from healthcheck.model.optout import OptOut
    from healthcheck.store import open_store

    optouts = [OptOut("domain", f"shy{n}.se", "no-contact", "asked", 1) for n in range(count)]
    async with open_store(Store(url=url)) as store:
        await store.database("optout").put({each.target: json.encode(each) for each in optouts})


def in_another_process(function, *arguments) -> None:
    """A command's peak memory counts its parent's, so this process stays small."""
    process = multiprocessing.Process(target=lambda: asyncio.run(function(*arguments)))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)


def _kept(name: str, build: Callable[[Path], None]) -> Path:
    source = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    folder = Path(tempfile.gettempdir(), f"healthcheck-store-{time.strftime('%Y%m%d')}-{source}-{name}")
    if not folder.exists():
        print(f"filling {folder}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            build(draft)
            with suppress(OSError):  # another process was quicker
                draft.rename(folder)
    return folder


def kept_file(count: int, runs: int) -> Path:
    def build(folder: Path) -> None:
        in_another_process(fill, str(folder / "store.sqlite"), count, runs)

    return _kept(f"sqlite-{count}-{runs}", build) / "store.sqlite"


def kept_couchdb(count: int, runs: int) -> Path:
    """The server's data folder."""

    def build(folder: Path) -> None:
        file = kept_file(count, runs)
        with CouchDB(folder) as server:
            timed(*HEALTHCHECK, "store", "copy", server.url, "--store", file)
            server.stop()

    return _kept(f"couchdb-{count}-{runs}", build) / "couchdb/data"


@contextmanager
def made_up_store(
    folder: str | Path, count: int, runs: int = 2, couchdb: bool = False
) -> Iterator[tuple[str, CouchDB | None]]:
    """The URL of a store in the folder, with finished runs of the set `zone`, and any server of it."""
    if not couchdb:
        yield str(shutil.copy(kept_file(count, runs), folder)), None
        return
    server = CouchDB(folder)
    shutil.copytree(kept_couchdb(count, runs), server.folder / "data")
    with server:
        yield server.url, server


if __name__ == "__main__":
    kept_couchdb(int(sys.argv[1]) if sys.argv[1:] else LARGE, 2)
